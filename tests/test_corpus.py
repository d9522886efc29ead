"""Every text trains exactly once an epoch, under its own tag, however it arrives."""

import bz2
import gzip
import http.server
import logging
import os
import sys
import threading
import time
from collections import Counter
from functools import partial
from unittest import mock

import gensim
import numpy as np
import pytest
from gensim.models.doc2vec import TaggedDocument, TaggedLineDocument
from gensim.models.word2vec import LineSentence, PathLineSentences
from helpers import ALWAYS, EXACT, Hook, assert_same, built, corpus_for, distance, lee, make, tagged, train, weights
from hypothesis import given
from hypothesis import strategies as st

from gensim_torchwild import Doc2Vec, Torchwild, Word2Vec
from gensim_torchwild.corpus import files, index, sources
from gensim_torchwild.corpus.decoding import Decoder
from gensim_torchwild.corpus.iterables import Vocabulary
from gensim_torchwild.corpus.jobs import IDS, Limits, Parcel, Share
from gensim_torchwild.corpus.lexicon import Lexicon, WordCounter
from gensim_torchwild.corpus.tokens import split_joined, split_lines
from gensim_torchwild.engine.ring import Ring, Shape
from gensim_torchwild.models import inputs

WORDS = ["a", "bb", "é", "中文", "\0", "eightchr", "eightchr9", "x" * 30 + "1", "x" * 30 + "2", "\ufeffa", "…"]
INDEX = {word: row for row, word in enumerate(WORDS)}
separators = st.sampled_from(
    [" ", " ", " ", "\t", "\r", "  ", "\x1c", "\xa0", "\u2028", "\u3000", "\n", "\r\n", "\n\n\n"]
)
runs = st.tuples(st.sampled_from([*WORDS, "unknown", ""]), st.sampled_from([1, 1, 1, 2, 30]), separators)
contents = st.lists(runs, max_size=40).map(lambda found: "".join(" ".join([w] * n) + end for w, n, end in found))
contents = st.one_of(contents, contents.map(str.rstrip))


def jobs_of(source, vocabulary, limits):
    decoder, found = Decoder(source.prepare(vocabulary, limits, map), source.files, vocabulary.tag_rows), []
    for parcel in filter(None, source.parcels(Share())):
        for job in decoder.jobs(Parcel.read(b"".join(parcel.buffers()))):
            found.append((*job[1:6], *(part.tolist() for part in job[6:9]), job.data.view(np.int32).tolist()))
    decoder.close()
    return found


def rebuild(jobs):
    """The texts and tags that some jobs train."""
    texts = []
    for _, _, _, lead, trail, ends, tag_ends, tags, ids in jobs:
        for start, stop, first, last in zip([0, *ends], ends, [0, *tag_ends], tag_ends, strict=False):
            if lead:
                assert texts[-1][0][-lead:] == ids[:lead] and texts[-1][1] == tags
                texts[-1][0].extend(ids[lead : stop - trail])
            else:
                texts.append((ids[start : stop - trail], tags[first:last]))
    return texts


@given(
    st.lists(contents, min_size=1, max_size=3),
    st.sampled_from([None, 3, 25, 10_000]),
    st.integers(0, 12),
    st.booleans(),
)
def test_files_and_lists_make_the_same_jobs(tmp_path_factory, texts, longest, batch, packed):
    folder, documents = tmp_path_factory.mktemp("corpus"), longest is None
    for number, text in enumerate(texts[:1] if documents else texts):
        path = folder / f"{number}{'.gz' * (packed and number == 1)}"
        path.write_bytes((gzip.compress if path.suffix else bytes)(text.encode()))
    corpus = TaggedLineDocument(str(folder / "0")) if documents else PathLineSentences(str(folder), longest)
    vocabulary, limits = Vocabulary(INDEX, {} if documents else None, 7 * documents), Limits(batch, 12)
    with (
        mock.patch.object(files, "_BLOCK", 50),
        mock.patch.object(sources, "_RANGE_BYTES", 90),
        mock.patch.object(index, "_ANCHOR_WORDS", 5),
    ):
        described = inputs.text_files(Doc2Vec() if documents else Word2Vec(), corpus)
        from_files = jobs_of(sources.FileSource(described), vocabulary, limits)
    for expected_words in (0, 10**9):  # as ids, and as bytes
        assert jobs_of(sources.IterableSource(corpus, expected_words), vocabulary, limits) == from_files
    expected = [(text.words, [t for t in text.tags if t < 7]) if documents else (text, []) for text in corpus]
    assert rebuild(from_files) == [([INDEX.get(word, -1) for word in words], tags) for words, tags in expected]


