"""Ctrl-C comes while a worker is stopped: in an epoch, or when the run is about to end."""

import os
import signal
import sys
import threading

import psutil
from helpers import ALWAYS, Hook, built, lee, train, workers_of


def stop(model):
    if len(model.history) == int(sys.argv[1]):
        workers_of()[0].suspend()
        threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT)).start()


signal.signal(signal.SIGINT, signal.default_int_handler)
model = built("cbow", lee(), workers=2, backend=ALWAYS)
try:
    train(model, lee(), epochs=2, callbacks=[Hook(on_epoch_end=stop)])
except KeyboardInterrupt:
    assert psutil.STATUS_STOPPED not in [worker.status() for worker in workers_of()]
    print(train(model, lee())[1] == model.corpus_total_words)
