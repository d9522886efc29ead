"""Each night: load the model, add the day's new items, train on the day's sessions, and save it again."""

import numpy as np

from gensim_torchwild import Checkpoint, Word2Vec


def sessions_of(day):
    """Ten aisles, each of which gains ten items a day."""
    random = np.random.default_rng(day)
    return 10 * random.integers(50 + 10 * day, size=(5000, 12)) + random.integers(10, size=(5000, 1))


Word2Vec(sessions_of(0), sg=1, vector_size=32, workers=-1).save("items.model")

for day in (1, 2):
    model, sessions = Word2Vec.load("items.model"), sessions_of(day)
    model.build_vocab(sessions, update=True)
    # Unlike save(), a checkpoint replaces the old file only once the new one is whole.
    model.train(sessions, total_examples=len(sessions), epochs=5, callbacks=[Checkpoint("items.model", every=5)])

vectors = Word2Vec.load("items.model").wv
print(f"{len(vectors)} items; the newest, 699, is nearest to aisle {vectors.most_similar(699)[0][0] % 10}")
