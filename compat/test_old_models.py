"""The old models in gensim's test data: whatever gensim can load and train on, so can the engine."""

from pathlib import Path

import gensim
import pytest
from gensim.test.utils import datapath
from helpers import ALWAYS, tagged

from gensim_torchwild import Word2Vec

DATA = Path(datapath(""))
PATTERNS = ["old_*_models/*", "*2v-lee-*", "word2vec_*", "doc2vec_*", "*_tag_doc_*", "model-from-gensim-*"]
FILES = sorted(path for pattern in PATTERNS for path in DATA.glob(pattern) if path.suffix != ".npy")


def loads_in_gensim(path):
    try:
        model = gensim.models.Word2Vec.load(str(path), rethrow=True)
        return len(model.wv.vectors) > 0
    except Exception:
        return False


LOADABLE = [path for path in FILES if loads_in_gensim(path)]


def test_there_are_old_models():
    assert DATA / "model-from-gensim-3.8.0.w2v" in LOADABLE


@pytest.mark.parametrize("path", LOADABLE, ids=lambda path: path.name)
def test_loads_and_trains_on(path):
    model = Word2Vec.load(str(path))
    model.backend = ALWAYS
    texts = [list(model.wv.index_to_key[:50]) * 40] * 3
    before = model.wv.vectors.copy()
    model.train(tagged(texts) if hasattr(model, "dv") else texts, total_examples=3, epochs=2)
    assert len(model.history) == 2 and (model.wv.vectors != before).any()
