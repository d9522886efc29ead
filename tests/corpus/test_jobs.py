"""Every text trains exactly once an epoch, under its own tag, however it arrives."""

import gzip
from unittest import mock

import numpy as np
import pytest
from gensim.models.doc2vec import TaggedDocument, TaggedLineDocument
from gensim.models.word2vec import PathLineSentences
from helpers import ALWAYS, EXACT, assert_same, corpus_for, lee, make, tagged, train
from hypothesis import given
from hypothesis import strategies as st

from gensim_torchwild import Torchwild
from gensim_torchwild.corpus import files
from gensim_torchwild.corpus.job import Limits, Reading, Vocabulary, job_stops
from gensim_torchwild.corpus.streamed import Streamed
from gensim_torchwild.corpus.text import index, ranges
from gensim_torchwild.engine.ring import Ring, Shape
from gensim_torchwild.inputs import readers
from gensim_torchwild.inputs.cached import Cached
from gensim_torchwild.models.training.spec import describe
from gensim_torchwild.system.arrays import NOTHING

WORDS = ["a", "bb", "é", "中文", "\0", "eightchr", "eightchr9", "x" * 30 + "1", "x" * 30 + "2", "\ufeffa", "…"]
INDEX = {word: row for row, word in enumerate(WORDS)}
separators = st.sampled_from(
    [" ", " ", " ", "\t", "\r", "  ", "\x1c", "\xa0", "\u2028", "\u3000", "\n", "\r\n", "\n\n\n"]
)
runs = st.tuples(st.sampled_from([*WORDS, "unknown", ""]), st.sampled_from([1, 1, 1, 2, 30]), separators)
contents = st.lists(runs, max_size=40).map(lambda found: "".join(" ".join([w] * n) + end for w, n, end in found))
contents = st.one_of(contents, contents.map(str.rstrip))


def jobs_of(texts, vocabulary, limits, words=10**9):
    """As a worker gets them."""
    decoder, epoch = texts.jobs(Reading(vocabulary, limits, words))
    shape = Shape(1, limits.most_bytes)
    ring = Ring(np.zeros(shape.size, np.uint8), shape)
    return [
        (*job[8:], job.lead, job.trail, *(part.tolist() for part in (job.word_ends, job.tag_ends, job.tags, job.words)))
        for job in decoder(ring.offer(job) and ring.take() for job in epoch() if job)
    ]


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
        mock.patch.object(ranges, "_BLOCK", 50),
        mock.patch.object(files, "_RANGE_BYTES", 90),
        mock.patch.object(index, "_ANCHOR_WORDS", 5),
    ):
        described = readers.text_files(corpus, documents)
        lines = Streamed(None, documents)
        from_files = jobs_of(files.Files(described, lines), vocabulary, limits)
    corpus = readers.cleaned(corpus)
    replayed = Cached(corpus, Streamed(corpus, documents), progress=False)
    assert jobs_of(replayed, vocabulary, limits) == jobs_of(replayed, vocabulary, limits) == from_files
    for expected_words in (0, 10**9):  # as ids, and as bytes
        for form in (corpus, list(corpus)):
            assert jobs_of(Streamed(form, documents), vocabulary, limits, expected_words) == from_files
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


@pytest.mark.parametrize(("workers", "jobs"), [(1, 2), (8, 20)])
def test_a_team_gets_the_small_batches_of_a_small_corpus_one_at_a_time(workers, jobs):
    model = make("cbow", [list("abcdefghij") * 10] * 200, batch_words=1000, workers=workers, epochs=1)
    limits = describe(model, Torchwild(), job_words=100).limits
    assert len(job_stops(np.arange(201) * 100, NOTHING, limits)) == jobs
