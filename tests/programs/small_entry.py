"""Run one small compiled function. A file that is named is edited after the import, and before the compilation."""

import logging
import sys

import numpy as np

from gensim_torchwild.engine import ring

logging.basicConfig(level=logging.INFO)
for path in sys.argv[1:]:
    with open(path, "a") as file:
        file.write("# edited\n")
counters = np.array([5])
ring._add(counters, 0, 2)
print(counters[0], ring.__file__)
