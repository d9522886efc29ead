"""Unchanged gensim scripts, from start to exit: plain, and on the engine with its cache full and empty."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import Any

from .common import alternate, cpu_name, parser, plain_file, row

SCRIPTS = {"study": "a study: phrases, CBOW, queries, PV-DBOW", "models": "skip-gram, FastText and PV-DM"}


def _seconds(script: str, reviews: Path, *runner: str, empty_cache: bool = False) -> tuple[float, float]:
    """Also gives all CPU time over the main thread's, which Linux keeps until the process is waited for."""
    command = [sys.executable, *runner, Path(__file__).with_name(f"script_{script}.py"), reviews]
    with tempfile.TemporaryDirectory() as folder:
        variables, started = os.environ | ({"NUMBA_CACHE_DIR": folder} if empty_cache else {}), time.perf_counter()
        with subprocess.Popen(command, env=variables, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as child:
            os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOWAIT)
            seconds, stats = (
                time.perf_counter() - started,
                (f"/proc/{child.pid}/{n}stat" for n in ("", f"task/{child.pid}/")),
            )
            whole, main = (list(map(int, Path(stat).read_text().rpartition(")")[2].split()[11:15])) for stat in stats)
    if child.returncode:
        raise SystemExit(f"{command} failed")
    return seconds, sum(whole) / sum(main[:2])


def measure(script: str, data: Path, rounds: int) -> dict[str, Any]:
    subprocess.run([sys.executable, "-m", "gensim_torchwild", "--compile"], capture_output=True, check=True)
    with plain_file(data, "imdb") as reviews:
        plain, ours = partial(_seconds, script, reviews), partial(_seconds, script, reviews, "-m", "gensim_torchwild")
        return alternate(rounds, gensim=plain, cached=ours, first=partial(ours, empty_cache=True))


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--scripts", nargs="+", choices=SCRIPTS, default=list(SCRIPTS))
    arguments = options.parse_args()
    print(cpu_name())
    row("script", "gensim", "kernels cached", "first run", "cores", head=True)
    for script in arguments.scripts:
        (theirs, _), (cached, cores), (first, _) = measure(script, arguments.data, arguments.rounds).values()
        ours = (f"{each:.1f} s, **{theirs / each:.1f}x**" for each in (cached, first))
        row(SCRIPTS[script], f"{theirs:.1f} s", *ours, f"{cores:.1f}")


if __name__ == "__main__":
    main()
