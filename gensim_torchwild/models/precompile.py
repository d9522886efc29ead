"""`python -m gensim_torchwild --compile`: fill the kernel cache, by doing a little of everything."""

from __future__ import annotations

import tempfile
from pathlib import Path

import numpy as np

from .._options import Torchwild
from ..corpus.job import FEW_WORDS
from ..inputs.walks import Walks
from ..native import cache, jit
from ..phrases.classes import Phrases
from .classes import Word2Vec
from .fasttext import FastText


def compile_all() -> Path:
    """Return the cache's folder. The torch kernel and runs on several machines compile a little more."""
    if jit.DISABLED:
        raise SystemExit("nothing can be compiled while NUMBA_DISABLE_JIT is set; unset it")
    if not cache.writable():
        raise SystemExit(f"{cache.ROOT} cannot be written; set NUMBA_CACHE_DIR to a folder that can")
    numbers = np.arange(2 * FEW_WORDS).reshape(-1, 100) % 50
    texts = [[f"wörd{number}" for number in row] for row in numbers.tolist()]
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, "texts")
        file.write_text("\n".join(map(" ".join, texts)), encoding="utf-8")
        for corpus in ({"corpus_iterable": numbers}, {"corpus_iterable": texts}, {"corpus_file": file}):
            model = Word2Vec(vector_size=1, workers=1, backend=Torchwild(progress=False))
            model.build_vocab(**corpus)
            model.train(**corpus, total_examples=len(texts), epochs=1)
        model.sg = 1
        model.predict_output_batch(texts[:1])
        model.wv.save_word2vec_format(file)
        model.wv.load_word2vec_format(file)
    list(Walks([(0, 1), (0, 2)], weights=[1, 2]))
    subwords = FastText(Phrases(texts, threshold=0.01)[texts], vector_size=1, bucket=9, workers=1, epochs=1).wv
    subwords.most_similar_batch()
    subwords.get_mean_vectors([["unheard"]])
    return cache.ROOT
