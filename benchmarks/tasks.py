"""The tasks of the accuracy suite. Each trains a model through `make` and gives its score, in points.

They are sized to end on the steep part of their learning curves, where slower learning shows as a lower score.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from gensim.models.doc2vec import TaggedDocument
from gensim.test.utils import datapath
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.multiclass import OneVsRestClassifier

from .common import plain_file, read, sentiment

#: `make("Word2Vec", corpus, **settings)` builds a model, in gensim or on the engine.
Make = Callable[..., Any]
GROUPS = 5


def random_walks(edges: Any, per_node: int, length: int = 40) -> Any:
    """Uniform walks over an undirected graph, as an array with one walk a row."""
    random = np.random.default_rng(1)
    arcs = np.vstack([edges, edges[:, ::-1]])
    arcs = arcs[arcs[:, 0].argsort(kind="stable")]
    bounds = arcs[:, 0].searchsorted(np.arange(arcs.max() + 2))
    walks = np.empty((per_node * (len(bounds) - 1), length), np.int64)
    walks[:, 0] = random.permuted(np.tile(np.arange(len(bounds) - 1), (per_node, 1)), axis=1).ravel()
    for step in range(1, length):
        here = walks[:, step - 1]
        walks[:, step] = arcs[random.integers(bounds[here], bounds[here + 1]), 1]
    return walks


def as_texts(ids: Any) -> list[list[str]]:
    names = np.array([str(number) for number in range(ids.max() + 1)], object)
    return names[ids].tolist()


def planted_edges(nodes: int, communities: int = 20) -> Any:
    """Five edges a node, of which 45% are drawn inside its community: its number modulo `communities`."""
    random, sources = np.random.default_rng(0), np.arange(nodes).repeat(5)
    anywhere = random.integers(nodes, size=len(sources))
    inside = anywhere - anywhere % communities + sources % communities
    return np.column_stack([sources, np.where(random.random(len(sources)) < 0.45, inside, anywhere)])


def _vectors(model: Any, numbers: Any) -> Any:
    return model.wv[[str(number) for number in numbers]]


def planted_graph(make: Make, data: Path | None, nodes: int = 10_000, walks: int = 5, **settings: Any) -> float:
    """DeepWalk, where every row is young and about equally used. A classifier tells the 20 communities."""
    texts = as_texts(random_walks(planted_edges(nodes), walks))
    model = make("Word2Vec", texts, **{"vector_size": 128, "min_count": 0, **settings})
    vectors, truth, half = _vectors(model, range(nodes)), np.arange(nodes) % 20, nodes // 2
    return 100 * RidgeClassifier().fit(vectors[:half], truth[:half]).score(vectors[half:], truth[half:])


def blogcatalog_table(data: Path, name: str) -> Any:
    return np.loadtxt(next(data.glob(f"blogcatalog.{name}*")), int)


def blogcatalog(make: Make, data: Path, walks: int = 4, **settings: Any) -> float:
    texts = as_texts(random_walks(blogcatalog_table(data, "edges"), walks))
    model = make("Word2Vec", texts, vector_size=128, window=10, min_count=0, **settings)
    return groups_score(_vectors(model, range(len(model.wv))), data)


def groups_score(vectors: Any, data: Path) -> float:
    """Micro-F1 of bloggers' groups, with half of them labelled and the number of each one's groups given."""
    members = blogcatalog_table(data, "groups")
    truth = np.zeros(members.max(axis=0) + 1, bool)
    truth[tuple(members.T)] = True
    order = np.random.default_rng(0).permutation(len(truth))
    vectors, truth, half = vectors[order], truth[order], len(order) // 2
    classifier = OneVsRestClassifier(LogisticRegression(solver="liblinear")).fit(vectors[:half], truth[:half])
    ranks = (-classifier.decision_function(vectors[half:])).argsort(axis=1).argsort(axis=1)
    return 100 * truth[half:][ranks < truth[half:].sum(axis=1, keepdims=True)].sum() / truth[half:].sum()


def sessions(random: Any, items: int, count: int, steepness: float = 0.0, loyalty: float = 0.5) -> tuple[Any, Any]:
    """Sessions of 20 items, and the group that each favours. An item's group is its number modulo `GROUPS`."""
    popularity = np.arange(1, items // GROUPS + 1) ** -float(steepness)
    ranks = random.choice(len(popularity), (count, 20), p=popularity / popularity.sum())
    favourite = random.integers(GROUPS, size=(count, 1))
    groups = np.where(random.random(ranks.shape) < loyalty, favourite, random.integers(GROUPS, size=ranks.shape))
    return GROUPS * ranks + groups, favourite[:, 0]


def _purity(vectors: Any, items: Any) -> float:
    """The share of each item's five nearest neighbours that are of its group."""
    vectors = vectors.copy()
    vectors -= vectors.mean(axis=0)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    neighbours = items[np.argsort(-vectors @ vectors.T)[:, 1:6]]
    return 100 * float(np.mean(neighbours % GROUPS == items[:, None] % GROUPS))


def _purity_of(model: Any, items: Any) -> float:
    return _purity(_vectors(model, items), items)


def shop(make: Make, data: Path | None, steepness: float, count: int, **settings: Any) -> float:
    """Shopping sessions over 1,000 items, whose popularity falls as `rank ** -steepness`."""
    ids, _ = sessions(np.random.default_rng(0), 1000, count, steepness)
    model = make("Word2Vec", as_texts(ids), vector_size=32, min_count=1, **settings)
    return _purity_of(model, np.unique(ids))


def ordered(make: Make, data: Path | None, count: int = 4000, **settings: Any) -> float:
    """Thirty shops of 50 items each, one shop after another."""
    random = np.random.default_rng(0)
    ids = np.vstack([first + sessions(random, 50, count)[0] for first in range(0, 1500, 50)])
    model = make("Word2Vec", as_texts(ids), vector_size=32, **settings)
    return float(np.mean([_purity_of(model, np.arange(first, first + 50)) for first in range(0, 1500, 50)]))


def further_training(make: Make, data: Path | None, epochs: int, **settings: Any) -> float:
    """Only 200 items train, and the vocabulary counts them as its rarest."""
    model = make("Word2Vec", None, vector_size=32, **settings)
    model.build_vocab_from_freq({str(item): 10**7 // (item + 1) for item in range(2000)})
    ids = 1800 + sessions(np.random.default_rng(0), 200, 30_000)[0]
    model.train(as_texts(ids), total_examples=len(ids), total_words=ids.size, epochs=epochs)
    return _purity_of(model, np.arange(1800, 2000))


def class_labels(make: Make, data: Path | None, **settings: Any) -> float:
    """Each session's tag is its group. Unseen sessions go to the tag that is nearest to their inferred vector."""
    ids, groups = sessions(np.random.default_rng(0), 5000, 32_000, steepness=0.7, loyalty=0.35)
    texts = as_texts(ids)
    documents = [TaggedDocument(words, [group]) for words, group in zip(texts[2000:], groups[2000:], strict=True)]
    model = make("Doc2Vec", documents, vector_size=32, min_count=1, **settings)
    inferred = np.array([model.infer_vector(words, epochs=20) for words in texts[:2000]])
    labels = model.dv.vectors - model.dv.vectors.mean(axis=0)
    return 100 * float(np.mean(((inferred - inferred.mean(axis=0)) @ labels.T).argmax(axis=1) == groups[:2000]))


@functools.lru_cache(1)
def _corpus(data: Path, name: str) -> list[Any]:
    with plain_file(data, name) as path:
        return read(path, documents=name == "imdb")


def reviews(make: Make, data: Path, **settings: Any) -> float:
    """The sentiment of film reviews, from their trained vectors."""
    return sentiment(make("Doc2Vec", _corpus(data, "imdb"), **settings).dv.vectors, data / "imdb.labels")


def analogies(make: Make, data: Path, kind: str = "Word2Vec", share: float = 1.0, **settings: Any) -> float:
    """Google's analogies among the 15,000 most frequent words, after training on that share of `mix`."""
    texts = _corpus(data, "mix")
    vectors = make(kind, texts[: int(share * len(texts))], **settings).wv
    return 100 * vectors.evaluate_word_analogies(datapath("questions-words.txt"), restrict_vocab=15000)[0]
