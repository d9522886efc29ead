"""Wrote the files in `format1/` with commit bef3db6 on the path, and those in the other folders with the commits of
their names. They are never to be edited.

It ran on Python 3.10 with gensim 4.3.3 and NumPy 1, whose files every supported version opens.
"""

import pickle
import sys
from pathlib import Path

import gensim
import numpy as np
from gensim.models.callbacks import CallbackAny2Vec
from gensim.models.doc2vec import TaggedDocument

import gensim_torchwild as tw

TEXTS = [[f"w{(row * column + row) % 23}" for column in range(12)] for row in range(30)]
DOCUMENTS = [TaggedDocument(words, [n, f"label {n % 2}"]) for n, words in enumerate(TEXTS)]
BASKETS = np.array([[int(word[1:]) for word in text] for text in TEXTS])
EDGES = [text[1:3] for text in TEXTS]
SETTINGS = {"vector_size": 6, "min_count": 1, "sample": 0, "workers": 1, "epochs": 4, "compute_loss": True}


class Crash(CallbackAny2Vec):
    def on_epoch_end(self, model):
        if len(model.history) == 2:
            self.model = model
            raise InterruptedError


def main(folder):
    options = tw.Torchwild(processes="never", cache_corpus=True, share_negatives=True)
    words, documents = tw.Word2Vec(TEXTS, sg=1, backend=options, **SETTINGS), tw.Doc2Vec(DOCUMENTS, hs=1, **SETTINGS)
    words.save(str(folder / "word2vec.model"))
    documents.save(str(folder / "doc2vec.model"), sep_limit=100)
    crash = Crash()
    try:
        tw.Doc2Vec(DOCUMENTS, callbacks=[tw.Checkpoint(folder / "unfinished.model"), crash], **SETTINGS)
    except InterruptedError:
        unfinished = crash.model
    tw.patch(options)
    models = {"word2vec": words, "doc2vec": documents, "unfinished": unfinished}
    models["patched"] = gensim.models.Word2Vec(TEXTS, backend=options, **SETTINGS)
    others = {"options": options, "callbacks": [tw.Checkpoint("run.model", every=2), tw.EarlyStopping(2, 0.5)]}
    for name, value in (models | others).items():
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(value))
    np.savez(folder / "vectors.npz", **{name: np.vstack([m.wv.vectors, m.syn1neg]) for name, m in models.items()})
    if hasattr(tw, "Corpus"):
        tw.unpatch()
        subwords = tw.FastText(TEXTS, bucket=50, **SETTINGS)
        subwords.save(str(folder / "fasttext.model"))
        np.save(folder / "fasttext.npy", subwords.wv[["w1", "unseen"]])
        (folder / "corpus.pickle").write_bytes(pickle.dumps(tw.Corpus(DOCUMENTS)))
        tw.Corpus(DOCUMENTS).save(folder / "corpus")
    if hasattr(tw, "Phrases"):
        write_vectors_and_phrases(folder, subwords)
    if hasattr(tw, "Walks"):
        walks = tw.Walks(EDGES, weights=range(1, 31), length=6, per_node=2, p=0.5, q=2)
        (folder / "walks.pickle").write_bytes(pickle.dumps(walks))
        tw.Word2Vec(walks, **SETTINGS)  # after which it holds its counts too
        (folder / "counted_walks.pickle").write_bytes(pickle.dumps((walks, list(walks))))


def write_vectors_and_phrases(folder, subwords):
    items, phrases = tw.Word2Vec(BASKETS, **SETTINGS), tw.Phrases(TEXTS, min_count=1, threshold=0.5)
    values = {"items": items, "ids": items.wv, "subwords": subwords.wv, "phrases": phrases, "frozen": phrases.freeze()}
    for name, value in values.items():
        value.save(str(folder / f"{name}.model"))
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(value))
    (folder / "fasttext.pickle").write_bytes(pickle.dumps(subwords))
    np.save(folder / "ids.npy", [items.wv[key] for key in range(23)])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
