import sys
import time

from helpers import ALWAYS, lee, make, trains_in_workers, wait_until, workers_of

import gensim_torchwild


class Slow:
    def find_spec(self, name, *_):
        if name == "torch":
            wait_until(workers_of)[0].kill()
            killed.append(time.monotonic())
            time.sleep(3)


killed = []
sys.meta_path.insert(0, Slow())
try:
    make("cbow", lee(9), backend=ALWAYS)
except gensim_torchwild.WorkerError:
    killed.append(time.monotonic())
assert killed[1] - killed[0] < 2
trains_in_workers()
