"""Tokenise that many records with a function of this script's own, which has no `__main__` guard."""

import os
import signal
import sys
import time

from gensim_torchwild import Corpus

signal.signal(signal.SIGINT, signal.default_int_handler)
print("began", flush=True)
caller, told = os.getpid(), []


def tokenize(number):
    if os.getpid() != caller and not told:
        told.append(os.write(1, b"in a worker\n"))
    time.sleep(0.005)
    return [os.getpid()]


corpus = Corpus(range(int(sys.argv[1])), tokenize=tokenize, workers=2)
print(len(corpus), corpus[-1] != [caller])
