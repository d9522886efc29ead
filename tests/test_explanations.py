"""A run says what it does, and leaves the host as it found it."""

import logging
import os
import signal

from helpers import ALWAYS, PROGRAMS, built, lee, make, program, run, tagged, warnings_in

from gensim_torchwild import Torchwild


def test_one_line_says_where_why_and_how(caplog):
    with caplog.at_level(logging.INFO, "gensim_torchwild"):
        make("skipgram", lee(9), hs=1, negative=0)
        make("cbow", lee(9), workers=2, backend=ALWAYS)
    assert "1 threads in this process (one worker needs no process): one path in the tree for each step" in caplog.text
    assert "2 worker processes (processes='always'): each draw of negatives serves up to 8 steps" in caplog.text


def test_compiling_is_announced_once(tmp_path):
    first, second = (program("small_entry", NUMBA_CACHE_DIR=str(tmp_path)).stderr for _ in range(2))
    assert first.count("compiling kernels for this CPU") == 1 and str(tmp_path) in first and not second


def test_the_hosts_signal_handlers_stay_its_own_during_a_run():
    seen, before = [], signal.getsignal(signal.SIGINT)

    def texts():
        seen.append(signal.getsignal(signal.SIGINT))
        yield from lee(9)

    built("cbow", lee(9), backend=ALWAYS).train(texts(), total_examples=9, epochs=1)
    assert seen == [before]


def test_progress_covers_the_scan_and_inference(capsys):
    make("dbow", tagged(lee()), backend=Torchwild(progress=True)).infer_vectors(lee())
    shown = capsys.readouterr().err
    assert "vocabulary: 5" in shown and "inferring: 100%" in shown


def test_the_estimate_of_memory_counts_the_engine():
    threads, processes = (built("cbow", lee(), workers=2, backend=b).estimate_memory() for b in ("torchwild", ALWAYS))
    assert threads["total"] == built("cbow", lee(), backend="gensim").estimate_memory()["total"]
    assert threads["total"] < threads["peak"] < processes["peak"] - 200e6


def test_the_runners_options():
    script = PROGRAMS / "hard_codes_workers.py"
    done = run("-m", "gensim_torchwild", "--workers", "1", script, "--workers", "5")
    assert done.stdout == "1 --workers 5\n" and "with 1 threads" in done.stderr
    assert "at least 1" in run("-m", "gensim_torchwild", "--workers=0", script, status=2).stderr
    assert "usable CPUs" in run("-m", "gensim_torchwild", "--show-config").stdout


def test_handlers_from_c_survive_and_a_limit_on_files_means_threads():
    done = program("leaves_the_host_as_it_was")
    after = done.stderr.partition("afterwards")[2]
    assert done.stdout == "python's\n" and "most recent call first" in after and "ulimit -f" in after


def test_a_refused_fallocate_means_threads(monkeypatch, caplog):
    def refuse(*args):
        raise PermissionError(1, "Operation not permitted")

    monkeypatch.setattr(os, "posix_fallocate", refuse)
    assert make("cbow", lee(9), workers=2, backend=ALWAYS).syn1neg.any()
    assert "working on 2 threads instead" in warnings_in(caplog)[0]
