import multiprocessing

import joblib
from gensim.models import Word2Vec

from gensim_torchwild import is_patched


def epochs(_):
    return len(Word2Vec([["a", "b"] * 9]).history)


if __name__ == "__main__":
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        print(is_patched(), pool.map(epochs, [0]), joblib.Parallel(2)(map(joblib.delayed(epochs), (0, 1))))
