import os
import sys

from helpers import trains_in_workers

pids = trains_in_workers()
if not (child := os.fork()):
    sys.exit(0 if not set(trains_in_workers()) & set(pids) else 1)
assert os.waitpid(child, 0)[1] == 0
assert trains_in_workers() == pids
