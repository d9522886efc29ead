"""`Walks`: the paper's probabilities, every form of graph, and a corpus like any other."""

import collections
import pickle

import gensim
import networkx
import numpy as np
import pandas
import polars
import pyarrow
import pytest
from helpers import ALWAYS, Hook, assert_same, make
from scipy import sparse, stats

from gensim_torchwild import Corpus, Walks

#: A hub, triangles, a self-loop and a repeated edge.
EDGES = [*((0, n) for n in range(1, 9)), (1, 2), (2, 3), (3, 1), (4, 4), (4, 5), (1, 2), (5, 0), (8, 7)]
WEIGHTS = np.arange(len(EDGES)) % 4 * 3 + 0.5


@pytest.mark.parametrize(("p", "q"), [(1, 1), (0.25, 4), (4, 0.25), (0.01, 0.02), (30, 300), (300, 30), (1e9, 1e-9)])
@pytest.mark.parametrize(("weighted", "directed"), [(False, False), (True, False), (True, True)])
def test_transitions_follow_the_papers_formula(p, q, weighted, directed):
    arcs = np.zeros((9, 9))
    for (first, second), weight in zip(EDGES, WEIGHTS if weighted else np.ones(len(EDGES)), strict=True):
        arcs[first, second] += weight
        arcs[second, first] += weight * (not directed and first != second)
    walks = Walks(EDGES, weights=WEIGHTS if weighted else None, directed=directed, length=5, per_node=6000, p=p, q=q)
    seen = collections.defaultdict(lambda: np.zeros(9))
    for walk in walks:
        assert len(walk) == 5 or not arcs[walk[-1]].any()
        for previous, here, node in zip([None, *walk], walk, walk[1:], strict=False):
            seen[previous, here][node] += 1
    excess = freedom = 0
    for (previous, here), found in seen.items():
        factors = (
            1 if previous is None else np.where(np.arange(9) == previous, 1 / p, np.where(arcs[previous], 1, 1 / q))
        )
        expected = arcs[here] * factors / (arcs[here] * factors).sum() * found.sum()
        assert not found[expected < 1e-3].any()
        excess += ((found - expected)[expected > 3] ** 2 / expected[expected > 3]).sum()
        freedom += max((expected > 3).sum() - 1, 0)
    assert stats.chi2.sf(excess, freedom) > 1e-4


def arcs_of(walks):
    return {pair for walk in walks for pair in zip(walk, walk[1:], strict=False)}


def test_every_form_of_graph():
    expected, (first, second) = list(Walks(EDGES, weights=WEIGHTS, length=9)), np.array(EDGES).T
    table = {"from": first, "to": second.astype(np.uint8)}
    multigraph = networkx.MultiGraph([(*edge, {"weight": w}) for edge, w in zip(EDGES, WEIGHTS, strict=True)])
    for form in (np.array(EDGES), iter(EDGES), pandas.DataFrame(table), pyarrow.table(table)):
        assert list(Walks(form, weights=pandas.Series(WEIGHTS), length=9)) == expected
    assert (
        list(Walks(multigraph, length=9))
        == expected
        == list(Walks(networkx.to_scipy_sparse_array(multigraph), length=9))
    )
    assert list(Walks(EDGES, weights=WEIGHTS, length=9, seed=2)) != expected


def test_weights_in_a_mapping_or_a_column():
    edges, weights = [("a", "b"), ("a", "c")], [99, 1]
    table, expected = {"from": ["a", "a"], "calls": weights, "to": ["b", "c"]}, list(Walks(edges, weights=weights))
    assert list(Walks(collections.Counter(dict(zip(edges, weights, strict=True))))) == expected != list(Walks(edges))
    for kind in (pandas.DataFrame, pyarrow.table, polars.DataFrame):
        assert list(Walks(kind(table), weights="calls")) == expected


def test_every_node_starts_a_walk_where_the_default_integer_has_32_bits(monkeypatch):
    walker, arange = Walks(np.arange(200_000).reshape(-1, 2))._texts.walker, np.arange
    monkeypatch.setattr(np, "arange", lambda *limits, dtype=np.int32: arange(*limits, dtype=dtype))
    monkeypatch.setattr(np, "take", lambda items, places: np.array(items, np.int32)[places])
    assert len(np.unique(walker._starts(200_000, 400_000))) == 200_000


