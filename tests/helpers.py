"""Small corpora, the modes, and ways to run and watch real processes."""

import functools
import os
import subprocess
import sys
import time
from pathlib import Path

import gensim
import numpy as np
import psutil
from gensim.models.doc2vec import TaggedDocument
from gensim.test.utils import datapath

import gensim_torchwild
from gensim_torchwild import Torchwild

ALWAYS = Torchwild(processes="always")
ACROSS = Torchwild(distributed=True)
ROOT = Path(__file__).parent.parent
PROGRAMS = ROOT / "tests/programs"

MODES = {
    "skipgram": ("Word2Vec", {"sg": 1}),
    "cbow": ("Word2Vec", {}),
    "cbow_sum": ("Word2Vec", {"cbow_mean": 0}),
    "dbow": ("Doc2Vec", {"dm": 0}),
    "dbow_words": ("Doc2Vec", {"dm": 0, "dbow_words": 1}),
    "dm": ("Doc2Vec", {}),
    "dm_sum": ("Doc2Vec", {"cbow_mean": 0}),
    "concat": ("Doc2Vec", {"dm_concat": 1}),
}
#: No randomness is left with these.
EXACT = {"hs": 1, "negative": 0, "sample": 0, "shrink_windows": False, "workers": 1}


@functools.cache
def _lee():
    with open(datapath("lee_background.cor"), encoding="utf-8") as lines:
        return [gensim.utils.simple_preprocess(line) for line in lines]


def lee(count=300):
    return [list(text) for text in _lee()[:count]]


def tagged(texts):
    return [TaggedDocument(words, [n]) for n, words in enumerate(texts)]


def corpus_for(mode, texts):
    return tagged(texts) if MODES[mode][0] == "Doc2Vec" else texts


def make(mode, corpus=None, library=gensim_torchwild, **settings):
    name, own = MODES[mode]
    return getattr(library, name)(
        corpus, **{"vector_size": 20, "min_count": 2, "epochs": 2, "workers": 1, **own, **settings}
    )


def built(mode, corpus, **settings):
    model = make(mode, **settings)
    model.build_vocab(corpus)
    return model


def train(model, corpus, epochs=1, **more):
    return model.train(corpus, total_examples=model.corpus_count, epochs=epochs, **more)


def weights(model):
    found = {
        "words": model.wv.vectors,
        "nodes": getattr(model, "syn1", None),
        "outputs": getattr(model, "syn1neg", None),
    }
    found["docs"] = model.dv.vectors if hasattr(model, "dv") else None
    return {name: np.array(array) for name, array in found.items() if array is not None}


def assert_same(first, second):
    first, second = (found if isinstance(found, dict) else weights(found) for found in (first, second))
    assert first.keys() == second.keys()
    for name in first:
        np.testing.assert_array_equal(first[name], second[name], err_msg=name)


def distance(found, expected):
    return np.linalg.norm(found - expected) / max(np.linalg.norm(expected), 1e-30)


class Hook(gensim.models.callbacks.CallbackAny2Vec):
    """Hook(on_epoch_end=function)"""

    def __init__(self, **functions):
        vars(self).update(functions)


def workers_of(process=None):
    """The live worker processes of a process."""
    found = []
    for child in (process or psutil.Process()).children(recursive=True):
        try:
            if "processes.worker" in " ".join(child.cmdline()):
                found.append(child)
        except psutil.Error:
            pass
    return found


def gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.01)
    return found


def environment(**more):
    return {**os.environ, "PYTHONPATH": os.pathsep.join([str(ROOT / "tests"), str(ROOT)]), **more}


def run(*arguments, status=0, prefix=(), cwd=None, timeout=200, **variables):
    command = [*prefix, sys.executable, *map(str, arguments)]
    done = subprocess.run(
        command, capture_output=True, text=True, timeout=timeout, env=environment(**variables), cwd=cwd
    )
    assert done.returncode == status, done.stdout[-3000:] + done.stderr[-6000:]
    return done


def program(name, *arguments, **more):
    """Run one of `tests/programs`."""
    return run(PROGRAMS / f"{name}.py", *arguments, **more)


def torchrun_command(ranks):
    """The arguments for `run` that come before a program's. The ranks meet on loopback."""
    meeting = "--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"
    return "-m", "torch.distributed.run", *meeting, f"--nproc-per-node={ranks}"


def start(name, *arguments, cwd=None, variables=None, **more):
    """Start one of `tests/programs`, with its output in pipes."""
    command, pipes = [sys.executable, PROGRAMS / f"{name}.py", *map(str, arguments)], subprocess.PIPE
    return subprocess.Popen(
        command, stdout=pipes, stderr=pipes, text=True, cwd=cwd, env=environment(**variables or {}), **more
    )


def warnings_in(caplog):
    """This package's own."""
    return [each.getMessage() for each in caplog.records if each.name == "gensim_torchwild" and each.levelno >= 30]


def joined(texts, space=" ", newline="\n"):
    return "".join(space.join(text) + newline for text in texts).encode()


class Counted:
    """A corpus class as users write them, which counts how often it is read."""

    def __init__(self, texts, pause=0.0):
        self.texts, self.pause, self.passes = texts, pause, 0

    def __iter__(self):
        self.passes += 1
        for text in self.texts:
            if self.pause:
                time.sleep(self.pause)
            yield text


def trains_in_workers(seed=1):
    """Train a small model, and check that two worker processes did it."""
    seen, documents = [], tagged(lee(60))
    model = built("dbow", documents, workers=2, backend=ALWAYS, seed=seed)
    before = weights(model)["docs"]

    def look(model):
        with open("/proc/self/maps") as maps:
            inode = {line.split()[4] for line in maps if _holds(line, model.dv.vectors)}
        for worker in workers_of():
            with open(f"/proc/{worker.pid}/maps") as maps:
                seen.extend({worker.pid for line in maps if line.split()[4] in inode - {"0"}})

    train(model, documents, epochs=2, callbacks=[Hook(on_epoch_end=look)])
    assert len(set(seen)) == 2, seen
    assert (model.dv.vectors != before).any(axis=1).all()
    return sorted(set(seen))


def _holds(line, array):
    start, stop = (int(bound, 16) for bound in line.split()[0].split("-"))
    return start <= array.ctypes.data < stop


def split_however_short(solo_uses=130):
    from gensim_torchwild.models.training import splitting

    splitting.LEAST_WORDS, splitting._MOST_SOLO, splitting._SOLO_USES = 0, np.inf, solo_uses
    splitting.ends_sooner, splitting._MERGING_A_FLOAT = lambda *_: True, 0
