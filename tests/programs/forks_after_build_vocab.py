"""Count a corpus for a long run, and then train in a forked child."""

import os
import sys
import threading

from helpers import ALWAYS, lee, train, workers_of

import gensim_torchwild

more = {"bucket": 99} if sys.argv[1] == "FastText" else {}
model = getattr(gensim_torchwild, sys.argv[1])(workers=2, epochs=10**6, backend=ALWAYS, **more)
model.build_vocab(lee())
assert "torch" not in sys.modules and not workers_of() and threading.active_count() == 1
if not (child := os.fork()):
    os._exit(train(model, lee())[1] != model.corpus_total_words)
assert os.waitpid(child, 0)[1] == 0
