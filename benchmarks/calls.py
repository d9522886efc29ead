"""Whole calls, as users time them: each in a fresh process with the kernels cached, gensim and the engine in turn."""

from __future__ import annotations

import importlib
import json
import logging
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from . import jobs
from .common import cpu_name, in_process, parser, plain_file, row

OURS, GENSIM = "gensim_torchwild", "gensim.models"


CALLS: dict[str, tuple[str, Callable[..., Any]]] = {
    "job_phrases": ("phrases, CBOW, neighbours of 5,000 words", jobs.phrases_to_neighbours),
    "job_sessions": ("200,000 sessions, skip-gram, neighbours of all", jobs.sessions_to_neighbours),
    "job_documents": ("PV-DBOW, infer 5,000, their neighbours", jobs.documents_to_neighbours),
    "job_large": ("100 million words from a file, CBOW, in processes", jobs.large_file),
    "phrases": ("`Phrases`: learn, freeze and apply", jobs.phrases),
    "neighbours": ("10 neighbours of 5,000 among 200,000 x 100", jobs.neighbours),
    "means": ("the mean vector of each review", partial(jobs.mean_vectors, kind="Word2Vec")),
    "subword_means": ("the same with FastText", partial(jobs.mean_vectors, kind="FastText", bucket=100_000)),
    "read_text": ("read 100,000 x 100 as text", jobs.read_text),
    "write_text": ("write 100,000 x 100 as text", jobs.write_text),
    "facebook": ("`load_facebook_vectors`, 2 million buckets", jobs.facebook_vectors),
    "facebook_mapped": ('the same with `mmap="r"`', partial(jobs.facebook_vectors, mmap="r")),
}


def one_call(spec: dict[str, Any]) -> None:
    logging.disable(logging.WARNING)
    library = importlib.import_module(spec["library"])
    library.FastText, library.Phrases  # noqa: B018 (imports are not timed)
    found = {"clocks": CALLS[spec["call"]][1](library, spec).tolist()}
    # A job may have several processes, so its memory is sampled. The other calls can end between two samples.
    if sys.platform == "linux" and not spec["call"].startswith("job"):
        found["resident"] = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e6
    print(json.dumps(found))


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--calls", nargs="+", choices=CALLS, default=list(CALLS))
    arguments = options.parse_args()
    print(cpu_name())
    row("call", "gensim", "torchwild", "ratio", "cores", "peak MB, gensim and torchwild", head=True)
    with (
        plain_file(arguments.data, "imdb") as imdb,
        plain_file(arguments.data, "mix") as mix,
        tempfile.TemporaryDirectory() as folder,
    ):
        spec = {"workers": arguments.workers, "scale": arguments.scale, "imdb": str(imdb), "mix": str(mix)}
        spec |= {name: f"{folder}/{name}" for name in ("text vectors", "facebook", "tenfold")}
        jobs.write_files(importlib.import_module(OURS), spec, arguments.calls)
        for call in arguments.calls:
            specs = [spec | {"call": call, "library": library} for library in (GENSIM, OURS)]
            runs = [[in_process("benchmarks.calls", each, 0.5) for each in specs] for _ in range(arguments.rounds)]
            sides = list(zip(*runs, strict=True))
            (theirs, *_), (ours, caller, everyone) = (np.median([run["clocks"] for run in side], 0) for side in sides)
            peaks = ", ".join(f"{max(run.get('resident', run['megabytes']) for run in side):.0f}" for side in sides)
            times = f"{theirs:.1f} s", f"{ours:.1f} s", f"**{theirs / ours:.1f}x**"
            row(CALLS[call][0], *times, f"{everyone / caller:.1f}", peaks)


if __name__ == "__main__":
    one_call(json.loads(sys.argv[1])) if sys.argv[-1].startswith("{") else main()