def test_nodes_keep_their_values():
    huge = np.array([[2**64 - 1, 5]], np.uint64)
    assert arcs_of(Walks(huge, directed=True)) == {(2**64 - 1, 5)}
    assert arcs_of(Walks([("a", -7), (-7, "7")], directed=True)) == {("a", -7), (-7, "7")}
    assert {type(node) for walk in Walks(np.array([["a", "b"]])) for node in walk} == {str}


def test_dead_ends_lone_nodes_and_zero_weights():
    matrix = sparse.csr_matrix(([1.0, 0.0], ([0, 1], [1, 2])), (4, 4))
    assert sorted(Walks(matrix, directed=True, per_node=1)) == [[0, 1], [1], [2], [3]]
    assert sorted(Walks(matrix, per_node=1, length=3)) == [[0, 1, 0], [1, 0, 1], [2], [3]]
    assert sorted(Walks(networkx.DiGraph({"a": ["b"], "c": []}), per_node=1)) == [["a", "b"], ["b"], ["c"]]
    starts = [walk[0] for walk in Walks(EDGES, per_node=7)]
    assert all(sorted(starts[at : at + 9]) == list(range(9)) for at in range(0, 63, 9))


@pytest.mark.parametrize(
    ("graph", "options", "message"),
    [
        *((EDGES, {name: value}, f"^{name} must") for name in "pq" for value in (0, -1, np.nan, np.inf, "1")),
        *((EDGES, {name: 0}, f"^{name} must") for name in ("length", "per_node")),
        *(([(1, 2), (2, 3)], {"weights": [1, value]}, "edge 1 ") for value in (-1, np.nan, np.inf, None)),
        (EDGES, {"weights": [1]}, "one weight"),
        ([(1, 2, 0.5)], {}, "weights="),
        (["ab", "bc"], {}, "two nodes"),
        ([{"source": 1, "target": 2}], {}, "edge 0 .* two nodes"),
        ([(1, "2"), (2, "3"), (3, "x")], {}, "one node or two"),
        ({(1, 2): 1}, {"weights": [1]}, "are its weights"),
        (pandas.DataFrame({"a": [1], "b": [2]}), {"weights": "w"}, "no column"),
        ([(1, 2), (1, 2), (1, 2), (3, None)], {}, "edge 3 "),
        (sparse.csr_matrix([[0, 1, 0], [0, 0, -1], [0, 0, 0]]), {}, r"edge \(1, 2\)"),
        (networkx.Graph([("a", "b", {"weight": -1})]), {}, "edge .'a', 'b'"),
        ("edges.txt", {}, "two nodes"),
        ([], {}, "no nodes"),
        (pandas.DataFrame({"a": [1, 2], "b": [2, None]}), {}, "missing node"),
        (sparse.eye(2, 3), {}, "square"),
    ],
)
def test_bad_input_is_named(graph, options, message):
    with pytest.raises(ValueError, match=message):
        Walks(graph, **options)


@pytest.mark.parametrize("options", [{"per_node": 900}, {"per_node": 1, "length": 25_000}, {"directed": True}], ids=len)
def test_the_model_is_that_of_its_lists(options):
    walks = Walks([(f"n{a}", f"n{b}") for a, b in EDGES], p=0.5, q=2, **{"length": 12, **options})
    lists = list(walks)
    assert len(walks) == len(lists) and lists == list(pickle.loads(pickle.dumps(walks))) == list(Corpus(walks))
    expected = make("skipgram", lists, sample=0.01)
    for more in ({}, {"backend": ALWAYS}, {"callbacks": [Hook()]}):
        model = make("skipgram", walks, sample=0.01, **more)
        assert_same(model, expected)
        assert model.wv.index_to_key == expected.wv.index_to_key
    assert make("skipgram", walks, library=gensim.models).corpus_total_words == expected.corpus_total_words


@pytest.mark.timeout(60)
@pytest.mark.parametrize(("p", "q"), [(1, 1e30), (1e-30, 1), (1e30, 1e-30), (1e30, 1e30)])
def test_a_hub_and_extreme_factors_do_not_hang(p, q):
    star = np.column_stack([np.zeros(300_000, int), np.arange(1, 300_001)])
    assert Walks(star, per_node=1, length=10, p=p, q=q)._texts.counted.word_bounds[-1] == 3_000_010
