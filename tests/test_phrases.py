"""Phrases give gensim's results exactly."""

import copy
import pickle
import tracemalloc

import gensim
import pytest
from gensim.models.phrases import ENGLISH_CONNECTOR_WORDS
from helpers import Counted, Hook, assert_same, lee, make, train
from hypothesis import example, given
from hypothesis import strategies as st

from gensim_torchwild import Corpus, Phrases, Torchwild, unpatch
from gensim_torchwild.corpus import recording
from gensim_torchwild.corpus.job import Limits
from gensim_torchwild.inputs.recognise import Use
from gensim_torchwild.phrases import classes as phrases_module

STOCK = gensim.models.Phrases
SETTINGS = {"min_count": 2, "threshold": 3, "connector_words": ENGLISH_CONNECTOR_WORDS}
TOKENS = st.sampled_from(["a", "b", "c", "a_b", "b_c", "of", "the", "", "é", "a\nb", "a b", "\ud83d", "long" * 9])
TEXTS = st.lists(st.lists(TOKENS, max_size=12), min_size=1, max_size=25)


@pytest.fixture(autouse=True, scope="module")
def compiled_however_few():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(phrases_module, "_FEW_WORDS", 0)
        yield


def lopsided(worda_count, wordb_count, bigram_count, len_vocab, min_count, corpus_word_count):
    return (3 * worda_count + wordb_count + bigram_count + len_vocab + corpus_word_count) % 3


def every_phrase(model):
    """By gensim's own scores, of every run that these tokens can make."""
    found, connectors = {}, sorted(model.connector_words)

    def extend(first, between):
        start = model.delimiter.join([first, *between, ""])
        for entry in (entry for entry in model.vocab if entry.startswith(start)):
            last = entry[len(start) :]
            phrase, score = (None, None) if last in connectors else model.score_candidate(first, last, between)
            if score is not None:
                found[phrase] = max(score, found.get(phrase, score))
        for connector in (each for each in connectors if each or model.delimiter):
            if any(entry.startswith(start + connector) for entry in model.vocab):
                extend(first, [*between, connector])

    for word in model.vocab.keys() - {"", *connectors}:
        extend(word, [])
    return found


@given(
    TEXTS,
    TEXTS,
    st.sampled_from(["_", "", " ", "\n", "→-"]),
    st.sampled_from(["default", "npmi", lopsided]),
    st.sampled_from([(), ("of", "the"), ("", "a_b")]),
    st.sampled_from([10**6, 9, 30]),
)
def test_any_texts_and_settings(first, more, delimiter, scoring, connectors, most):
    pair = [kind(first, 1, 0.1, most, delimiter, 10, scoring, connectors) for kind in (Phrases, STOCK)]
    exported = pair[0].export_phrases()  # before anything has read `vocab`
    assert pair[1].find_phrases(first).keys() <= exported.keys()
    assert exported == every_phrase(pair[1])
    for model in pair:
        model.add_vocab(more + [["a", "b"]])
    ours, theirs = pair
    assert list(ours.vocab.items()) == list(theirs.vocab.items()) and vars(ours).keys() == vars(theirs).keys()
    assert (ours.min_reduce, ours.corpus_word_count) == (theirs.min_reduce, theirs.corpus_word_count)
    texts = first + more
    assert list(Corpus(ours[texts])) == [ours[tuple(text)] for text in texts] == list(theirs[texts])
    frozen = ours.freeze()
    assert list(Corpus(frozen[texts])) == [frozen[text] for text in texts] == list(theirs[texts])


@pytest.mark.parametrize("most", [10**7, 20_000])
def test_a_second_model_on_the_output_of_the_first(most):
    def trigrams(kind):
        first = kind(iter(lee()), max_vocab_size=most, **SETTINGS)
        second = kind(first[lee()], **SETTINGS)
        return first.vocab, second.vocab, list(second[first[lee()]]), first.export_phrases()

    assert trigrams(Phrases) == trigrams(STOCK)


@pytest.mark.parametrize("kind", [Phrases, STOCK])
def test_a_model_trains_on_phrases_without_python_applying_them(monkeypatch, kind):
    frozen = kind(lee(), **SETTINGS).freeze()
    expected, calls = make("cbow", [frozen[text] for text in lee()]), []
    monkeypatch.setattr(gensim.models.phrases, "_is_single", lambda texts: calls.append(1) or (False, texts))
    monkeypatch.setattr(recording, "IN_MEMORY_BYTES", 1000)
    for corpus in (lee(), Corpus(lee()), streamed := Counted(lee())):
        assert_same(make("cbow", frozen[corpus]), expected)
    assert len(calls) == 3 and streamed.passes == 3


def test_a_callback_may_change_the_texts_behind_phrases():
    texts, phrases = lee(), Phrases(lee(), **SETTINGS)
    model = make("cbow", phrases[texts], callbacks=[Hook(on_epoch_end=lambda model: texts.pop())])
    assert model.history[1]["raw_words"] == sum(len(phrases[text]) for text in lee(299))


def test_files_and_pickles_are_gensims(tmp_path):
    model = Phrases(lee(), backend=Torchwild(progress=False), **SETTINGS)
    for ours in (model, model.freeze()):
        ours.save(str(tmp_path / "phrases"))
        assert b"gensim_torchwild" not in pickle.dumps(ours[lee(2)]).replace(bytes(tmp_path), b"")
        assert type(STOCK.load(str(tmp_path / "phrases"))) is type(ours).__bases__[0]
        for back in (Phrases.load(str(tmp_path / "phrases")), copy.deepcopy(ours)):
            assert type(back) is type(ours) and list(back[lee()]) == list(ours[lee()])


