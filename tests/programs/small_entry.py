"""Run one small compiled function."""

import logging

import numpy as np

from gensim_torchwild.engine import ring

logging.basicConfig(level=logging.INFO)
counters = np.array([6])
ring._tick(counters, 0, 9)
print(counters[0], ring.__file__)
