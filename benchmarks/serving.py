"""A fresh process that loads a Doc2Vec and infers one vector: its time and memory, and the size of its libraries."""

from __future__ import annotations

import importlib
import importlib.metadata
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

#: What `pip install --no-deps` needs, for each side.
NEEDED = {"gensim.models": ["gensim", "numpy", "scipy", "smart_open", "wrapt"]}
NEEDED["gensim_torchwild"] = [
    *NEEDED["gensim.models"],
    "numba",
    "llvmlite",
    "filelock",
    "tqdm",
    "cloudpickle",
    "threadpoolctl",
]


def serve(library: str, path: str) -> None:
    importlib.import_module(library).Doc2Vec.load(path, mmap="r").infer_vector(["a", "good", "film"])
    assert not {"torch", "tqdm"} & sys.modules.keys()
    print(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])


def start(library: str, path: str, **variables: str) -> tuple[float, float]:
    """Seconds, and megabytes."""
    command, started = [sys.executable, "-m", "benchmarks.serving", json.dumps([library, path])], time.perf_counter()
    printed = subprocess.run(command, env={**os.environ, **variables}, stdout=subprocess.PIPE, check=True).stdout
    return time.perf_counter() - started, int(printed) * 1024 / 1e6


def main() -> None:
    from .common import alternate, cpu_name, parser, plain_file, prepared, row

    arguments = parser(__doc__).parse_args()
    print(cpu_name())
    row("", "libraries", "memory", "start to first vector", head=True)
    with plain_file(arguments.data, "imdb") as corpus, tempfile.TemporaryDirectory() as folder:
        prepared(corpus, True, dm=0).save(f"{folder}/model")
        memory = {library: start(library, f"{folder}/model")[1] for library in NEEDED}
        seconds = alternate(
            arguments.rounds, **{name: lambda name=name: start(name, f"{folder}/model")[0] for name in NEEDED}
        )
        for library, packages in NEEDED.items():
            files = [file.locate() for package in packages for file in importlib.metadata.files(package) or ()]
            size = sum(os.path.getsize(file) for file in files if os.path.exists(file)) / 1e6
            row(library.partition(".")[0], f"{size:.0f} MB", f"{memory[library]:.0f} MB", f"{seconds[library]:.1f} s")
        cold = start("gensim_torchwild", f"{folder}/model", NUMBA_CACHE_DIR=folder)
        row("the same with an empty cache", "", f"{cold[1]:.0f} MB", f"{cold[0]:.1f} s")


if __name__ == "__main__":
    serve(*json.loads(sys.argv[1])) if sys.argv[-1].startswith("[") else main()
