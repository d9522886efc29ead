"""Save vectors with a side file many times: `saves_letters.py PATH KEYS TIMES [dies]`."""

import os
import signal
import sys

from gensim_torchwild import KeyedVectors
from gensim_torchwild.system import atomic_file

path, keys, times, *dies = sys.argv[1:]
if dies:
    atomic_file._move = lambda *_, **__: os.kill(os.getpid(), signal.SIGKILL)
vectors = KeyedVectors(1)
vectors.add_vectors(list(keys), [[ord(key)] for key in keys])
for _ in range(int(times)):
    vectors.save(path, sep_limit=1)
