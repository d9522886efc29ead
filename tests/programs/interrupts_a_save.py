"""Press Ctrl-C after some of a save's moves, and load at once: `interrupts_a_save.py PATH MOVES`."""

import itertools
import os
import signal
import sys
import time

from gensim_torchwild import KeyedVectors
from gensim_torchwild.system import atomic_file


def save(keys):
    vectors = KeyedVectors(1)
    vectors.add_vectors(list(keys), [[ord(key)] for key in keys])
    vectors.save(sys.argv[1], sep_limit=1)


def slow_move(*arguments, **more):
    if next(moves) == int(sys.argv[2]):
        os.kill(os.getpid(), signal.SIGINT)
        time.sleep(0.3)
    move(*arguments, **more)


signal.signal(signal.SIGINT, signal.default_int_handler)
save("ab")
moves, move, atomic_file._move = itertools.count(), atomic_file._move, slow_move
try:
    save("ba")
except KeyboardInterrupt:
    found = KeyedVectors.load(sys.argv[1])
    print(found.index_to_key, found.vectors.tolist(), len(os.listdir(os.path.dirname(sys.argv[1]))))
