import threading
from concurrent.futures import ThreadPoolExecutor

from helpers import ALWAYS, Hook, assert_same, lee, make, tagged, workers_of

together = threading.Barrier(2)


def one(seed):
    meet = Hook(on_epoch_begin=lambda model: together.wait(99))
    return make("dm", tagged(lee()), seed=seed, backend=ALWAYS, callbacks=[meet])


for seed, model in enumerate(ThreadPoolExecutor(2).map(one, [0, 1])):
    assert_same(model, make("dm", tagged(lee()), seed=seed))
assert len(workers_of()) == 2
