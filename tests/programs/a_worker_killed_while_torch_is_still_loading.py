import sys

import pytest
from helpers import ALWAYS, lee, make, trains_in_workers, wait_until, workers_of

import gensim_torchwild


class Killer:
    def find_spec(self, name, *_):
        if name == "torch":
            wait_until(workers_of)[0].kill()


sys.meta_path.insert(0, Killer())
with pytest.raises(gensim_torchwild.WorkerError, match="SIGKILL"):
    make("cbow", lee(9), backend=ALWAYS)
trains_in_workers()
