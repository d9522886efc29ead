"""Making a `Corpus` of the reviews twice over: with the tokeniser in `map`, and on worker processes.

The time includes starting the workers. The caller's share is its process's part of all the CPU time.
"""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from gensim.parsing.preprocessing import preprocess_string
from gensim.utils import simple_preprocess

from gensim_torchwild import Corpus

from .common import alternate, cpu_name, parser, plain_file, row

TOKENISERS = {"preprocess_string": preprocess_string, "simple_preprocess": simple_preprocess, "str.split": str.split}


def _measure(action: Callable[[], Any]) -> tuple[float, float]:
    """Return the seconds on the clock, and this process's share of the CPU time."""
    started = time.perf_counter()
    before = os.times()
    action()
    spent = [now - then for now, then in zip(os.times()[:4], before[:4], strict=True)]
    return time.perf_counter() - started, sum(spent[:2]) / max(sum(spent), 0.01)


def _by_map(tokenise: Callable[[str], Any], lines: list[str]) -> Corpus:
    return Corpus(map(tokenise, lines))


def main() -> None:
    arguments = parser(__doc__).parse_args()
    print(cpu_name())
    with plain_file(arguments.data, "imdb") as path:
        lines = path.read_text(encoding="utf-8").splitlines() * 2
    row("tokeniser", "`Corpus(map(f, lines))`", "`Corpus(lines, tokenize=f)`", "ratio", "the caller's share", head=True)
    for name, tokenise in TOKENISERS.items():
        ways = {
            "alone": partial(_by_map, tokenise, lines),
            "workers": partial(Corpus, lines, tokenize=tokenise, workers=arguments.workers),
        }
        found = alternate(arguments.rounds, **{way: partial(_measure, action) for way, action in ways.items()})
        (alone, _), (together, share) = found.values()
        row(f"`{name}`", f"{alone:.1f} s", f"{together:.1f} s", f"**{alone / together:.2f}x**", f"{share:.1%}")


if __name__ == "__main__":
    main()
