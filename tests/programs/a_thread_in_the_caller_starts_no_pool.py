import psutil
from helpers import lee, make
from objectives import textbook

from gensim_torchwild import Torchwild

counts = []


def counting(*rows):
    counts.append(psutil.Process().num_threads())
    return textbook(*rows)


backend = Torchwild(kernel="torch", objective=counting, batch_size=5000)
make("skipgram", lee(30), vector_size=100, epochs=1, backend=backend)
assert counts[-1] <= counts[1] + 1, counts
