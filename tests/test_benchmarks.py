"""Each benchmark runs, once, on a tiny input. Nothing here is timed."""

import lzma
import subprocess
import sys

import numpy as np
import pytest
from helpers import ROOT, joined, lee

from benchmarks import chart
from gensim_torchwild import FastText
from gensim_torchwild.bridge import disguise

#: For each: its arguments, and the last thing that it prints.
BENCHMARKS = {
    "accuracy": ("--rows dbow blogcatalog --seeds 3", "BlogCatalog"),
    "calls": ("--calls job_phrases", "neighbours"),
    "compare": ("--cases deepwalk", "DeepWalk"),
    "cores": ("--modes PV-DBOW", "PV-DBOW"),
    "distributed": ("--ranks 2 --cases dbow", "| dbow | 2 |"),
    "options": ("", "dv_mapfile"),
    "forms": ("--forms tagged-stream", "string tags"),
    "graph_recipes": ("", "weight 100"),
    "baskets": ("", "made-up sessions"),
    "graphs": ("", "one walk a node"),
    "methods": ("--rows 1000", "adjust_vectors"),
    "scripts": ("--scripts models", "PV-DM"),
    "readers": ("--readers file clean", "12, 12, 1, 1"),
    "tokenising": ("", "str.split"),
    "reruns": ("", "| torchwild | 2 |"),
    "scale": ("", "processes"),
    "sweep": ("--rows 2 --seeds 3", "PV-DBOW"),
    "torch_kernel": ("--batches 256 --accuracy PV-DBOW", "PV-DBOW:"),
}
#: Their other cases, each of which takes several more interpreters.
MORE = {
    "calls": ("--calls job_sessions job_documents job_large subword_means read_text facebook_mapped", "mmap"),
    "compare": (f"--cases dbow items --baseline {ROOT}", "on sessions"),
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
    np.savetxt(folder / "blogcatalog.edges", np.vstack([np.c_[ring, np.roll(ring, n)] for n in range(1, 6)]), "%d")
    np.savetxt(folder / "blogcatalog.groups", np.c_[ring, ring // 30], "%d")
    days = np.datetime64("2011-05-01") + 4 * ring
    baskets = (f"{day}\t{' '.join(text)}\n" for day, text in zip(days, lee(60), strict=True))
    (folder / "retail.tsv").write_text("".join(baskets))
    return folder


def test_none_is_left_out():
    programs = {path.stem for path in (ROOT / "benchmarks").glob("*.py") if "parse_args()" in path.read_text()}
    assert programs == BENCHMARKS.keys()


@pytest.mark.parametrize(("name", "arguments", "last"), RUNS)
def test_it_runs(data, name, arguments, last):
    common = [] if name == "sweep" else [data, "--rounds=1", "--scale=0.002"]
    command = [sys.executable, "-m", f"benchmarks.{name}", *common, *arguments.split()]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=220)
    # On so little, the accuracy suite's verdict is chance.
    assert last in done.stdout and "Traceback" not in done.stderr and done.returncode <= (name in SUITES), done.stderr


def test_the_chart_shows_the_manuals_figures():
    bars = chart.bars((ROOT / "docs/performance.md").read_text())
    drawn = (ROOT / "docs/speed.svg").read_text()
    assert len(bars) == 11 and all(
        f"{ours:.1f} s, {theirs / ours:.1f}x{note}" in drawn for _, theirs, ours, note in bars
    )


def test_a_suite_refuses_a_team_that_threads_would_cut_down():
    command = [sys.executable, "-m", "benchmarks.sweep", "--team=5000", '--options={"processes": "never"}']
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=220)
    assert done.returncode == 1 and "5000 workers would be cut" in done.stderr and not done.stdout


def test_every_method_that_replaces_one_of_gensims_is_timed():
    done = subprocess.run([sys.executable, "-m", "benchmarks.methods", "-h"], cwd=ROOT, capture_output=True, text=True)
    for theirs, ours in disguise.OURS.items():
        names = {name for name in vars(ours) if name[0] != "_" and callable(getattr(theirs, name, None))}
        missing = {name for name in names if f"{ours.__name__}.{name}" not in done.stdout}
        assert missing == ({"reset_from", "load_fasttext_format"} if ours is FastText else set())  # broken; deprecated
