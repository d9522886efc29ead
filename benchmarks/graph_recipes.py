"""The scores of the recipes in docs/graphs.md on BlogCatalog, beside their baselines."""

from __future__ import annotations

import logging
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.metrics import roc_auc_score

from gensim_torchwild import Walks, Word2Vec

from .common import parser, row
from .tasks import blogcatalog_table

_WEIGHTS = 1, 10, 100


def _trained(edges: Any, weights: Any, workers: int) -> Any:
    walks = Walks(edges, weights=weights, length=40, per_node=20)
    return Word2Vec(walks, sg=1, vector_size=128, min_count=1, epochs=1, workers=workers)


def _links(edges: Any, workers: int) -> None:
    """A tenth of the edges are hidden, and are told from as many pairs drawn at random."""
    edges = (random := np.random.default_rng(0)).permutation(edges)
    hidden, known = np.split(edges, [len(edges) // 10])
    model, nodes = _trained(known, None, workers), np.unique(known)
    hidden = hidden[np.isin(hidden, nodes).all(axis=1)]
    pairs = np.vstack([hidden, random.choice(nodes, hidden.shape)])
    a, b = np.vectorize(model.wv.get_index)(pairs.T)
    prior, units = model.ns_exponent * np.log(model.wv.expandos["count"]), model.wv.get_normed_vectors()
    matrix = sparse.csr_matrix((np.ones(2 * len(known)), np.vstack([known, known[:, ::-1]]).T))
    scores = {
        "input row times output row, plus the prior": (model.wv.vectors[a] * model.syn1neg[b]).sum(axis=1) + prior[b],
        "the same, added up for both directions": sum(
            (model.wv.vectors[x] * model.syn1neg[y]).sum(axis=1) + prior[y] for x, y in ((a, b), (b, a))
        ),
        "cosine": (units[a] * units[b]).sum(axis=1),
        "the number of common neighbours": matrix[pairs[:, 0]].multiply(matrix[pairs[:, 1]]).sum(axis=1).A1,
    }
    row("links, by", "AUC", head=True)
    for name, found in scores.items():
        row(name, f"{roc_auc_score(np.arange(len(pairs)) < len(hidden), found):.2f}")


def _kinds(edges: Any, members: Any, workers: int) -> None:
    """Half of the bloggers have edges to their groups. How often is the best guess for another one of its groups?"""
    bloggers, members = edges.max() + 1, members + [0, edges.max() + 1]
    shown = np.random.default_rng(0).random(bloggers) < 0.5
    known, asked, true = members[shown[members[:, 0]]], np.flatnonzero(~shown), set(map(tuple, members.tolist()))
    guesses = {"the largest group": np.full(len(asked), np.bincount(known[:, 1]).argmax())}
    for weight in _WEIGHTS:
        model = _trained(np.vstack([edges, known]), np.repeat([1, weight], [len(edges), len(known)]), workers)
        best, _ = model.predict_output_batch(asked[:, None], 1, among=np.unique(known[:, 1]))
        guesses[f"memberships of weight {weight}"] = best[:, 0]
    row("groups, by", "right, in percent", head=True)
    for name, found in guesses.items():
        row(name, f"{100 * np.mean([pair in true for pair in zip(asked.tolist(), found.tolist(), strict=True)]):.1f}")


def main() -> None:
    arguments = parser(__doc__).parse_args()
    logging.disable(logging.WARNING)
    edges = blogcatalog_table(arguments.data, "edges")
    _links(edges, arguments.workers)
    _kinds(edges, blogcatalog_table(arguments.data, "groups"), arguments.workers)


if __name__ == "__main__":
    main()
