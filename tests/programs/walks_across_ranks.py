import os
import zlib

import numpy as np
from helpers import ACROSS, make, split_however_short

from gensim_torchwild import Walks

split_however_short()
edges = np.random.default_rng(0).integers(300, size=(2000, 2))
walks = Walks(edges, q=2)
model = make("skipgram", walks, backend=ACROSS)
assert model.history[0]["raw_words"] == 300 * 800
print(zlib.crc32(model.wv.vectors))
try:
    model.train(Walks(edges, q=2, seed=int(os.environ["RANK"])), total_examples=len(walks), epochs=1)
except ValueError as error:
    print(error)