@given(
    st.lists(st.sampled_from([0, 0, 1, 3, 50, 400]), min_size=1, max_size=60).filter(any),
    st.integers(1, 4),
    st.booleans(),
)
def test_workers_train_each_text_once_under_its_tag(tmp_path_factory, lengths, workers, from_file):
    """With the output rows at zero and far apart, a document's vector tells which words it was trained on."""
    documents = tagged([[f"w{number}"] * length for number, length in enumerate(lengths)])
    path = tmp_path_factory.mktemp("corpus") / "texts"
    path.write_text("".join(" ".join(words) + "\n" for words, _ in documents))
    corpus = {"corpus_file": path} if from_file else {"corpus_iterable": documents}
    model = make(
        "dbow", vector_size=60, min_count=1, sample=0, negative=1, batch_words=60, workers=workers, backend=ALWAYS
    )
    model.build_vocab(**corpus)
    model.dv.vectors[:] = 0
    for word, row in model.wv.key_to_index.items():
        model.syn1neg[row, int(word[1:])] = 1
    model.cum_table[:] = 2**31 - 1  # every negative is the first word
    model.train(**corpus, total_examples=len(lengths), epochs=1, start_alpha=1e-6, end_alpha=1e-6)
    assert np.round(model.dv.vectors.diagonal() / 0.506e-6).tolist() == lengths


# Words that differ in one place only, on either side of what a slot holds and of the longest length it records.
near_twins = st.builds(
    lambda length, letter, place: ("x" * place + letter).ljust(length, "x")[:length],
    st.sampled_from([0, 1, 7, 8, 9, 10, 11, 12, 13, 19, 20, 254, 255, 256, 263, 600]),
    st.sampled_from("x\0 y"),
    st.sampled_from([0, 7, 8, 10, 11, 12, 18, 19, 254, 255, 599]),
)


@given(st.lists(near_twins, max_size=30, unique=True), st.lists(near_twins, max_size=80))
def test_the_lexicon_answers_as_a_dictionary_does(known, asked):
    def split(words):
        return split_joined("".join(word + "\n" for word in words).encode())

    rows, asked = {word: row for row, word in enumerate(known)}, known + asked
    lexicon = Lexicon.of_vocabulary(rows)
    assert lexicon.encode(split(asked)).tolist() == [rows.get(word, -1) for word in asked]
    counter = WordCounter()
    for part in (known, asked):
        counter.add(split(part))
    spellings, counts = counter.result()
    assert list(zip(spellings.decode().split("\n")[:-1], counts, strict=True)) == list(Counter(known + asked).items())


def test_long_words_that_share_a_slot_are_told_apart():
    """These all have the same first bytes and recorded length, and a table for one word has only four slots."""
    words = ["x" * length + end for length in (255, 256, 263, 264, 600) for end in ("", "a", "b", "\0")]
    asked = split_joined("".join(word + "\n" for word in words).encode())
    for known in words:
        assert Lexicon.of_vocabulary({known: 0}).encode(asked).tolist() == [0 if w == known else -1 for w in words]


@pytest.mark.parametrize(("waiting", "taken"), [(0, 0), (1, 1), (11, 1), (12, 4), (30, 4)])
def test_a_worker_takes_several_jobs_only_if_the_others_can_too(waiting, taken):
    shape = Shape(workers=3, slot_bytes=128)
    ring = Ring(np.zeros(shape.size, np.uint8), shape)
    assert all(ring.offer(Parcel(IDS, number, 0, 0)) for number in range(waiting))
    ring.close()
    assert [parcel.number for parcel in ring.take_several(4)] == list(range(taken))


def test_every_whitespace_character_splits_as_in_python():
    text = "x".join(chr(code) for code in range(sys.maxunicode + 1) if not 0xD800 <= code < 0xE000)
    words, _ = split_lines(text.encode())
    assert [words.data[a:b].tobytes().decode() for a, b in words.edges.reshape(-1, 2)] == text.split()


def joined(texts, space=" ", newline="\n"):
    return "".join(space.join(text) + newline for text in texts).encode()


SAVED_AS = {
    "plain": lambda texts: joined(texts),
    "blank": lambda texts: b"\n\n" + joined(texts, newline="\n \n"),
    "crlf": lambda texts: joined(texts, newline="\r\n"),
    "bom": lambda texts: b"\xef\xbb\xbf" + joined(texts),
    "tabs": lambda texts: joined(texts, space="\t"),
    "unfinished": lambda texts: joined(texts)[:-1],
    "greek": lambda texts: joined(texts, space="\u3000").decode().replace("a", "ά").encode(),
    "one line": lambda texts: joined(texts * 3, newline=" "),
    "packed.gz": lambda texts: gzip.compress(joined(texts)),
    "packed.bz2": lambda texts: bz2.compress(joined(texts)),
}


