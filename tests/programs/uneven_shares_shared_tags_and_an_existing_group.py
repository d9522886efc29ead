import os

import numpy as np
import torch
from gensim.models.doc2vec import TaggedDocument
from helpers import ACROSS, built, lee, make, split_however_short

from gensim_torchwild.engine.distributed import merging
from gensim_torchwild.models.training import splitting

split_however_short(0)
splitting._MOST_FOR_WORDS = 2
merging._SPREAD_FLOATS = 0
rank = int(os.environ["RANK"])

torch.distributed.init_process_group("gloo")
tiny = make("skipgram", lee(3), window=2, epochs=1, backend=ACROSS)  # one job, so two ranks have nothing
alone, start = make("skipgram", lee(3), window=2, epochs=1).wv.vectors, built("skipgram", lee(3)).wv.vectors
half_a_step = np.abs(alone - start).max(axis=1, keepdims=True) / 254  # in which a change travels
assert (np.abs(tiny.wv.vectors - alone) <= half_a_step + 1e-8).all() and half_a_step.max() < 1e-5
combined, combine = [], merging.Replica.combine
merging.Replica.combine = lambda replica, rows, *rest: combined.append(rows) or combine(replica, rows, *rest)
make("skipgram", lee(), epochs=1, backend=ACROSS)
assert any(combined) == (rank < 2), "a rank that does not train knows no curvature, and must scale no row"
corpus = [TaggedDocument(words, [n, f"label {n % 2}"]) for n, words in enumerate(lee() * 3 + [sum(lee(), [])])]
model = make("dbow", corpus, workers=rank + 1, backend=ACROSS)
assert model.history[0]["raw_words"] == model.corpus_total_words
assert model.dv.similarity("label 0", "label 1") < 0.999 and np.linalg.norm(model.dv["label 0"]) > 0.1
print(model.dv.vectors.tobytes().hex()[-9999:], model.syn1neg.sum())
torch.distributed.barrier()
