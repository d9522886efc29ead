"""Taking turns at updating the top of the Huffman tree, while its root is in the common table.

Every step of hierarchical softmax writes the root. Where two cores update it at once, each loses its change to some of
the row's cache lines. What is left of an update then points in a direction that no later step corrects, and at a high
learning rate that noise costs accuracy. A private root needs no turns, and the root is mostly private.

The turnstile is a counter that is odd while a worker is inside. A worker that stays there too long has been stopped, or
has died, so the next goes in regardless. That risks one collision, and nobody can be kept waiting.
"""

from __future__ import annotations

from ...native.jit import inline, subroutine
from ...native.primitives import atomic_load, replace_if
from ...native.structs import Int64s

#: A worker goes in once it has seen the same worker inside this many times, which takes a millisecond or two. Looks are
#: counted because they measure this worker's own time. C's `clock()` adds up that of all threads.
PATIENCE = 1 << 21


@subroutine
def enter(counter: Int64s) -> int:
    """Wait for a turn. Return the count that this leaves in the counter, which `leave` needs."""
    seen = looks = 0
    while True:
        count = atomic_load(counter, 0)
        looks = looks + 1 if count == seen else 1
        seen = count
        is_free = count & 1 == 0
        ticket = (count + 1) | 1  # the next odd number
        if (is_free or looks > PATIENCE) and replace_if(counter, 0, count, ticket):
            return int(ticket)


@inline
def leave(counter: Int64s, count: int) -> None:
    """Open the turnstile, unless another worker has lost patience and gone in since."""
    replace_if(counter, 0, count, count + 1)
