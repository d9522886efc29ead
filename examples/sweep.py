"""Try several settings with several seeds, on all cores, and choose by the loss on held-out texts.

Each model has one worker, so its seed gives the same result in every run. Many such models train at once.
"""

import itertools
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from gensim.test.utils import datapath
from gensim.utils import simple_preprocess

from gensim_torchwild import Corpus, Word2Vec

with open(datapath("lee_background.cor"), encoding="utf-8") as lines:
    corpus = Corpus(lines, tokenize=simple_preprocess)  # read and counted once, for all the models
is_held_out = np.arange(len(corpus)) % 10 == 0
training, held_out = corpus[~is_held_out], corpus[is_held_out]


def held_out_loss(size, epochs, seed):
    model = Word2Vec(training, vector_size=size, epochs=epochs, seed=seed, workers=1)
    model.train(held_out, total_examples=len(held_out), epochs=1, start_alpha=0, compute_loss=True)
    return model.get_latest_training_loss()


# Losses can be compared only while the predictions are the same, so min_count, sample, window and negative stay fixed.
settings = list(itertools.product([20, 100], [5, 20, 80]))
with ThreadPoolExecutor(Word2Vec(workers=-1).workers) as cores:  # threads will do, as training releases the GIL
    runs = {each: [cores.submit(held_out_loss, *each, seed) for seed in (1, 2, 3)] for each in settings}

means = {}
for (size, epochs), futures in runs.items():
    losses = [future.result() for future in futures]
    name = f"vector_size={size}, epochs={epochs}"
    means[name] = np.mean(losses)
    print(f"{name}: held-out loss {means[name]:.0f}, from {min(losses):.0f} to {max(losses):.0f} by seed")
print("best:", min(means, key=means.get))
