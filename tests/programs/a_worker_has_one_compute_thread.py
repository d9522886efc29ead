import torch
from helpers import lee, make, workers_of
from objectives import textbook

from gensim_torchwild import Torchwild


def busy_threads(process):
    return {thread.id for thread in process.threads() if thread.user_time + thread.system_time > 0.02}


def one_thread(hidden, positive, negatives):
    if len(hidden) > 3:
        assert torch.get_num_threads() == torch.get_num_interop_threads() == 1
    return textbook(hidden, positive, negatives)


backend = Torchwild(kernel="torch", objective=one_thread, batch_size=5000, processes="always")
make("skipgram", lee(), vector_size=100, workers=2, backend=backend)
assert [len(busy_threads(worker)) for worker in workers_of()] == [1, 1]
