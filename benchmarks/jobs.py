"""Whole jobs, and the stages around training, for `benchmarks.calls`. Each gives its `clocks`.

`library` is `gensim.models` or this package. gensim's side is written as its own documentation would have it.
"""

from __future__ import annotations

import tempfile
from pathlib import Path
from typing import Any

import gensim
import numpy as np
import psutil

from .common import clocked, clocks, read
from .corpora import item_sessions


def _is_ours(library: Any) -> bool:
    return library is not gensim.models


def _neighbours(vectors: Any, queries: Any, topn: int) -> Any:
    if hasattr(vectors, "most_similar_batch"):
        return vectors.most_similar_batch(queries, topn)
    return [vectors.most_similar([query], topn=topn) for query in queries]


def phrases_to_neighbours(library: Any, spec: dict[str, Any]) -> Any:
    texts, started = read(spec["imdb"], False), clocks()
    wv = library.Word2Vec(library.Phrases(texts).freeze()[texts], workers=spec["workers"]).wv
    _neighbours(wv, wv.index_to_key[:5000], 10)
    return clocks() - started


def sessions_to_neighbours(library: Any, spec: dict[str, Any]) -> Any:
    """gensim's time includes turning the ids into the strings that it needs."""
    sessions = item_sessions(int(50_000 * spec["scale"]), int(200_000 * spec["scale"]))[:, :12]
    started = clocks()
    texts = sessions if _is_ours(library) else [list(map(str, session)) for session in sessions.tolist()]
    wv = library.Word2Vec(texts, sg=1, vector_size=64, min_count=1, workers=spec["workers"]).wv
    _neighbours(wv, wv.index_to_key, 20)
    return clocks() - started


def documents_to_neighbours(library: Any, spec: dict[str, Any]) -> Any:
    documents = read(spec["imdb"], True)
    known, new = documents[: len(documents) * 4 // 5], [each.words for each in documents[len(documents) * 4 // 5 :]]
    started = clocks()
    model = library.Doc2Vec(known, dm=0, epochs=10, workers=spec["workers"])
    _neighbours(model.dv, model.infer_vectors(new) if _is_ours(library) else list(map(model.infer_vector, new)), 10)
    return clocks() - started


def large_file(library: Any, spec: dict[str, Any]) -> Any:
    """Two epochs of ten times `mix`. Starting the worker processes is part of it."""
    seconds = clocked(library.Word2Vec, corpus_file=spec["tenfold"], epochs=2, workers=spec["workers"])
    if _is_ours(library) and spec["scale"] == 1 and len(psutil.Process().children()) < spec["workers"]:
        raise SystemExit("this job did not run on worker processes")
    return seconds


def phrases(library: Any, spec: dict[str, Any]) -> Any:
    texts = read(spec["imdb"], False)
    return clocked(lambda: list(library.Phrases(texts).freeze()[texts]))


def mean_vectors(library: Any, spec: dict[str, Any], kind: str, **settings: Any) -> Any:
    """The model has seen a tenth of the reviews, so the others have unknown words too."""
    texts = read(spec["imdb"], False)
    wv = getattr(library, kind)(texts[: len(texts) // 10], epochs=1, **settings).wv
    if _is_ours(library):
        return clocked(wv.get_mean_vectors, texts, pre_normalize=False)
    return clocked(lambda: np.array([np.mean([wv[word] for word in text if word in wv], axis=0) for text in texts]))


def _vectors(library: Any, count: float) -> Any:
    vectors, table = library.KeyedVectors(100), np.random.default_rng(0).standard_normal((int(count), 100), np.float32)
    vectors.add_vectors([f"w{n}" for n in range(len(table))], table / 3)
    return vectors


def neighbours(library: Any, spec: dict[str, Any]) -> Any:
    vectors = _vectors(library, 200_000 * spec["scale"])
    return clocked(_neighbours, vectors, vectors.index_to_key[:5000], 10)


def write_text(library: Any, spec: dict[str, Any]) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        return clocked(_vectors(library, 100_000 * spec["scale"]).save_word2vec_format, f"{folder}/vectors")


def read_text(library: Any, spec: dict[str, Any]) -> Any:
    return clocked(library.KeyedVectors.load_word2vec_format, spec["text vectors"])


def facebook_vectors(library: Any, spec: dict[str, Any], **more: Any) -> Any:
    if _is_ours(library):
        return clocked(library.load_facebook_vectors, spec["facebook"], **more)
    return clocked(gensim.models.fasttext.load_facebook_vectors, spec["facebook"])


def write_files(ours: Any, spec: dict[str, Any], calls: list[str]) -> None:
    if "job_large" in calls:
        Path(spec["tenfold"]).write_bytes(Path(spec["mix"]).read_bytes() * 10)
    if "read_text" in calls:
        _vectors(ours, 100_000 * spec["scale"]).save_word2vec_format(spec["text vectors"])
    if any(call.startswith("facebook") for call in calls):
        model = ours.FastText(bucket=int(2e6 * spec["scale"]))
        model.build_vocab(corpus_file=spec["mix"])
        ours.save_facebook_model(model, spec["facebook"])
