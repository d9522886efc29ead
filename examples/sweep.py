"""Try several settings on a corpus that is read and counted only once."""

import itertools

import numpy as np
from gensim.models.doc2vec import TaggedLineDocument
from gensim.test.utils import datapath

from gensim_torchwild import Corpus, Doc2Vec

Corpus(TaggedLineDocument(datapath("lee_background.cor"))).save("articles.corpus")
corpus = Corpus.load("articles.corpus")  # mapped: other processes that load it share the memory

scores = {}
for size, min_count, epochs in itertools.product([20, 100], [2, 10], [10, 40]):
    model = Doc2Vec(corpus, dm=0, vector_size=size, min_count=min_count, epochs=epochs, workers=-1)
    nearest = (model.infer_vectors(corpus) @ model.dv.get_normed_vectors().T).argmax(axis=1)
    settings = f"vector_size={size}, min_count={min_count}, epochs={epochs}"
    scores[settings] = np.mean(nearest == np.arange(len(corpus)))
    print(f"{settings}: {scores[settings]:.0%} of articles find their own vector")
print("best:", max(scores, key=scores.get))
