"""The compiled kernel against a plain NumPy reference, and its guards."""

import dataclasses
import mmap

import numpy as np
import pytest
from gensim.models.doc2vec import TaggedDocument
from helpers import MODES, built, corpus_for, distance, lee, make, weights
from scipy import stats

from gensim_torchwild import Torchwild
from gensim_torchwild.kernels.compiled import CompiledKernel
from gensim_torchwild.kernels.descent import GROUP
from gensim_torchwild.kernels.interface import Job, Settings, never_stop
from gensim_torchwild.kernels.sampling import alias_table, draw_negatives
from gensim_torchwild.kernels.tables import HotRows, tick_length
from gensim_torchwild.models.describe import tables_of

WORDS = 40


def arrays_for(settings, scale=1.0):
    random = np.random.default_rng(0)

    def table(rows, width):
        return (random.normal(size=(rows, width)) * scale / width**0.25).astype(np.float32)

    return {
        "words": table(WORDS, settings.size),
        "docs": table(3, settings.size),
        "nodes": table(0, settings.hidden),
        "outputs": table(WORDS, settings.hidden),
        "word_locks": np.float32([1, 0.5, 0.75]),
        "doc_locks": np.float32([0.5, 1]),
        "keep": np.full(WORDS, 2**32 - 1, np.uint32),
        "alias": alias_table(np.arange(WORDS, 0, -1) // 4 + 1),
        "path_ends": np.zeros(1, np.int64),
        "paths": np.zeros(0, np.int64),
        "word_share": np.full(WORDS, 1 / WORDS),
        "output_share": np.linspace(0.5, 0.001, WORDS),
    }


def job_of(words, tags=(), alpha=0.05, lead=0, trail=0):
    ends = np.array([len(words)]), np.array([len(tags)])
    return Job(np.array(words, np.int32), ends[0], np.array(tags, np.int64), ends[1], lead, trail, alpha, 7)


def draws(alias, seed, count):
    out = np.empty(count, np.int64)
    draw_negatives(seed, np.zeros(3, np.uint64), alias, out)
    return out


def reference(settings, arrays, job):
    """The step as the papers give it, with gensim's stepped sigmoid. Returns the loss."""
    words, tags = [w for w in job.words if w >= 0], [("docs", t) for t in job.tags]
    negatives = iter(draws(arrays["alias"], job.seed, 20_000).reshape(-1, 1)[:, 0])
    outputs, total = arrays["outputs"], 0.0

    def predict(hidden, target, drawn):
        nonlocal total
        rows = [(target, 1)] + [(row, 0) for row in drawn]
        error = np.zeros_like(hidden)
        for start in range(0, len(rows), GROUP):
            group = [(r, y, float(hidden @ outputs[r])) for r, y in rows[start : start + GROUP] if y or r != target]
            for row, label, score in group:
                total += np.logaddexp(0, -score if label else score)
                if abs(score) < 6:
                    gain = (label - 1 / (1 + np.exp(6 - int((score + 6) * 83) * 0.012))) * job.alpha
                    error += np.float32(gain) * outputs[row]
                    outputs[row] += np.float32(gain) * hidden
        return error

    def draw():
        return [next(negatives) for _ in range(settings.negative)]

    def give(inputs, errors):
        for (table, row), error in zip(inputs, errors, strict=True):
            locks = arrays["word_locks" if table == "words" else "doc_locks"]
            arrays[table][row] += locks[row % len(locks)] * error

    for i, target in enumerate(words):
        around = [k for k in range(i - settings.window, i + settings.window + 1) if k != i]
        context = [("words", words[k]) for k in around if 0 <= k < len(words)]
        if settings.mode in ("skipgram", "dbow", "dbow_words"):
            pairs = [] if settings.mode == "dbow" else context
            shared = draw() if settings.share_negatives and pairs else None
            for table, row in pairs + tags:
                drawn = shared if shared and table == "words" else draw()
                give([(table, row)], [predict(arrays[table][row].copy(), target, drawn)])
        elif settings.mode == "concat":
            inputs = tags + [("words", words[k] if 0 <= k < len(words) else settings.null_word) for k in around]
            hidden = np.concatenate([arrays[table][row] for table, row in inputs])
            give(inputs, predict(hidden, target, draw()).reshape(len(inputs), -1))
        else:
            inputs = tags + context
            hidden = sum(arrays[table][row] for table, row in inputs) / (len(inputs) if settings.mean else 1)
            give(inputs, [predict(hidden, target, draw()) / (1 if settings.mean else len(inputs))] * len(inputs))
    return total


CASES = {
    "skipgram": ({"mode": "skipgram"}, ()),
    "shared": ({"mode": "skipgram", "share_negatives": True}, ()),
    "cbow": ({"mode": "cbow"}, ()),
    "cbow_sum": ({"mode": "cbow", "mean": False}, ()),
    "dbow": ({"mode": "dbow"}, (0, 2)),
    "dbow_words": ({"mode": "dbow_words"}, (1,)),
    "dm": ({"mode": "dm"}, (0, 1)),
    "concat": ({"mode": "concat", "null_word": 5, "tag_count": 2}, (2, 1)),
}


@pytest.mark.parametrize("peers", [1, 16], ids=["in place", "hot rows"])
@pytest.mark.parametrize(("size", "negative"), [(1, 1), (7, 5), (19, 2), (33, 9), (101, 5), (211, 15)])
@pytest.mark.parametrize("case", CASES)
def test_negative_sampling_matches_numpy(case, size, negative, peers):
    own, tags = CASES[case]
    settings = Settings(size=size, window=2, negative=negative, hs=False, shrink_windows=False, **own)
    settings = dataclasses.replace(settings, compute_loss=True, peers=peers)
    job = job_of(np.random.default_rng(size).integers(-1, WORDS, 150), tags, alpha=0.01)
    before, expected, found = (arrays_for(settings, scale=1.5) for _ in range(3))
    loss = reference(settings, expected, job)
    kernel = CompiledKernel(settings, found, never_stop())
    kernel.begin()
    tally = kernel.train(job)
    kernel.end()
    assert tally.loss == pytest.approx(loss, rel=1e-3)
    assert tally.effective_words == (job.words >= 0).sum() + len(tags)
    for name in ("words", "docs", "outputs"):
        assert distance(found[name] - before[name], expected[name] - before[name]) < 5e-3, name


@pytest.mark.parametrize("peers", [3, 4, 16, 48])
def test_many_workers_hold_back_few_updates_in_all(peers):
    touches = 1 / np.arange(1, 2001)
    hot = HotRows(np.zeros((2000, 4), np.float32), touches, peers)
    ticks = 2.0 ** (np.arange(2000)[:, None] < hot.due[:, 1]).argmax(axis=1)
    held_back = peers * touches * ticks * tick_length(peers)
    assert hot.table.hot_rows == 2000 and 48 <= held_back.min() <= held_back.max() <= 96


@pytest.mark.parametrize("from_end", [False, True])
@pytest.mark.parametrize(("peers", "rows"), [(2, 18_724), (3, 4681), (48, 4681), (49, 0)])
def test_a_large_table_is_private_only_in_part(peers, rows, from_end):
    touches = 1 / np.arange(1, 30_001)
    hot = HotRows(np.zeros((30_000, 100), np.float32), touches[::-1] if from_end else touches, peers, from_end)
    assert hot.table.hot_rows == rows
    assert hot.due[-1].tolist() == ([30_000 - rows, 30_000] if from_end and rows else [0, rows])


def test_hot_rows_of_two_workers_add_up():
    settings = Settings("dbow", 10, 0, 5, False, peers=2)
    before, together = arrays_for(settings), arrays_for(settings)
    jobs = [job_of([1, 2, 3], [0]), job_of([3, 2, 9], [1])._replace(seed=8)]
    kernels = [CompiledKernel(settings, together, never_stop()) for _ in jobs]
    expected = before["outputs"].copy()
    for kernel, job in zip(kernels, jobs, strict=True):
        kernel.begin()
        kernel.train(job)
        alone = arrays_for(settings)
        CompiledKernel(dataclasses.replace(settings, peers=1), alone, never_stop()).train(job)
        expected += alone["outputs"] - before["outputs"]
    np.testing.assert_array_equal(together["outputs"], before["outputs"])
    for kernel in kernels:
        kernel.end()
    np.testing.assert_allclose(together["outputs"], expected, atol=1e-6)


@pytest.mark.parametrize(("exponent", "ordered"), [(0.75, 1), (0, 1), (-0.5, 1), (1, 0)])
def test_negatives_follow_the_vocabulary(exponent, ordered):
    model = built("cbow", lee(), ns_exponent=exponent, sorted_vocab=ordered)
    expected = model.wv.expandos["count"].astype(float) ** exponent
    found = np.bincount(draws(tables_of(model, len(model.wv))["alias"], 1, 2_000_000), minlength=len(expected))
    assert stats.chisquare(found, expected * found.sum() / expected.sum()).pvalue > 0.001


def test_a_word_of_no_weight_is_never_drawn():
    assert set(draws(alias_table(np.array([5, 0, 1, 0, 0, 900])), 1, 100_000)) == {0, 2, 5}


def test_subsampling_and_window_radius_have_the_right_means():
    settings = Settings("skipgram", 4, 5, 1, False)
    arrays = arrays_for(settings)
    arrays["keep"][:] = 2**30
    tally = CompiledKernel(settings, arrays, never_stop()).train(job_of([3] * 200_000))
    assert tally.effective_words == pytest.approx(50_000, rel=0.02)
    assert tally.predictions / tally.effective_words == pytest.approx(6, rel=0.02)


def test_rows_past_four_billion_floats(tmp_path):
    settings = Settings("dm", 300, 2, 5, False)
    rows = 2**32 // 300 + 1000
    with open(tmp_path / "sparse", "w+b") as file:
        file.truncate(rows * 1200)
        docs = np.ndarray((rows, 300), np.float32, mmap.mmap(file.fileno(), 0))
    (tmp_path / "sparse").unlink()
    small = {**arrays_for(settings), "docs": np.zeros((1, 300), np.float32), "doc_locks": np.float32([1])}
    large = {**arrays_for(settings), "docs": docs, "doc_locks": np.float32([1])}
    CompiledKernel(settings, small, never_stop()).train(job_of(range(20), [0]))
    CompiledKernel(settings, large, never_stop()).train(job_of(range(20), [rows - 1]))
    assert docs[-1].any() and not docs[:2000].any()
    np.testing.assert_array_equal(docs[-1], small["docs"][0])


@pytest.mark.parametrize(
    "job",
    [
        job_of([WORDS]),
        job_of([-2]),
        job_of([1], [3]),
        job_of([1], [-1]),
        job_of([1, 2], lead=2, trail=1),
        job_of([1, 2], lead=-1),
        job_of([1, 2])._replace(word_ends=np.array([3])),
        job_of([1, 2])._replace(word_ends=np.array([3, 2]), tag_ends=np.array([0, 0])),
        job_of([1, 2])._replace(tag_ends=np.array([0, 0])),
    ],
)
def test_a_bad_job_is_refused(job):
    settings = Settings("dm", 4, 2, 5, False)
    with pytest.raises(ValueError, match="refusing"):
        CompiledKernel(settings, arrays_for(settings), never_stop()).train(job)


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("words", lambda a: a[:-1]),
        ("outputs", lambda a: a[:-1]),
        ("outputs", np.asfortranarray),
        ("docs", lambda a: a[:, :-1].copy()),
        ("docs", lambda a: a.astype(np.float16)),
        ("word_locks", lambda a: a[:0]),
        ("alias", lambda a: alias_table(np.ones(WORDS + 1))),
        ("alias", lambda a: a + np.uint32(1)),
    ],
)
def test_a_bad_array_is_refused(name, damage):
    settings = Settings("dm", 4, 2, 5, False)
    arrays = arrays_for(settings)
    with pytest.raises(ValueError, match="refusing"):
        CompiledKernel(settings, {**arrays, name: damage(arrays[name])}, never_stop())