@pytest.mark.parametrize("mode", ["dm", "cbow"])
@pytest.mark.parametrize("form", SAVED_AS)
def test_a_file_trains_like_its_texts(tmp_path, form, mode):
    path = tmp_path / form
    path.write_bytes(SAVED_AS[form](lee(70)))
    texts = list((TaggedLineDocument if mode == "dm" else LineSentence)(str(path)))
    backend = Torchwild(processes="always", parallel_vocab=True)
    model, expected = (
        make(mode, corpus_file=path, backend=backend, min_count=1, sample=0),
        make(mode, texts, min_count=1, sample=0),
    )
    assert_same(model, expected)
    assert model.wv.index_to_key == expected.wv.index_to_key and model.corpus_count == len(texts)
    assert model.history[0]["effective_words"] == model.corpus_total_words + (len(texts) if mode == "dm" else 0)


@pytest.mark.parametrize("exponent", [0.75, 0, 1, -0.5])
def test_parallel_vocab_gives_gensims_own_tables(tmp_path, exponent):
    (tmp_path / "texts").write_bytes(joined(lee()))
    model, expected = (
        make("cbow", corpus_file=str(tmp_path / "texts"), backend=backend, ns_exponent=exponent, epochs=1)
        for backend in (Torchwild(parallel_vocab=True), "gensim")
    )
    assert model.wv.key_to_index == expected.wv.key_to_index
    np.testing.assert_array_equal(model.cum_table, expected.cum_table, strict=True)
    np.testing.assert_equal(model.wv.expandos, expected.wv.expandos)


def test_urls_and_open_files(tmp_path):
    (tmp_path / "texts").write_bytes(joined(lee(20)))
    expected = make("dm", tagged(lee(20)))
    with open(tmp_path / "texts", "rb") as file:
        assert_same(make("dm", corpus_file=file), expected)
    assert_same(make("dm", corpus_file=(tmp_path / "texts").as_uri()), expected)
    pytest.importorskip("requests")
    handler = partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            with mock.patch.dict(os.environ, no_proxy="127.0.0.1"):
                assert_same(make("dm", corpus_file=f"http://127.0.0.1:{server.server_port}/texts"), expected)
        finally:
            server.shutdown()


def test_workers_read_a_folder_themselves(tmp_path):
    for number, name in enumerate(["0.gz", "1.txt", "2.bz2", "3.gz"]):
        (tmp_path / name).write_bytes(SAVED_AS.get(f"packed{name[1:]}", joined)(lee()[number * 75 :][:75]))
    with mock.patch.object(PathLineSentences, "__iter__", side_effect=AssertionError("the caller read the files")):
        backend = Torchwild(processes="always", parallel_vocab=True)
        assert_same(make("cbow", PathLineSentences(str(tmp_path)), backend=backend), make("cbow", lee()))
        model = make("cbow", PathLineSentences(str(tmp_path)), backend=backend, workers=3)
    assert model.history[1]["raw_words"] == sum(map(len, lee()))


@pytest.mark.parametrize("mode", ["skipgram", "dm", "concat"])
def test_windows_run_across_the_pieces_of_a_long_text(mode):
    corpus = corpus_for(mode, [sum(lee(130), [])])
    assert len(sum(lee(130), [])) > 20_000
    cut, whole = (make(mode, corpus, **EXACT, alpha=0.01, min_alpha=0.01, batch_words=n) for n in (10_000, 50_000))
    assert_same(cut, whole)
    assert cut.history[0]["effective_words"] == whole.history[0]["effective_words"] > 15_000


def test_alpha_falls_inside_one_enormous_text():
    assert make("dbow", tagged([sum(lee(), [])]), epochs=1).min_alpha_yet_reached < 0.005


def test_huge_tokens_and_many_tags():
    corpus = [TaggedDocument([str(n % 7) * 900 for n in range(3000)], list(range(k, 6000 + k))) for k in range(3)]
    model = make("dm", corpus[:1], sample=1e-5, vector_size=2)
    train(model, corpus)
    assert model.history[-1]["raw_words"] == 9000
    with pytest.raises(ValueError, match="text 1 .* 24000 tags"):
        train(model, [corpus[0], TaggedDocument(["a"], corpus[0].tags * 4)])


