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
        """Return a model's tree. A key that was added since it was built has an empty path."""

        def paths(name: str) -> list[Array]:
            return [np.ravel(each) if np.ndim(each) else np.ravel(each)[:0] for each in vectors.expandos[name]]

        return cls(paths("point"), paths("code"))

    def give_to(self, vectors: Vectors) -> None:
        for name, paths in (("point", self.points), ("code", self.codes)):
            vectors.expandos[name] = np.fromiter(paths, object, len(paths))

    def signs(self, nodes: int, halving: bool = False) -> sparse.csr_matrix:
        """Return a matrix of words by nodes, with 1 or -1 for the label of each node on a word's path.

        With `halving`, an entry is halved for each node that follows it on the path.
        """
        bounds = bounds_of(list(map(len, self.points)))
        values = 1 - 2 * np.concatenate(self.codes).astype(np.float32)
        if halving:
            values = np.ldexp(values, np.arange(bounds[-1]) + 1 - bounds[1:].repeat(np.diff(bounds)))
        return sparse.csr_matrix(
            (values, np.concatenate(self.points).astype(np.int64), bounds), (len(bounds) - 1, nodes)
        )


def facebooks_tree(counts: list[int]) -> Tree:
    """Build fastText's tree, which takes the last word first and on a tie prefers a node. A second child is 1."""
    words = len(counts)
    weights = list(counts)
    children = []
    leaf = words - 1
    node = words
    for _ in range(words - 1):
        pair = []
        for _ in range(2):
            if leaf >= 0 and (node == len(weights) or weights[leaf] < weights[node]):
                pair.append(leaf)
                leaf -= 1
            else:
                pair.append(node)
                node += 1
        children.append(pair)
        weights.append(weights[pair[0]] + weights[pair[1]])
    points = [np.zeros(0, np.uint32)] * len(weights)
    codes = [np.zeros(0, np.uint8)] * len(weights)
    for parent in reversed(range(words - 1)):
        path = np.append(points[words + parent], np.uint32(parent))
        for label, child in enumerate(children[parent]):
            points[child] = path
            codes[child] = np.append(codes[words + parent], np.uint8(1 - label))
    return Tree(points[:words], codes[:words])


def word_rows(tree: Tree, nodes: Array) -> Array:
    """Return for each word the row whose product with a hidden vector is its log-probability, to first order."""
    rows: Array = tree.signs(len(nodes)) @ np.asarray(nodes, np.float32) / np.float32(2)
    return rows


def node_rows(tree: Tree, words: Array) -> Array:
    """Invert `word_rows`: a node's row is the mean of the words' rows on one side of it, less that on the other.

    So a node that divides the same words in the same way as one of another tree gets exactly that node's row.
    """
    rows: Array = np.ascontiguousarray(tree.signs(len(words), halving=True).T @ words, np.float32)
    return rows
