import torch
from helpers import lee, make, tagged

import gensim_torchwild

torch.set_num_threads(2)
seen = []


def objective(hidden, positive, negatives):
    seen.append(torch.get_num_threads())
    return -(hidden * positive).sum()


model = make("dbow", tagged(lee(9)))
model.backend = gensim_torchwild.Torchwild(kernel="torch", objective=objective)
model.infer_vector(lee()[0])
seen.clear()
before = torch.__config__.parallel_info()
model.infer_vector(lee()[0])
assert set(seen) == {1} and torch.__config__.parallel_info() == before and torch.get_num_threads() == 2