@pytest.mark.parametrize("seed", range(48))
def test_random_models_and_settings(seed):
    random = np.random.default_rng(seed)

    def choice(*values):
        return values[random.integers(len(values))]

    mode, vocabulary = list(MODES)[seed % len(MODES)], choice(1, 2, 30, 500)
    lengths = [choice(0, 1, 2, 40, 40, 300) for _ in range(12)] + [choice(5, 5, 21_000)]
    corpus = corpus_for(mode, [[f"w{w}" * (w % 5 + 1) for w in random.zipf(1.3, n) % vocabulary] for n in lengths])
    if mode in ("dbow", "dm"):
        corpus = [TaggedDocument(words, random.integers(0, 9, choice(0, 1, 7))) for words, _ in corpus]
    hs, negative = choice((1, 0), (0, 1), (0, 5), (1, 7), (0, 40))
    model = make(
        mode, corpus, hs=hs, negative=negative, min_count=1, workers=choice(1, 2), alpha=0.005,
        vector_size=choice(1, 5, 16, 50), window=choice(1, 5, 30), sample=choice(0, 0.01), compute_loss=True,
        batch_words=choice(1, 100, 10_000), shrink_windows=choice(True, False),
        backend=Torchwild(share_negatives=choice(True, False), cache_corpus=choice(True, False)),
    )  # fmt: skip
    assert [epoch["raw_words"] for epoch in model.history] == [sum(lengths)] * 2
    assert all(np.isfinite(table).all() for table in weights(model).values())
    if hasattr(model, "dv"):
        assert np.isfinite(model.infer_vectors([text.words for text in corpus], epochs=1)).all()
