"""node2vec on a random graph with ten planted communities."""

import numpy as np
from articles import neighbours_agree
from pecanpy.pecanpy import SparseOTF

labels = np.arange(600) % 10
edges = np.triu(np.random.default_rng(0).random((600, 600)) < np.where(labels[:, None] == labels, 0.2, 0.01), 1)
graph = SparseOTF.from_mat((edges + edges.T).astype(float), [str(n) for n in range(600)], workers=2, random_state=0)
print(neighbours_agree(graph.embed(), labels))
