"""node2vec from a list of edges, on a made-up graph of 20 communities."""

import numpy as np

from gensim_torchwild import Walks, Word2Vec

NODES, COMMUNITIES = 4000, 20
random = np.random.default_rng(0)

# A node's community is its number modulo 20. Half of the edges are drawn inside one, and the others anywhere.
edges = random.integers(NODES, size=(5 * NODES, 2))
edges[::2, 1] += edges[::2, 0] % COMMUNITIES - edges[::2, 1] % COMMUNITIES

model = Word2Vec(Walks(edges, p=0.25, q=4, length=40), sg=1, vector_size=64, min_count=1, epochs=1, workers=-1)

nearest, _ = model.wv.most_similar_batch(topn=5)
alike = nearest % COMMUNITIES == np.array(model.wv.index_to_key)[:, None] % COMMUNITIES
linked = edges[:, 0] % COMMUNITIES == edges[:, 1] % COMMUNITIES
print(f"of a node's own community: {alike.mean():.1%} of its nearest vectors, and {linked.mean():.1%} of its edges")
