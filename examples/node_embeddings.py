"""DeepWalk from an array of walks, on a made-up graph of 20 communities."""

import numpy as np

from gensim_torchwild import Word2Vec

NODES, COMMUNITIES, DEGREE = 4000, 20, 10
random = np.random.default_rng(0)

# Seven of a node's ten neighbours are of its own community, which is its number modulo 20.
neighbours = random.integers(NODES, size=(NODES, DEGREE))
neighbours[:, :7] += np.arange(NODES)[:, None] % COMMUNITIES - neighbours[:, :7] % COMMUNITIES

walks = np.empty((10 * NODES, 40), np.int32)
walks[:, 0] = random.permutation(len(walks)) % NODES
for step in range(1, walks.shape[1]):
    walks[:, step] = neighbours[walks[:, step - 1], random.integers(DEGREE, size=len(walks))]

model = Word2Vec(walks, sg=1, vector_size=64, min_count=1, epochs=1, workers=-1)  # the array itself: no strings

alike = [model.wv.most_similar(node, topn=1)[0][0] % COMMUNITIES == node % COMMUNITIES for node in range(200)]
print(f"{np.mean(alike):.0%} of nodes are nearest to one of their own community")
