"""Taking turns at updating the top of the tree, while its root is in the common table.

Every step writes the root. Where two cores update it at once, each loses its change to some of the row's cache lines.
What is left of an update then points in a direction that no later step corrects, and at a large alpha that noise costs
accuracy. A private root needs no turns, and that is where it mostly is.

The turnstile is a counter that is odd while a worker is inside. One that stays there too long has been stopped, or has
died, so the next goes in regardless. That risks one collision, and nobody can be kept waiting.
"""

from __future__ import annotations

from ...native.jit import inline, subroutine
from ...native.primitives import atomic_load, clock, replace_if
from ...native.structs import Int64s
from ...system.machine import CLOCK_TICKS

#: How long a worker watches the same one inside before it goes in: a millisecond.
_PATIENCE = CLOCK_TICKS // 1000
#: Reading the clock takes longer than most turns, so it is read once in this many looks.
_LOOKS = 1024


@subroutine
def enter(counter: Int64s) -> int:
    """Gives the count that it leaves there."""
    seen = looks = since = 0
    while True:
        count = atomic_load(counter, 0)
        seen, looks = count, looks + 1 if count == seen else 1
        waits = count & 1 != 0
        if looks % _LOOKS == 0:
            since = clock() if looks == _LOOKS else since
            waits = waits and 0 <= clock() - since <= _PATIENCE
        if not waits and replace_if(counter, 0, count, count + 1 | 1):
            return int(count + 1 | 1)


@inline
def leave(counter: Int64s, count: int) -> None:
    """Unless another has gone in since."""
    replace_if(counter, 0, count, count + 1)
