"""A Doc2Vec that takes new documents."""

import gensim
import numpy as np
import pytest
from gensim.models.doc2vec import TaggedDocument
from helpers import lee, make, tagged, train

from gensim_torchwild import Doc2Vec


@pytest.mark.parametrize("mode", ["dbow", "dm", "concat"])
@pytest.mark.parametrize("old_tags", [[0, 2, 1], ["a", "b", "c"], [1, "a", "b"]])
@pytest.mark.parametrize("new_tags", [[7, 1], ["z", "a"], ["z", 5]])
def test_doc2vec_grows(tmp_path, mode, old_tags, new_tags):
    model = make(
        mode, [TaggedDocument(words, [tag]) for words, tag in zip(lee(), old_tags, strict=False)], hs=1, sample=0
    )
    model.dv.vectors_lockf = np.full(len(model.dv), 0.5, np.float32)
    old = {tag: model.dv[tag].copy() for tag in old_tags}
    words = dict(model.wv.key_to_index)
    more = [TaggedDocument(["zebra", "the", "quagga"] * 9, [tag]) for tag in new_tags]
    model.build_vocab(more, update=True)
    assert all((model.dv[tag] == vector).all() for tag, vector in old.items())
    assert all(model.dv.vectors_lockf[model.dv.get_index(tag)] == 0.5 for tag in old)
    assert all(model.dv.index_to_key[model.dv.get_index(tag)] == tag for tag in old_tags + new_tags)
    assert model.wv.key_to_index == {**words, "zebra": len(words), "quagga": len(words) + 1}
    assert "a" not in new_tags or model.dv.get_vecattr("a", "doc_count") == 1 + ("a" in old_tags)
    model.save(str(tmp_path / "model"))
    for each in (model, gensim.models.Doc2Vec.load(str(tmp_path / "model"))):
        before = {tag: each.dv[tag].copy() for tag in old_tags + new_tags}
        train(each, more)
        assert {tag for tag in before if (each.dv[tag] != before[tag]).any()} == set(new_tags)


def test_a_failed_update_keeps_the_tags():
    model = make("dm", tagged(lee(9)))
    with pytest.raises(AttributeError):
        model.build_vocab([TaggedDocument(["a"], ["new"]), None], update=True)
    assert model.dv.index_to_key == list(range(9))
    with pytest.raises(RuntimeError, match="without update=True"):
        Doc2Vec().build_vocab(tagged(lee(9)), update=True)
