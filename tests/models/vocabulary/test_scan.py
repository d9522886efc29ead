"""However it is counted, the vocabulary is gensim's: key for key, index for index, tags and counters included."""

import logging

import gensim
import numpy as np
import pytest
from gensim.models import KeyedVectors
from gensim.models.doc2vec import TaggedDocument
from helpers import Counted, Hook, assert_same, built, corpus_for, joined, lee, make, train, weights
from hypothesis import given
from hypothesis import strategies as st

from gensim_torchwild import Corpus, Torchwild, Word2Vec
from gensim_torchwild.corpus import files
from gensim_torchwild.corpus.streamed import Streamed

FAST = Torchwild(parallel_vocab=True)


class Folded(str):
    def __hash__(self):
        return hash(self.lower())

    def __eq__(self, other):
        return self.lower() == str(other).lower()


strings = st.sampled_from(["a", "b", "é", "中文", "", " ", "\0", "\ud800", "x" * 40, "x" * 41, "\ufeffa"])
anything = strings | st.sampled_from(["a\nb", b"a", ("a", 1), 2.5, None, np.str_("q"), Folded("Zed"), Folded("zED")])
tags = st.lists(st.sampled_from([0, 1, 5, np.int64(2), -3, True, "a", "b", ("c", 1), 2.0]), max_size=3)
settings = st.fixed_dictionaries(
    {"min_count": st.integers(1, 3), "hs": st.booleans(), "sorted_vocab": st.booleans()},
    optional={"max_final_vocab": st.just(4), "max_vocab_size": st.just(5), "ns_exponent": st.sampled_from([0, -0.5])},
)


def everything_about(model):
    found = {"counters": (model.corpus_count, model.corpus_total_words), **weights(model)}
    found["raw"] = [(type(word), word, type(count), count) for word, count in model.raw_vocab.items()]
    for name in {"wv", "dv"} & vars(model).keys():
        part = getattr(model, name)
        found[name] = part.index_to_key, list(part.key_to_index.items()), {k: list(v) for k, v in part.expandos.items()}
    return found | {"cum_table": model.cum_table, "kind": type(model.raw_vocab).__name__}


def assert_as_gensim(mode, corpus, plain=None, **more):
    ours, theirs = make(mode, backend=FAST, **more), make(mode, library=gensim.models, **more)
    ours.build_vocab(corpus, keep_raw_vocab=True)
    theirs.build_vocab(corpus if plain is None else plain, keep_raw_vocab=True)
    np.testing.assert_equal(everything_about(ours), everything_about(theirs))


@given(st.lists(st.tuples(st.lists(strings), tags)), st.lists(st.lists(anything), max_size=3), settings, st.data())
def test_any_corpus_gives_gensims_vocabulary(documents, later, settings, data):
    documents = [*documents, (["a", "b"] * 2700, [1]), (["b", "c"] * 2700, []), *((words, ["z"]) for words in later)]
    form = data.draw(st.sampled_from([list, tuple, Counted, Corpus]))
    assert_as_gensim("cbow", form([words for words, _ in documents]), **settings)
    documents = [TaggedDocument(*document) for document in documents]
    assert_as_gensim("dm", form(documents), documents, **settings)


def test_a_subclass_with_its_own_scan_and_the_option_get_gensims_loop(caplog):
    class Shouting(Word2Vec):
        def _scan_vocab(self, sentences, progress_per, trim_rule):
            return super()._scan_vocab(([word.upper() for word in text] for text in sentences), progress_per, trim_rule)

    def gensim_counted(model):
        caplog.clear()
        with caplog.at_level(logging.INFO):
            model.build_vocab(lee())
        return "at sentence #0" in caplog.text

    assert gensim_counted(model := Shouting()) and "THE" in model.wv
    assert gensim_counted(Word2Vec(backend=Torchwild(parallel_vocab=False))) and not gensim_counted(Word2Vec())


def test_load_rebuilds_gensims_table_without_its_loop(tmp_path, monkeypatch):
    expected = make("cbow", lee(), library=gensim.models, epochs=1)
    expected.save(str(tmp_path / "model"))
    monkeypatch.setattr(KeyedVectors, "get_vecattr", None)
    np.testing.assert_array_equal(Word2Vec.load(str(tmp_path / "model")).cum_table, expected.cum_table, strict=True)


@pytest.mark.parametrize("mode", ["cbow", "dm"])
@pytest.mark.parametrize("from_file", [False, True])
def test_a_constructor_reads_its_corpus_once(tmp_path, monkeypatch, mode, from_file):
    expected = built(mode, corpus_for(mode, lee()))
    train(expected, Counted(corpus_for(mode, lee())), epochs=2)
    (tmp_path / "texts").write_bytes(joined(lee()))
    passes, chunks = [], Streamed.chunks
    monkeypatch.setattr(Streamed, "chunks", lambda *args, **more: passes.append(1) or chunks(*args, **more))
    monkeypatch.setattr(files, "build_index", None)
    model = make(mode, corpus_file=tmp_path / "texts") if from_file else make(mode, corpus_for(mode, lee()))
    assert_same(model, expected)
    assert len(passes) == (not from_file)


def test_a_list_that_a_callback_changes_first_is_read_again():
    corpus = lee()
    model = make("cbow", corpus, callbacks=[Hook(on_train_begin=lambda model: corpus.pop())])
    assert model.history[0]["raw_words"] == sum(map(len, lee(299)))


@pytest.mark.parametrize("losses", [{}, {"hs": 1, "negative": 0}])
def test_small_integers_are_words_like_any_other(losses):
    numbers = [[5, 3, 3, 1, 1, 1, 9, 9, 9, 9]] * 3
    found, expected = (
        make("cbow", corpus, min_count=1, sample=0, **losses) for corpus in (numbers, np.array(numbers, str).tolist())
    )
    assert found.wv.index_to_key == [9, 1, 3, 5]
    assert_same(found, expected)
