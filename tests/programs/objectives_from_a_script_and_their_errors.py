from helpers import lee, make

from gensim_torchwild import Torchwild

SCALE = 0.5


class MineError(Exception):
    pass


def shapes(hidden, positive, negatives):
    assert hidden.shape == positive.shape == (len(hidden), 20) and negatives.shape == (len(hidden), 5, 20)
    assert len(hidden) <= 50
    return SCALE * ((hidden - positive) ** 2).sum()


def fails_later(hidden, positive, negatives):
    if len(hidden) == 50:
        raise MineError("in the worker")
    return hidden.sum()


for objective in (shapes, lambda h, p, n: shapes(h, p, n), fails_later):
    backend = Torchwild(kernel="torch", objective=objective, batch_size=50, processes="always")
    try:
        print(make("cbow", lee(9), backend=backend).syn1neg.any())
    except MineError as error:
        print("fails_later" in str(error.__cause__))
