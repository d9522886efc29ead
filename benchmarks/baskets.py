"""Recommendations on real baskets: recall at 20 of one item left out of each later basket, and a month of updates."""

from __future__ import annotations

import logging
import lzma
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from gensim_torchwild import Word2Vec

from .common import alternate, cpu_name, parser, row, timed

TOP, SETTINGS = 20, {"sg": 1, "vector_size": 64, "workers": 1}
OLD, FIRST, MONTH_BEFORE, LAST = "2011-05-01", "2011-06-01", "2011-10-25", "2011-11-25"


def _baskets(data: Any) -> list[tuple[str, list[str]]]:
    """Each is shuffled, since an invoice lists its goods in an order of its own."""
    path, random = next(data.glob("retail.tsv*")), np.random.default_rng(0)
    with (lzma.open if path.suffix == ".xz" else open)(path, "rt") as lines:
        return [(line[:10], random.permutation(line[10:].split()).tolist()) for line in lines]


def updated(old: Any, baskets: list[list[str]]) -> Any:
    model = Word2Vec(alpha=0.01, **SETTINGS)
    model.build_vocab(baskets)
    model.warm_start(old)
    model.train(baskets, total_examples=len(baskets), epochs=2)
    return model


def _by_counts(baskets: list[list[str]], keys: list[str], contexts: list[list[str]]) -> dict[str, Any]:
    """Best-sellers; and the sum, over a context's items, of the share of their baskets that hold each other item."""
    index = {key: number for number, key in enumerate(keys)}

    def table(lists: list[list[str]]) -> Any:
        pairs = np.array([(n, index[key]) for n, each in enumerate(lists) for key in set(each) if key in index])
        return sparse.csr_matrix((np.ones(len(pairs)), pairs.T), (len(lists), len(keys)))

    bought, asked = table(baskets), table(contexts).toarray()
    together = (bought.T @ bought).toarray()
    scores = {"best-sellers": together.diagonal()[None], "co-occurrence counts": asked / together.diagonal() @ together}
    return {name: np.array(keys)[np.argsort(np.where(asked, np.inf, -each))[:, :TOP]] for name, each in scores.items()}


def main() -> None:
    arguments = parser(__doc__).parse_args()
    logging.disable(logging.WARNING)
    dated = _baskets(arguments.data)

    def between(first: str, last: str) -> list[list[str]]:
        return [basket for day, basket in dated if first <= day <= last]

    later, known = [basket for day, basket in dated if day > LAST], between(FIRST, LAST)
    contexts, wanted = [basket[1:] for basket in later], np.array([basket[:1] for basket in later])
    anew, old = (Word2Vec(baskets, epochs=10, **SETTINGS) for baskets in (known, between(OLD, MONTH_BEFORE)))
    model = old
    for day in np.arange(np.datetime64(LAST), np.datetime64(MONTH_BEFORE), -3)[::-1]:
        model = updated(model, between(FIRST, str(day)))
    usable = [[key for key in context if key in anew.wv] or anew.wv.index_to_key[:1] for context in contexts]
    answers = _by_counts(known, anew.wv.index_to_key, contexts) | {
        "a model trained anew, by cosine": anew.wv.most_similar_batch(usable, TOP)[0],
        "the same, by `predict_output_batch`": anew.predict_output_batch(contexts, TOP)[0],
        "the same, with `prior=0`": anew.predict_output_batch(contexts, TOP, prior=0)[0],
        "a model that is a month old": old.predict_output_batch(contexts, TOP)[0],
        "that model after a month of warm starts": model.predict_output_batch(contexts, TOP)[0],
    }
    print(cpu_name())
    row("ranked by", f"recall at {TOP}", head=True)
    for name, found in answers.items():
        row(name, f"{100 * (found == wanted).any(axis=1).mean():.1f}")
    common, plain = [key for key in old.wv.index_to_key if key in model.wv][:1000], anew.to_gensim()
    seconds = alternate(
        arguments.rounds,
        anew=partial(timed, Word2Vec, known, epochs=10, **SETTINGS),
        update=partial(timed, updated, model, known),
        loop=partial(timed, lambda: [plain.predict_output_word(context, TOP) for context in contexts * 5]),
        batch=partial(timed, anew.predict_output_batch, contexts * 5, TOP),
    )
    cosine = np.mean([model.wv.get_vector(key, True) @ old.wv.get_vector(key, True) for key in common])
    print(f"\nThe updated model has {len(model.wv.key_to_index.keys() & anew.wv.key_to_index)} of {len(anew.wv)} items")
    print(f"An update costs {seconds['update'] / seconds['anew']:.2f} of a new model; the mean cosine is {cosine:.2f}")
    print(f"predict_output_batch is {seconds['loop'] / seconds['batch']:.1f} times as fast as gensim's loop")


if __name__ == "__main__":
    main()
