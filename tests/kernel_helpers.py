"""Small tables and jobs for driving a kernel directly, and the step in plain NumPy."""

import numpy as np

from gensim_torchwild.kernels.compiled.kernel import CompiledKernel
from gensim_torchwild.kernels.compiled.sgd_step import GROUP
from gensim_torchwild.kernels.interface import Job, Team
from gensim_torchwild.kernels.sampling import alias_table, draw_negatives
from gensim_torchwild.kernels.tables import Locks, Tables, Weights

WORDS = 40


def tables_for(settings, scale=1.0, words=WORDS):
    random, counts = np.random.default_rng(0), np.arange(words, 0, -1) // 4 + 1

    def table(rows, width):
        return (random.normal(size=(rows, width)) * scale / width**0.25).astype(np.float32)

    return Tables(
        Weights(table(words, settings.size), table(3, settings.size), outputs=table(words, settings.hidden)),
        Locks(np.float32([1, 0.5, 0.75]), np.float32([0.5, 1])),
        keep=np.full(words, 2**32 - 1, np.uint32),
        cumulative=counts.cumsum().astype(np.uint32),
        alias=alias_table(counts),
    )


def with_weights(tables, **weights):
    return tables._replace(weights=tables.weights._replace(**weights))


def changed(before, after):
    return {name: getattr(after.weights, name) - table for name, table in before.weights.in_use().items()}


def team_of(settings, tables, size, age=0):
    """Kernels that share the tables, whose rows have had `age` updates."""
    ledger = np.full(CompiledKernel.ledger_size(settings), age << 20, np.int64)
    return [CompiledKernel(settings, tables, Team(member=k, size=size, ledger=ledger)) for k in range(size)]


def job_of(words, tags=(), alpha=0.025, lead=0, trail=0, seed=7):
    ends = np.array([len(words)]), np.array([len(tags)])
    return Job(
        np.array(words, np.int32),
        ends[0],
        np.array(tags, np.int64),
        ends[1],
        lead,
        trail,
        np.full(1, alpha, float),
        seed,
    )


def draws(alias, seed, count):
    out = np.empty(count, np.int64)
    draw_negatives(seed, np.zeros(3, np.uint64), alias.table, out)
    return out


def reference(settings, tables, job):
    """The step as the papers give it, with gensim's stepped sigmoid. Returns the loss."""
    arrays, alpha = tables.weights._asdict(), job.alphas[0]
    words, tags = [w for w in job.words if w >= 0], [("docs", t) for t in job.tags]
    negatives = iter(draws(tables.alias, job.seed, 20_000))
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
                    gain = (label - 1 / (1 + np.exp(6 - int((score + 6) * 83) * 0.012))) * alpha
                    error += np.float32(gain) * outputs[row]
                    outputs[row] += np.float32(gain) * hidden
        return error

    def draw():
        return [next(negatives) for _ in range(settings.negative)]

    def give(inputs, errors):
        for (table, row), error in zip(inputs, errors, strict=True):
            locks = getattr(tables.locks, table)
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
