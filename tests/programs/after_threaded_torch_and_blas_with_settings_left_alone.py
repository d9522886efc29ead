import os
import signal
import threading

import numba
import numpy as np
import threadpoolctl
import torch
from helpers import lee, make, trains_in_workers

from gensim_torchwild import Torchwild

torch.set_num_threads(3)
torch.ones(900, 900) @ torch.ones(900, 900), np.ones((900, 900)) @ np.ones((900, 900))


def settings():
    fresh = []
    thread = threading.Thread(target=lambda: fresh.append(torch.get_num_threads()))
    thread.start(), thread.join()
    pools = {pool["filepath"]: pool["num_threads"] for pool in threadpoolctl.threadpool_info()}
    return (
        torch.get_num_threads(),
        fresh,
        torch.get_num_interop_threads(),
        pools,
        dict(os.environ),
        os.sched_getaffinity(0),
        signal.getsignal(signal.SIGINT),
        numba.config.CACHE_DIR,
        torch.random.get_rng_state().tolist(),
        np.random.get_state()[1].tolist(),
    )


before = settings()
trains_in_workers()
make("cbow", lee(20), workers=2, backend=Torchwild(kernel="torch", pin_workers=True))
assert settings() == before
