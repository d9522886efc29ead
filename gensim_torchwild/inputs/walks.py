"""`Walks`: a graph as a corpus."""

from __future__ import annotations

import itertools
import numbers
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any

import numpy as np
from scipy import sparse

from ..corpus.integers import IntegerCounter
from ..corpus.job import Texts
from ..corpus.recording import new_numbering
from ..corpus.walks import Graph, Walked, WalkedTexts, Walker, sum_weights
from ..system.arrays import Array
from .recognise import Use, kind_for, streamed
from .values import in_place, is_a, is_arrow, is_table, plain, plain_column, plain_list

_FORMS = "pass pairs of nodes, a mapping of pairs, a table of two columns, a sparse matrix or a networkx graph"
_AT_ONCE = 1 << 16
#: Beyond these, a factor times a sum of weights could overflow.
_LEAST_FACTOR = 1e-100
_MOST_FACTOR = 1e100


class Walks:
    """node2vec's random walks on a graph, as a corpus. They are made as they are read, and are the same in every pass.

    Args:
        graph: Pairs of nodes, a mapping of pairs to weights, a table of two columns, a sparse matrix or a networkx
            graph.
        weights: A number for each edge, or the name of the column or the attribute that holds those.
        directed: Whether an edge leads only from its first node to its second.
        length: The most nodes in a walk.
        per_node: The number of walks that start at each node.
        p: A larger one makes a walk less likely to go straight back.
        q: A larger one keeps a walk nearer to where it has been. With `p = q = 1` the walks are DeepWalk's.
        seed: The seed of the walks.

    >>> walks = Walks([("a", "b"), ("b", "c")], directed=True, per_node=1)
    >>> sorted(walks)
    [['a', 'b', 'c'], ['b', 'c'], ['c']]
    """

    __module__ = "gensim_torchwild"

    def __init__(
        self,
        graph: Any,
        *,
        weights: Any = None,
        directed: bool = False,
        length: int = 80,
        per_node: int = 10,
        p: float = 1.0,
        q: float = 1.0,
        seed: int = 1,
    ) -> None:
        for name, value, least in (("length", length, 1), ("per_node", per_node, 1), ("seed", seed, 0)):
            if not (isinstance(value, numbers.Integral) and least <= value < 2**63):
                raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}")
        for name, factor in (("p", p), ("q", q)):
            if not (isinstance(factor, numbers.Real) and _LEAST_FACTOR <= factor <= _MOST_FACTOR):
                raise ValueError(f"{name} must be a positive number, from 1e-100 to 1e100, not {factor!r}")
        nodes, matrix = _adjacency(graph, weights, directed)
        if not nodes:
            raise ValueError(f"the graph has no nodes; {_FORMS}")
        order = np.random.default_rng(seed).permutation(len(nodes)).astype(np.int32)
        walker = Walker(_graph(matrix), order, int(length), float(p), float(q), int(seed))
        self._texts = WalkedTexts(walker, nodes, len(nodes) * int(per_node))

    def __len__(self) -> int:
        return len(self._texts)

    def __iter__(self) -> Iterator[list[Any]]:
        return iter(self._texts)

    def __repr__(self) -> str:
        return f"<{len(self):,} walks on {len(self._texts.nodes):,} nodes>"


@kind_for.register
def _(walks: Walks, use: Use) -> Texts:
    return Walked(walks._texts) if type(walks) is Walks and not use.tagged else streamed(walks, use)


def _column(given: Any, what: str) -> Array:
    """Return a column as an array of numbers if it is made of those, and otherwise as one of plain objects."""
    found = in_place(given)
    if is_arrow(found) and not found.null_count and re.fullmatch(r"u?int\d+|double", str(found.type)):
        found = np.asarray(found)
    numeric = type(found) in (np.ndarray, np.memmap) and found.dtype.kind in "iuf"
    return found if numeric else np.fromiter(plain_column(found, what), object)


def _from_table(table: Any, weights: Any) -> tuple[Array, Any]:
    names = list(table.column_names if hasattr(table, "column_names") else table.columns)
    if isinstance(weights, str):
        if weights not in names:
            raise ValueError(f"weights={weights!r} is no column of the table, which has {names}")
        names = [name for name in names if name != weights]
        weights = table[weights]
    columns = [_column(table[name], "a column of nodes") for name in names]
    if len({column.dtype for column in columns}) > 1:  # NumPy might make floats of integers
        columns = [column.astype(object) for column in columns]
    return np.column_stack(columns), weights


def _from_pairs(pairs: Any) -> Array | None:
    """Return a collection of edges as an array with two columns, or None if some edge is not a pair."""
    rows = plain_list(pairs, "the graph")
    if not set(map(type, rows)) <= {tuple, list}:
        for number, row in enumerate(rows):
            if isinstance(row, (Mapping, str, bytes)) or not isinstance(row, Collection):
                raise ValueError(f"edge {number} (counting from 0) is {row!r:.60}, and not two nodes; {_FORMS}")
    flat = plain(list(itertools.chain.from_iterable(rows)))
    return np.fromiter(flat, object).reshape(-1, 2) if set(map(len, rows)) <= {2} else None


