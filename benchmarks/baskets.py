"""Recommendations on real baskets and lists of friends: recall at 20 of one key left out of each held-out list."""

from __future__ import annotations

import collections
import logging
import lzma
from functools import partial
from typing import Any

import numpy as np
from implicit.cpu.als import AlternatingLeastSquares
from scipy import sparse
from threadpoolctl import threadpool_limits

from gensim_torchwild import Word2Vec

from .common import alternate, cpu_name, parser, row, timed
from .corpora import item_sessions
from .tasks import blogcatalog_table

TOP, SETTINGS = 20, {"sg": 1, "vector_size": 64, "workers": 1}
OLD, FIRST, MONTH_BEFORE, LAST = "2011-05-01", "2011-06-01", "2011-10-25", "2011-11-25"
Lists = list[list[str]]


def _baskets(data: Any) -> list[tuple[str, list[str]]]:
    """Each is shuffled, since an invoice lists its goods in an order of its own."""
    path, random = next(data.glob("retail.tsv*")), np.random.default_rng(0)
    with (lzma.open if path.suffix == ".xz" else open)(path, "rt") as lines:
        return [(line[:10], random.permutation(line[10:].split()).tolist()) for line in lines]


def _friends(data: Any) -> tuple[Lists, Lists]:
    """Up to 100 friends of each blogger. One list in seven is held out."""
    edges, random = blogcatalog_table(data, "edges"), np.random.default_rng(0)
    matrix = sparse.csr_matrix((np.ones(2 * len(edges)), np.vstack([edges, edges[:, ::-1]]).T))
    lists = [list(map(str, random.permutation(each)[:100])) for each in matrix.tolil().rows if len(each) > 1]
    random.shuffle(lists)
    return lists[len(lists) // 7 :], lists[: len(lists) // 7]


def updated(old: Any, baskets: Lists) -> Any:
    model = Word2Vec(alpha=0.01, **SETTINGS)
    model.build_vocab(baskets)
    model.warm_start(old)
    model.train(baskets, total_examples=len(baskets), epochs=2)
    return model


def _rivals(lists: Lists, keys: list[str], contexts: Lists) -> dict[str, Any]:
    """Co-occurrence is the sum, over a context's keys, of the share of their lists that hold each other key."""
    index = {key: number for number, key in enumerate(keys)}

    def table(lists: Lists) -> Any:
        pairs = np.array([(n, index[key]) for n, each in enumerate(lists) for key in set(each) if key in index])
        return sparse.csr_matrix((np.ones(len(pairs), np.float32), pairs.T), (len(lists), len(keys)))

    known, asked = table(lists), table(contexts)
    together = (known.T @ known).toarray()
    with threadpool_limits(1, "blas"):
        (als := AlternatingLeastSquares(SETTINGS["vector_size"], random_state=0)).fit(known, show_progress=False)
    scores = {
        "the commonest keys": together.diagonal()[None],
        "co-occurrence counts": asked @ (together / together.diagonal()[:, None]),
        "the ALS of `implicit`": als.recalculate_user(np.arange(len(contexts)), asked) @ als.item_factors.T,
    }
    seen = asked.toarray() > 0
    return {name: np.array(keys)[np.argsort(np.where(seen, np.inf, -each))[:, :TOP]] for name, each in scores.items()}


def _from_lists(model: Any, contexts: Lists) -> Any:
    """As a server would, by the manual's recipe."""
    keys, answers = model.wv.index_to_key, []
    rows = zip(keys, *model.predict_output_batch([[key] for key in keys], 100), strict=True)
    table = {key: dict(zip(best.tolist(), chances.tolist(), strict=True)) for key, best, chances in rows}
    for context in contexts:
        scores = collections.Counter[str]()
        for key in context:
            scores.update(table.get(key, {}))
        answers.append([*(key for key, _ in scores.most_common(TOP + len(context)) if key not in context), *keys][:TOP])
    return np.array(answers)


def _recall(found: Any, later: Lists) -> float:
    return 100 * float((found == np.array([each[:1] for each in later])).any(axis=1).mean())


def _recalls(known: Lists, later: Lists, seeds: int) -> dict[str, float]:
    contexts, found = [each[1:] for each in later], []
    for seed in range(1, seeds + 1):
        model, cbow = (
            Word2Vec(known, seed=seed, **SETTINGS | own) for own in ({"epochs": 10}, {"epochs": 20, "sg": 0})
        )
        usable = [[key for key in context if key in model.wv] or model.wv.index_to_key[:1] for context in contexts]
        answers = {"skip-gram": model.predict_output_batch(contexts, TOP)[0]}
        for prior in (0, 0.25, 0.75):
            answers[f"skip-gram, `prior={prior}`"] = model.predict_output_batch(contexts, TOP, prior=prior)[0]
        answers["skip-gram, from each key's best 100"] = _from_lists(model, contexts)
        answers["skip-gram, by `most_similar_batch`"] = model.wv.most_similar_batch(usable, TOP)[0]
        answers["CBOW"] = cbow.predict_output_batch(contexts, TOP)[0]
        found.append({name: _recall(each, later) for name, each in answers.items()})
    rivals = {name: _recall(each, later) for name, each in _rivals(known, model.wv.index_to_key, contexts).items()}
    return rivals | {name: np.mean([each[name] for each in found]) for name in found[0]}


def _speed(title: str, model: Any, contexts: list[Any], rounds: int) -> None:
    plain = model.to_gensim()
    loop, batch = alternate(
        rounds,
        loop=partial(timed, lambda: [plain.predict_output_word(context, TOP) for context in contexts]),
        batch=partial(timed, model.predict_output_batch, contexts, TOP),
    ).values()
    sizes = f"{len(model.wv):,}", f"{len(contexts):,}"
    row(title, *sizes, f"{loop:.2f} s", f"{batch:.2f} s", f"**{loop / batch:.1f}x**")


def main() -> None:
    arguments = parser(__doc__).parse_args()
    logging.disable(logging.WARNING)
    dated, rounds = _baskets(arguments.data), arguments.rounds

    def between(first: str, last: str) -> Lists:
        return [basket for day, basket in dated if first <= day <= last]

    known, later, friends = between(FIRST, LAST), [each for day, each in dated if day > LAST], _friends(arguments.data)
    print(cpu_name())
    row("ranked by", "baskets", "friends", head=True)
    recalls = _recalls(known, later, rounds), _recalls(*friends, rounds)
    for name in recalls[0]:
        row(name, *(f"{each[name]:.1f}" for each in recalls))

    model = old = Word2Vec(between(OLD, MONTH_BEFORE), epochs=10, **SETTINGS)
    for day in np.arange(np.datetime64(LAST), np.datetime64(MONTH_BEFORE), -3)[::-1]:
        model = updated(model, between(FIRST, str(day)))
    contexts, common = [each[1:] for each in later], [key for key in old.wv.index_to_key if key in model.wv][:1000]
    before, after = (_recall(each.predict_output_batch(contexts, TOP)[0], later) for each in (old, model))
    cosine = np.mean([model.wv.get_vector(key, True) @ old.wv.get_vector(key, True) for key in common])
    anew = partial(timed, Word2Vec, known, epochs=10, **SETTINGS)
    whole, update = alternate(rounds, anew=anew, update=partial(timed, updated, model, known)).values()
    print(f"\nA model that is a month old scores {before:.1f}, and {after:.1f} after a month of updates.")
    print(f"An update costs {update / whole:.2f} of a new model; the mean cosine is {cosine:.2f}")

    row("contexts", "keys", "in a batch", "gensim's loop", "`predict_output_batch`", "ratio", head=True)
    _speed("baskets", model, known, rounds)
    _speed("baskets", model, contexts, rounds)
    _speed("friends", Word2Vec(friends[0], **SETTINGS), friends[0], rounds)
    items = 20 * max(int(10_000 * arguments.scale), 5)
    sessions = np.vstack([np.arange(items).reshape(-1, 20), item_sessions(items, items // 4)]).astype(str)
    large = Word2Vec(sessions.tolist(), min_count=1, epochs=1, **SETTINGS)
    _speed("made-up sessions", large, sessions[-4000:, :5].tolist(), rounds)


if __name__ == "__main__":
    main()
