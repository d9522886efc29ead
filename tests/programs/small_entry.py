"""Run one small compiled function."""

import logging

import numpy as np

from gensim_torchwild.engine import ring

logging.basicConfig(level=logging.INFO)
counters = np.array([5])
ring._add(counters, 0, 2)
print(counters[0], ring.__file__)
