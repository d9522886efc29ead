"""PV-DBOW with a loss of your own: each word must outscore every negative by a margin."""

import numpy as np
from gensim.models.doc2vec import TaggedLineDocument
from gensim.test.utils import datapath

from gensim_torchwild import Doc2Vec, Torchwild


def margin_loss(hidden, positive, negatives):  # (B, D), (B, D), (B, K, D)
    right = (hidden * positive).sum(dim=1, keepdim=True)
    wrong = (hidden.unsqueeze(1) * negatives).sum(dim=2)
    return (1 - right + wrong).relu().sum() / negatives.shape[1]


documents = list(TaggedLineDocument(datapath("lee_background.cor")))
backend = Torchwild(kernel="torch", objective=margin_loss)
model = Doc2Vec(documents, dm=0, vector_size=50, min_count=2, alpha=0.05, epochs=12, compute_loss=True, backend=backend)

inferred = model.infer_vectors((document.words for document in documents), epochs=5)
nearest = (inferred @ model.dv.get_normed_vectors().T).argmax(axis=1)
print(np.sum(nearest == np.arange(len(documents))), "of", len(documents), "documents found their own vector")
print(f"the loss fell from {model.history[0]['loss']:.2f} to {model.history[-1]['loss']:.2f}")
