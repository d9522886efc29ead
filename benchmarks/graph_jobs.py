"""One program's side of `benchmarks.graphs`. It imports nothing but that program and NumPy."""

from __future__ import annotations

import json
import os
import sys
import time
from typing import Any

import numpy as np

#: The nodes, and their vectors.
Found = tuple[Any, Any]


def _torchwild(job: Any) -> Found:
    from gensim_torchwild import Walks, Word2Vec

    walks = Walks(np.loadtxt(job["edges"], np.int32), **{name: job[name] for name in ("p", "q", "length", "per_node")})
    if "walks_only" in job:
        Word2Vec().build_vocab(Walks([(0, 1)]))  # loads the code
        started = time.perf_counter()
        Word2Vec().scan_vocab(walks)
        print(json.dumps({"seconds": time.perf_counter() - started}))
        sys.exit()
    shape = {"vector_size": job["size"], "window": job["window"]}
    vectors = Word2Vec(walks, sg=1, min_count=1, epochs=1, workers=job["workers"], **shape).wv
    return vectors.index_to_key, vectors.vectors


def _pecanpy(job: Any) -> Found:
    from pecanpy.pecanpy import SparseOTF

    graph = SparseOTF(p=job["p"], q=job["q"], workers=job["workers"])
    graph.read_edg(job["edges"], weighted=False, directed=False)
    return graph.nodes, graph.embed(job["size"], job["per_node"], job["length"] - 1, job["window"])


def _fastnode2vec(job: Any) -> Found:
    from fastnode2vec import Graph, Node2Vec

    with open(job["edges"]) as lines:
        graph = Graph(list(map(str.split, lines)), directed=False, weighted=False, verbose=False)
    model = Node2Vec(graph, job["size"], job["length"], job["window"], job["p"], job["q"], job["workers"])
    model.train(job["per_node"], verbose=False)
    return model.wv.index_to_key, model.wv.vectors


def _ensmallen(job: Any) -> Found:
    os.environ["RAYON_NUM_THREADS"] = str(job["workers"])
    from ensmallen import Graph, models

    graph = Graph.from_csv(
        edge_path=job["edges"],
        edge_list_header=False,
        directed=False,
        sources_column_number=0,
        destinations_column_number=1,
        edge_list_separator="\t",
        verbose=False,
    )
    model = models.SkipGram(
        embedding_size=job["size"],
        window_size=job["window"],
        number_of_negative_samples=5,
        walk_length=job["length"],
        return_weight=1 / job["p"],
        explore_weight=1 / job["q"],
        iterations=job["per_node"],
        epochs=1,
        verbose=False,
    )
    return graph.get_node_names(), model.fit_transform(graph)[0]


def _pycleora(job: Any) -> Found:
    from pycleora import SparseMatrix, embed

    with open(job["edges"]) as lines:
        graph = SparseMatrix.from_iterator((" ".join(line.split()) for line in lines), "complex::reflexive::node")
    return graph.entity_ids, embed(graph, feature_dim=job["size"])


if __name__ == "__main__":
    spec = json.loads(sys.argv[1])
    nodes, table = globals()[f"_{spec['program'].lower()}"](spec)
    np.save(spec["out"], table[np.argsort(list(map(int, nodes)))])
    print("{}")
