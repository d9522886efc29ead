"""Huffman trees: fastText's, which is not gensim's, and carrying what one tree has learnt over to another."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..bridge.protocols import Vectors
from ..system.arrays import Array, bounds_of


class Tree(NamedTuple):
    """For each word, the nodes on its path from the root, and gensim's code at each: 0 where the label is 1."""

    points: list[Array]
    codes: list[Array]

    @classmethod
    def of(cls, vectors: Vectors) -> Tree:
        """A key that was added since the tree was built has an empty path."""
        points, codes = ([np.ravel(each)[: np.size(each) * np.ndim(each)] for each in vectors.expandos[name]]
                         for name in ("point", "code"))  # fmt: skip
        return cls(points, codes)

    def give_to(self, vectors: Vectors) -> None:
        for name, paths in (("point", self.points), ("code", self.codes)):
            vectors.expandos[name] = np.fromiter(paths, object, len(paths))

    def turns(self, nodes: int, halving: bool = False) -> sparse.csr_matrix:
        """Words by nodes: 1 or -1 for the label, and with `halving` half of that for each later turn of the path."""
        bounds = bounds_of(list(map(len, self.points)))
        values = 1 - 2 * np.concatenate(self.codes).astype(np.float32)
        if halving:
            values = np.ldexp(values, np.arange(bounds[-1]) + 1 - bounds[1:].repeat(np.diff(bounds)))
        return sparse.csr_matrix(
            (values, np.concatenate(self.points).astype(np.int64), bounds), (len(bounds) - 1, nodes)
        )


def facebooks_tree(counts: list[int]) -> Tree:
    """fastText takes words from the last to the first, and on a tie prefers a node. The second child has label 1."""
    words, weights, children = len(counts), list(counts), []
    leaf, node = words - 1, words
    for _ in range(words - 1):
        pair = []
        for _ in range(2):
            takes_leaf = leaf >= 0 and (node == len(weights) or weights[leaf] < weights[node])
            pair.append(leaf if takes_leaf else node)
            leaf, node = leaf - takes_leaf, node + (not takes_leaf)
        children.append(pair)
        weights.append(weights[pair[0]] + weights[pair[1]])
    points, codes = [np.zeros(0, np.uint32)] * len(weights), [np.zeros(0, np.uint8)] * len(weights)
    for parent in reversed(range(words - 1)):
        path = np.append(points[words + parent], np.uint32(parent))
        for label, child in enumerate(children[parent]):
            points[child], codes[child] = path, np.append(codes[words + parent], np.uint8(1 - label))
    return Tree(points[:words], codes[:words])


def word_rows(tree: Tree, nodes: Array) -> Array:
    """For each word, the row whose product with a hidden vector is the word's log-probability, to first order."""
    rows: Array = tree.turns(len(nodes)) @ np.asarray(nodes, np.float32) / np.float32(2)
    return rows


def node_rows(tree: Tree, words: Array) -> Array:
    """The inverse of `word_rows`: a node's row is the mean of the words' on one side, less that on the other.

    So a node that divides the same words in the same way as one of another tree gets exactly that node's row.
    """
    rows: Array = np.ascontiguousarray(tree.turns(len(words), halving=True).T @ words, np.float32)
    return rows