def _edges(graph: Any, weights: Any) -> tuple[Array, Any]:
    """Return an array with the two nodes of each edge as a row, and the weights."""
    if is_table(graph):
        graph, weights = _from_table(graph, weights)
    elif isinstance(graph, Mapping):
        if weights is not None:
            raise ValueError("a mapping's values are its weights; leave weights out, or pass list(mapping)")
        weights = list(graph.values())
        graph = list(graph)
    graph = in_place(graph)
    holds_pairs = isinstance(graph, np.ndarray) and graph.dtype == object and graph.ndim == 1
    if holds_pairs or not isinstance(graph, (np.ndarray, str, bytes)):
        graph = _from_pairs(graph)
    if np.ndim(graph) != 2 or graph.shape[1] != 2:
        raise ValueError(f"each edge must be two nodes; {_FORMS}, and any weights as weights=")
    if np.ma.is_masked(graph):
        return np.ma.filled(graph.astype(object), np.nan), weights
    return np.asarray(graph), weights


def _numbered(ends: Array) -> tuple[list[Any], Array]:
    """Return the nodes in the order of their first appearance, and the ends of the edges as numbers of nodes."""
    if ends.dtype.kind in "iu":
        counter = IntegerCounter()
        flat = ends.reshape(-1)
        codes = [counter.add(flat[at : at + _AT_ONCE].astype(np.int64)) for at in range(0, flat.size + 1, _AT_ONCE)]
        return counter.tokens.astype(ends.dtype).tolist(), np.concatenate(codes).reshape(-1, 2)
    numbering = new_numbering([])
    flat = plain(ends.ravel())
    if not set(map(type, flat)) <= {int, str}:
        for at, node in enumerate(flat):
            if node is None or isinstance(node, (float, list, dict, set)):
                raise ValueError(
                    f"edge {at // 2} (counting from 0) has the node {node!r:.60}; "
                    "drop edges with a missing node, and give nodes as strings or integers"
                )
    found = np.fromiter(map(numbering.__getitem__, flat), np.int32, ends.size).reshape(-1, 2)
    return list(numbering), found


def _checked(weights: Any, count: int, name: Callable[[int], Any] = "{} (counting from 0)".format) -> Array:
    """Return the weights of that many edges as floats. `name` turns an edge's number into its name in an error."""
    try:
        found = np.ones(count) if weights is None else _column(weights, "weights").astype(np.float64)
    except (TypeError, ValueError):
        raise TypeError(f"weights must be a number for each edge, not {weights!r:.60}") from None
    if found.shape != (count,):
        raise ValueError(f"there are {count} edges, and weights of shape {found.shape}; give each edge one weight")
    if not (good := (found >= 0) & (found < np.inf)).all():
        edge = int(good.argmin())
        raise ValueError(f"weights must be finite and not negative, but edge {name(edge)} has {found[edge]}")
    return found


def _refuse_two_spellings(nodes: list[Any], ends: Array) -> None:
    """A reader of CSV files makes one column integers, and the other strings if a single node there is no number."""
    if {int, str} <= set(map(type, nodes)):
        kinds = [{type(nodes[end]) for end in np.unique(column).tolist()} for column in ends.T]
        both = {str(node) for node in nodes if type(node) is int}.intersection(nodes)
        if both and kinds in ([{int}, {str}], [{str}, {int}]):
            raise ValueError(
                f"one column has the node {min(both)} and the other {min(both)!r}, which may be one node or two; "
                "read both columns as strings, or give the two kinds of node a prefix each"
            )


def _adjacency(graph: Any, weights: Any, directed: bool) -> tuple[list[Any], Any]:
    """Return the nodes, and a sparse matrix of the weights of the arcs."""
    if sparse.issparse(graph):
        if graph.shape[0] != graph.shape[-1] or graph.ndim != 2 or weights is not None:
            raise ValueError(f"a matrix must be square, and its entries are the weights; this one is {graph.shape}")
        matrix = sparse.coo_matrix(graph)
        _checked(matrix.data, matrix.nnz, lambda k: f"({matrix.row[k]}, {matrix.col[k]})")
        matrix = matrix.astype(np.float64).tocsr()
        return list(range(graph.shape[0])), matrix if directed else matrix.maximum(matrix.T)
    if is_a(graph, "networkx.Graph"):
        nodes = list(graph)
        directed = directed or graph.is_directed()
        if directed and not graph.is_directed():
            raise ValueError("directed=True needs a networkx DiGraph; this graph's edges have no direction")
        numbering = new_numbering(nodes)
        edges = list(graph.edges(data=weights if isinstance(weights, str) else "weight"))
        ends = np.array([(numbering[first], numbering[second]) for first, second, _ in edges], np.int32).reshape(-1, 2)
        if weights is None or isinstance(weights, str):
            weights = [1 if weight is None and weights is None else weight for *_, weight in edges]
        weights = _checked(weights, len(ends), lambda k: edges[k][:2])
    else:
        pairs, weights = _edges(graph, weights)
        nodes, ends = _numbered(pairs)
        _refuse_two_spellings(nodes, ends)
        weights = _checked(weights, len(ends))
    matrix = sparse.csr_matrix((weights, ends.T), (len(nodes), len(nodes)))
    return nodes, matrix if directed else matrix + matrix.T - sparse.diags(matrix.diagonal())


def _graph(matrix: Any) -> Graph:
    matrix = sparse.csr_matrix(matrix, copy=True)
    matrix.eliminate_zeros()
    matrix.sum_duplicates()
    bounds = matrix.indptr.astype(np.int64)
    weights = matrix.data
    if not np.isfinite(weights).all():
        raise ValueError("the weights of a repeated edge add up to infinity; scale the weights down")
    sums = np.zeros(0)
    if (weights != weights[:1]).any():
        sums = np.array(weights, np.float64)
        sum_weights(bounds, sums)
    return Graph(bounds, np.asarray(matrix.indices, np.int32), sums)
