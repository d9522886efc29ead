"""Use saved models where this package is not installed."""

import pickle
import sys
from pathlib import Path

from gensim.models.doc2vec import Doc2Vec, TaggedDocument

sys.modules.update(dict.fromkeys(["gensim_torchwild", "torch", "numba"]))
for path in sys.argv[1:]:
    if path.endswith("method"):
        assert pickle.loads(Path(path).read_bytes())(["the"]).shape == (20,)
        continue
    model = pickle.loads(Path(path).read_bytes()) if path.endswith("pickle") else Doc2Vec.load(path)
    assert type(model) is Doc2Vec and model.history[0]["raw_words"]
    before = model.dv[0].copy()
    words = model.wv.index_to_key[:200]
    assert model.infer_vector(words).shape == (20,)
    model.train([TaggedDocument(words, [0])], total_examples=1, epochs=1)
    assert (model.dv[0] != before).any()
