"""Each benchmark runs, once, on a tiny input. Nothing here is timed."""

import lzma
import shutil
import subprocess
import sys

import numpy as np
import pytest
from helpers import ROOT, joined, lee

#: For each: its arguments, and the last thing that it prints.
BENCHMARKS = {
    "accuracy": ("--rows dbow blogcatalog --seeds 3", "BlogCatalog"),
    "calls": ("--calls job_phrases", "neighbours"),
    "compare": ("--cases deepwalk --sample", "DeepWalk"),
    "cores": ("--modes PV-DBOW", "PV-DBOW"),
    "distributed": ("--modes --ranks 2 --times 2", "of which merging"),
    "executors": ("", "torch kernel"),
    "facebook": ("", "skipgram"),
    "features": ("--documents 50", "PV-DM: compute_loss"),
    "mapfile": ("", "in `dv_mapfile`"),
    "overheads": ("", "by a loop"),
    "scale": ("", "other threads"),
    "serving": ("", "empty cache"),
    "sweep": ("--rows 2 --seeds 3", "PV-DBOW"),
    "supply": ("", "2-D array"),
    "torch_kernel": ("--batches 256 --accuracy PV-DBOW", "PV-DBOW:"),
}
#: Their other cases, each of which takes several more interpreters.
MORE = {
    "calls": ("--calls job_sessions job_documents nightly read_text facebook_mapped --gensim-epochs 1", "mmap"),
    "compare": (f"--cases dbow_class items --sample --baseline {ROOT}", "a million items"),
    "distributed": ("--modes PV-DBOW --ranks 2 --times 0 --tree --epochs 2", "bytes a word"),
}
#: These judge every change to a kernel, so `make test` runs them. The others wait for `make compat`.
SUITES = "accuracy", "sweep"
RUNS = [
    *(
        pytest.param(name, *run, id=name, marks=() if name in SUITES else pytest.mark.slow)
        for name, run in BENCHMARKS.items()
    ),
    *(pytest.param(name, *run, id=f"more {name}", marks=pytest.mark.slow) for name, run in MORE.items()),
]


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder, ring = tmp_path_factory.mktemp("data"), np.arange(60)
    (folder / "imdb.txt").write_bytes(joined(lee(60)))
    (folder / "mix.txt.xz").write_bytes(lzma.compress(joined(lee(60))))
    np.savetxt(folder / "imdb.labels", ring % 2, "%d")
    np.savetxt(folder / "blogcatalog.edges", np.c_[ring, np.roll(ring, 1)], "%d")
    np.savetxt(folder / "blogcatalog.groups", np.c_[ring, ring // 30], "%d")
    return folder


def test_none_is_left_out():
    programs = {path.stem for path in (ROOT / "benchmarks").glob("*.py") if "parse_args()" in path.read_text()}
    assert programs == BENCHMARKS.keys()


@pytest.mark.parametrize(("name", "arguments", "last"), RUNS)
def test_it_runs(data, name, arguments, last):
    if name == "facebook" and not shutil.which("fasttext"):
        pytest.skip("Facebook's program is not installed")
    common = [] if name == "sweep" else [data, "--rounds=1", "--scale=0.002"]
    command = [sys.executable, "-m", f"benchmarks.{name}", *common, *arguments.split()]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=220)
    # On so little, the accuracy suite's verdict is chance.
    assert last in done.stdout and "Traceback" not in done.stderr and done.returncode <= (name in SUITES), done.stderr


def test_a_suite_refuses_a_team_that_threads_would_cut_down():
    command = [sys.executable, "-m", "benchmarks.sweep", "--team=5000", '--options={"processes": "never"}']
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=220)
    assert done.returncode == 1 and "5000 workers would be cut" in done.stderr and not done.stdout
