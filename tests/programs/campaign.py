"""campaign.py EVENTS SEED: signals, forks and reads at random moments of `train()`, the moves in and out included.

No row of the model is ever zero, and most are never trained, so any look at it can tell whether a row was lost.
A timer sets the moment.
"""

import collections
import gc
import io
import os
import pickle
import random
import signal
import sys
import threading
import time
from pathlib import Path

import numpy as np
import psutil
from helpers import ALWAYS, workers_of

from gensim_torchwild import Word2Vec

EVENTS = ("handler reads", "handler saves", "handler raises", "handler exits", "fork", "fork and unwind", "thread")
WORDS, SIZE = 50_000, 100  # 20 MB a table: more than one chunk
TEXTS = [[f"w{(row * column) % 50}" for column in range(100)] for row in range(250)]


class PreemptedError(TimeoutError):
    """An OSError, which code that handles the system's errors might swallow."""


def check(model):
    for table, expected in ((model.wv.vectors, UNTRAINED[0]), (model.syn1neg, UNTRAINED[1])):
        assert np.array_equal(table[50:], expected[50:]) and table[:50].any(axis=1).all(), "a row was lost"


def in_child(unwind):
    """Look at once, and again when the parent has finished. Scribbling afterwards must not reach the parent."""
    try:
        check(model)
        os.close(finished[1])
        os.read(finished[0], 1)
        check(model)
        model.wv.vectors[::100] = 0
    except BaseException:
        os._exit(1)
    sys.exit(0) if unwind else os._exit(0)


def handler(*_):
    fired.append(event)
    check(model)
    if event == "handler saves":
        file = io.BytesIO()
        model.save(file)
        check(pickle.loads(file.getvalue()))
    elif event in ("handler raises", "handler exits"):
        raised.append(PreemptedError() if event == "handler raises" else SystemExit(3))
        raise raised[0]
    elif event.startswith("fork"):
        children.append(os.fork() or in_child(unwind=event == "fork and unwind"))


def read_until(done):
    while not done.is_set():
        row = random.randrange(50, WORDS)
        if (model.wv[row] != UNTRAINED[0][row]).any() or (model.syn1neg[row] != UNTRAINED[1][row]).any():
            wrong.append(row)
        time.sleep(0.0002)


def fit():
    model.train(TEXTS, total_examples=len(TEXTS), epochs=2)


def leftovers():
    maps = Path("/proc/self/maps").read_text()
    return maps.count("memfd:"), psutil.Process().num_fds() - 2 * len(workers_of()), threading.active_count()


def open_shared_bytes():
    paths = (path for path in Path("/proc/self/fd").iterdir() if path.exists())
    return sum(path.stat().st_size for path in paths if "memfd:" in os.readlink(path))


model = Word2Vec(vector_size=SIZE, workers=2, sample=0, backend=ALWAYS)
model.build_vocab_from_freq({f"w{word}": 10**6 - word for word in range(WORDS)})
model.cum_table[:] = model.cum_table[49]  # negatives, like the texts, are among the first 50 words
model.cum_table[:50] = np.linspace(1, model.cum_table[49], 50)
model.syn1neg[:] = model.wv.vectors[::-1]
UNTRAINED = model.wv.vectors.copy(), model.syn1neg.copy()
fit()
started = time.monotonic()
fit()
usual, clean, parent = time.monotonic() - started, leftovers(), os.getpid()
random.seed(int(sys.argv[2]))
signal.signal(signal.SIGALRM, handler)
counts, strays = collections.Counter(), 0
# A run that raises ends its workers, and new ones take a second to start, so those events are rarer.
deck = random.sample(EVENTS, 21, counts=[6, 3, 1, 1, 4, 2, 4])
while counts.total() < int(sys.argv[1]):
    event = deck[counts.total() % len(deck)]  # again, if the run ended before the timer
    fired, raised, children, wrong, finished, done, caught = [], [], [], [], os.pipe(), threading.Event(), []
    reader = threading.Thread(target=read_until, args=(done,))
    if event == "thread" or random.random() < 0.4:
        reader.start()
    try:
        try:
            signal.setitimer(signal.ITIMER_REAL, random.uniform(1e-5, usual))
            fit()
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
    except (PreemptedError, SystemExit) as error:
        if os.getpid() != parent:
            os._exit(error.code)
        caught.append(error)
    done.set()
    if reader.ident:
        reader.join()
    for end in finished:
        os.close(end)
    assert [os.waitpid(child, 0)[1] for child in children] == [0] * len(children), (event, "in the child")
    assert caught == raised and not wrong, (event, caught, raised, wrong)
    check(model)
    assert (
        model.wv.vectors.flags.owndata and model.syn1neg.flags.owndata and signal.getsignal(signal.SIGALRM) is handler
    )
    counts.update(fired)
    if raised:
        del raised[:], caught[:]
        gc.collect()
        fit()
        # An exception can come in the microseconds between opening a descriptor and giving it an owner.
        if leftovers() == (clean[0], clean[1] + 1, clean[2]) and not open_shared_bytes():
            clean, strays = leftovers(), strays + 1
    assert leftovers() == clean and len(workers_of()) == 2, (event, leftovers(), clean)
assert strays <= 1 + (counts["handler raises"] + counts["handler exits"]) / 20, strays
print(dict(counts))
