"""Data for the client scripts. None of them knows of gensim_torchwild; each prints a score from 0 to 1."""

import numpy as np
from gensim.test.utils import datapath


def passages(articles=12, length=60):
    """The longest Wikipedia articles that ship with gensim, cut up, and the article of each passage."""
    with open(datapath("head500.noblanks.cor"), encoding="utf-8") as lines:
        longest = sorted((line.split() for line in lines), key=len)[-articles:]
    cut = [
        (words[at : at + length], n) for n, words in enumerate(longest) for at in range(0, len(words) - length, length)
    ]
    order = np.random.default_rng(0).permutation(len(cut))
    return [cut[k][0] for k in order], np.array([cut[k][1] for k in order])


def neighbours_agree(vectors, labels):
    """How often an item's nearest neighbour has its label."""
    vectors = np.array(vectors) - np.mean(vectors, axis=0)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    likeness = vectors @ vectors.T
    np.fill_diagonal(likeness, -2)
    return np.mean(labels[likeness.argmax(axis=1)] == labels)
