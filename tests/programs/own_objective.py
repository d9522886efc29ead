from helpers import lee, make

from gensim_torchwild import Torchwild


def loss(hidden, positive, negatives):
    return ((hidden - positive) ** 2).sum()


make("cbow", lee(9), backend=Torchwild(kernel="torch", objective=loss, processes="always"))
