"""Each job of this model takes many seconds."""

import os
import signal
import sys
import time

from helpers import Hook, assert_same, built, lee, tagged, train, weights

from gensim_torchwild import Torchwild

signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job inherits it as ignored
corpus = tagged(lee())
model = built(
    "dbow_words",
    corpus,
    workers=2,
    negative=900,
    window=50,
    vector_size=300,
    backend=Torchwild(processes=sys.argv[1], cache_corpus=True),
)
try:
    train(model, corpus, 9, callbacks=[Hook(on_epoch_begin=lambda model: print("training", flush=True))])
except KeyboardInterrupt:
    print("interrupted", flush=True)
    settled = weights(model)
    time.sleep(0.5)
    assert_same(model, settled)
    assert settled["outputs"].any()
    model.save(os.devnull, sep_limit=10**9)
    model.negative = model.window = 1
    assert train(model, corpus) is None and len(model.history) == 1
    raise