@pytest.mark.parametrize("name", ["texts", "texts.gz"])
@pytest.mark.parametrize("stage", ["scan", "parallel scan", "train"])
def test_invalid_utf8_names_its_line(tmp_path, name, stage):
    data = b"\n" + joined(lee(40)) + b"caf\xe9 au lait\n" + joined(lee(3))
    (tmp_path / name).write_bytes(gzip.compress(data) if name.endswith("gz") else data)
    model = built("cbow", lee(40), backend=Torchwild(processes="always", parallel_vocab=stage == "parallel scan"))
    action = partial(model.train, total_words=9000, epochs=1) if stage == "train" else model.build_vocab
    with pytest.raises(UnicodeDecodeError, match=r"line 42 of .*texts.*convert the file to UTF-8"):
        action(corpus_file=tmp_path / name)


def test_a_file_rewritten_between_epochs_is_read_anew(tmp_path):
    path = tmp_path / "texts"
    path.write_bytes(joined(lee(30)))
    model = make("cbow", corpus_file=path, callbacks=[Hook(on_epoch_end=lambda m: path.write_bytes(joined(lee(9))))])
    assert [epoch["raw_words"] for epoch in model.history] == [sum(map(len, lee(n))) for n in (30, 9)]


class Counted:
    def __init__(self, texts, pause=0.0):
        self.texts, self.pause, self.passes = texts, pause, 0

    def __iter__(self):
        self.passes += 1
        for text in self.texts:
            time.sleep(self.pause)
            yield text


@pytest.mark.parametrize(("cache", "passes"), [(False, 3), (True, 1)])
def test_passes_over_an_iterable(cache, passes):
    corpus = Counted(tagged(lee()))
    model = built("dm", corpus.texts, backend=Torchwild(processes="always", cache_corpus=cache))
    train(model, corpus, epochs=3)
    assert corpus.passes == passes
    assert_same(model, make("dm", corpus.texts, epochs=3))


def test_replaying_a_plain_list_changes_nothing(monkeypatch):
    corpus = tagged(lee())
    expected = make("dbow", Counted(corpus), epochs=90, vector_size=4)
    assert_same(make("dbow", corpus, epochs=90, vector_size=4), expected)
    monkeypatch.setattr(sources.tempfile, "TemporaryFile", lambda **_: open("/dev/full", "wb", buffering=0))  # noqa: SIM115
    assert_same(make("dbow", corpus, epochs=90, vector_size=4), expected)
    with pytest.raises(OSError, match="cache_corpus ran out of room.*4 bytes a word"):
        make("dbow", corpus, backend=Torchwild(cache_corpus=True))


def test_a_list_shuffled_by_a_callback_is_read_again():
    corpus = lee()
    model = make("cbow", corpus, epochs=90, vector_size=4, callbacks=[Hook(on_epoch_end=lambda m: corpus.pop())])
    assert model.history[-1]["raw_words"] == sum(map(len, lee(211)))


def test_a_slow_corpus_is_reported_once(caplog):
    model = built("cbow", lee(120), backend=ALWAYS)
    train(model, Counted(lee(120), pause=0.01), epochs=2)
    assert caplog.text.count("waited for the corpus") == 1 and "cache_corpus=True" in caplog.text
    assert model.history[1]["busy"] < 0.5


@pytest.mark.parametrize("mode", ["cbow", "dm"])
@pytest.mark.parametrize("settings", [{}, {"sorted_vocab": 0, "max_final_vocab": 900}, {"max_vocab_size": 2000}])
def test_parallel_vocabulary_is_identical(tmp_path, caplog, mode, settings):
    path = tmp_path / "texts"
    path.write_bytes(b"\n" + joined(lee()) + SAVED_AS["one line"](lee(90)) + SAVED_AS["greek"](lee()))
    ours = make(mode, workers=3, backend=Torchwild(processes="always", parallel_vocab=True), **settings)
    theirs = make(mode, library=gensim.models, **settings)
    with caplog.at_level(logging.INFO):
        ours.build_vocab(corpus_file=str(path), keep_raw_vocab=True)
    assert ("PROGRESS" in caplog.text) == ("max_vocab_size" in settings)
    theirs.build_vocab(corpus_file=str(path), keep_raw_vocab=True)
    assert list(ours.raw_vocab.items()) == list(theirs.raw_vocab.items()) and Counter(ours.raw_vocab)["the"] > 0
    assert list(ours.wv.key_to_index.items()) == list(theirs.wv.key_to_index.items())
    assert (ours.corpus_count, ours.corpus_total_words) == (theirs.corpus_count, theirs.corpus_total_words)
    assert all(distance(table, weights(theirs)[name]) == 0 for name, table in weights(ours).items())
