import importlib
import os

from helpers import Hook, lee, make, workers_of

from gensim_torchwild import Torchwild, Word2Vec
from gensim_torchwild.system import machine

everything, seen = os.sched_getaffinity(0), []
torch = importlib.import_module("torch")
torch.ones(900, 900) @ torch.ones(900, 900)
assert len(os.sched_getaffinity(0)) == 1, "OpenMP did not bind this thread, so nothing is tested"
assert Word2Vec(workers=-1).workers == machine.usable_cpus() > 1
look = Hook(on_epoch_end=lambda model: seen.extend(set(worker.cpu_affinity()) for worker in workers_of()))
make("cbow", lee(), workers=2, backend=Torchwild(kernel="torch", processes="always"), callbacks=[look])
assert seen == [everything] * 4, seen