def test_a_rare_part_of_a_frequent_token_counts():
    texts = [["new_york", "is"]] * 9 + [["new"], ["york"]]
    assert Phrases(texts, threshold=1).export_phrases() == {"new_york": 20}


@pytest.mark.parametrize("kind", [Phrases, STOCK])
def test_vocab_is_made_when_it_is_read_and_is_then_a_plain_dictionary(patched, kind):
    model, expected = kind(lee(), **SETTINGS), STOCK(lee(), backend="gensim", **SETTINGS)
    assert model.freeze().phrasegrams == expected.freeze().phrasegrams and str(model) == str(expected)
    assert vars(model)["vocab"]._packed
    twin, back = copy.copy(model), pickle.loads(pickle.dumps(model))
    assert type(vars(back)["vocab"]) is type(model.vocab) is dict and back.vocab == model.vocab == expected.vocab
    model.vocab["qantas_workers"] = 10**6
    assert twin.vocab is model.vocab and twin.export_phrases()["qantas_workers"] > 10**6


def test_under_the_patch_and_with_a_subclass(patched, capsys):
    class Never(STOCK):
        def score_candidate(self, word_a, word_b, in_between):
            return None, None

    assert list(Corpus(Never(lee(), **SETTINGS)[lee()])) == lee()
    assert STOCK(lee(), backend=Torchwild(progress=True)).vocab == STOCK(lee(), backend="gensim").vocab
    assert capsys.readouterr().err.startswith("\rphrases")
    with pytest.raises(TypeError, match="text 1 holds 7"):
        STOCK([["a"], ["a", 7]])


@pytest.mark.parametrize("more", [{}, {"connector_words": ENGLISH_CONNECTOR_WORDS}, {"delimiter": ""}], ids=len)
def test_a_second_pass_loses_no_phrase_when_it_is_frozen(more):
    texts = list(Phrases(lee(), **more)[lee()])
    second = Phrases(texts, **more)
    frozen, found = second.freeze(), second.find_phrases(texts)
    assert found.keys() <= frozen.phrasegrams.keys() and len(found) > 40
    assert list(frozen[texts]) == list(second[texts])


def test_small_calls_do_not_go_through_the_whole_vocabulary(monkeypatch):
    ours, theirs = Phrases(lee(), **SETTINGS), STOCK(lee(), **SETTINGS)
    monkeypatch.setattr(phrases_module, "_FEW_WORDS", 2000)
    for name in ("count", "Phraser"):
        monkeypatch.setattr(phrases_module.compiled, name, None)
    monkeypatch.setattr(phrases_module.applying, "possible", None)
    for model in (ours, theirs):
        model.add_vocab(lee(1))
    assert list(ours[lee(150)]) == list(theirs[lee(150)]) and ours.vocab == theirs.vocab


def test_a_copy_keeps_its_backend_and_unpatch_leaves_a_dictionary(patched):
    assert type(copy.copy(Phrases(lee(9), backend="gensim"))[lee(9)]) is gensim.interfaces.TransformedCorpus
    model = STOCK(lee(9))
    unpatch()
    assert type(model.vocab) is dict and model.vocab == STOCK(lee(9)).vocab


@given(TEXTS, st.sampled_from([(), ("of", "the")]), st.sampled_from([10**6, 30]))
def test_long_texts_go_in_pieces(texts, connectors, most):
    texts = [sum(texts, []), texts[0], sum(texts, [])[::-1]]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(phrases_module.compiled, "LARGE_CHUNKS", Limits(0, 4))
        ours, theirs = (kind(texts, 1, 0.1, most, connector_words=connectors) for kind in (Phrases, STOCK))
        assert list(ours.vocab.items()) == list(theirs.vocab.items())
        assert ours.corpus_word_count == theirs.corpus_word_count
        assert (
            list(Corpus(ours[texts])) == list(phrases_module.applying.texts(ours[texts], Use())) == list(theirs[texts])
        )


def test_scratch_memory_does_not_grow_with_a_text():
    text = [f"w{n}" for n in range(500)] * 3000
    model, frozen = make("cbow", [text[:60_000]], epochs=1), Phrases([text[:60_000]]).freeze()
    for call in (
        Phrases,
        make("cbow").build_vocab,
        lambda texts: train(model, iter(texts)),
        lambda t: Corpus(frozen[t]),
    ):
        tracemalloc.start()
        call([text])
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 16 * len(text)  # its ids, or a copy of its list


def test_with_gensims_backend_the_export_is_gensims_own():
    texts = list(STOCK(lee())[lee()])
    expected = STOCK(texts).export_phrases()
    assert Phrases(texts, backend="gensim").export_phrases() == expected != Phrases(texts).export_phrases()
    assert Phrases(texts, backend="gensim").freeze().phrasegrams == expected


@given(st.lists(st.lists(st.sampled_from(["a", "b", "c", "a_b", "b_c", "d"]), min_size=2, max_size=6), min_size=8))
@example([["a", "b_c"]] * 3 + [["d", "a", "b"], ["a_b", "c"], ["c", "d"]])
def test_frozen_phrases_are_the_models_after_pruning(texts):
    phrases = Phrases(texts, min_count=1, threshold=0.1, max_vocab_size=7)
    asked = [*texts, ["a_b", "c"], ["a", "b_c"]]
    assert list(map(phrases.freeze().__getitem__, asked)) == list(map(phrases.__getitem__, asked))
