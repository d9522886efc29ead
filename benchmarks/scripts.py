"""Unchanged gensim scripts, from start to exit: plain, and on the engine with its cache full and empty."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from .common import alternate, cpu_name, parser, plain_file, row, timed

SCRIPTS = {"study": "a study: phrases, CBOW, queries, PV-DBOW", "models": "skip-gram, FastText and PV-DM"}


def _seconds(script: str, reviews: Path, *runner: str, empty_cache: bool = False) -> float:
    command = [sys.executable, *runner, Path(__file__).with_name(f"script_{script}.py"), reviews]
    with tempfile.TemporaryDirectory() as folder:
        variables = os.environ | ({"NUMBA_CACHE_DIR": folder} if empty_cache else {})
        return timed(subprocess.run, command, env=variables, capture_output=True, check=True)


def measure(script: str, data: Path, rounds: int) -> dict[str, float]:
    subprocess.run([sys.executable, "-m", "gensim_torchwild", "--compile"], capture_output=True, check=True)
    with plain_file(data, "imdb") as reviews:
        plain, ours = partial(_seconds, script, reviews), partial(_seconds, script, reviews, "-m", "gensim_torchwild")
        return alternate(rounds, gensim=plain, cached=ours, first=partial(ours, empty_cache=True))


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--scripts", nargs="+", choices=SCRIPTS, default=list(SCRIPTS))
    arguments = options.parse_args()
    print(cpu_name())
    row("script", "gensim", "kernels cached", "first run", head=True)
    for script in arguments.scripts:
        theirs, *ours = measure(script, arguments.data, arguments.rounds).values()
        row(SCRIPTS[script], f"{theirs:.1f} s", *(f"{each:.1f} s, **{theirs / each:.1f}x**" for each in ours))


if __name__ == "__main__":
    main()
