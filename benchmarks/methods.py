"""Every public method of gensim's that this package replaces, on a small and a large input, beside gensim's."""

from __future__ import annotations

import copy
import functools
import itertools
import logging
import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gensim
from gensim.models.doc2vec import TaggedDocument
from gensim.test.utils import datapath

import gensim_torchwild

from .common import alternate, cpu_name, parser, plain_file, read, row, timed

LIBRARIES = gensim.models, gensim_torchwild
#: A call is repeated until it has taken this many seconds.
_LEAST_SECONDS = 0.03


class Given:
    """One library's objects, made from some texts."""

    def __init__(self, library: Any, texts: list[list[str]], scratch: str) -> None:
        folder = Path(tempfile.mkdtemp(dir=scratch))
        self.library, self.texts, self.text = library, texts, texts[0]
        self.documents = [TaggedDocument(words, [number]) for number, words in enumerate(texts)]
        self.settings = {"min_count": 1 + (len(texts) > 100), "epochs": 1, "workers": 2}
        self.model, self.phrases = library.Word2Vec(texts, **self.settings), library.Phrases(texts)
        self.doc2vec = library.Doc2Vec(self.documents, **self.settings)
        self.fasttext = library.FastText(texts, bucket=20 * len(texts), **self.settings)
        self.wv, self.frozen, self.new_keys = self.model.wv, self.phrases.freeze(), map(str, itertools.count())
        self.words, self.known = self.wv.index_to_key[:3], [word for word in self.text if word in self.wv]
        self.spare, self.growing = copy.deepcopy(self.model), copy.deepcopy(self.wv)
        self.counting, self.spare_doc2vec = library.Phrases(texts), copy.deepcopy(self.doc2vec)
        self.totals = {"total_examples": len(texts), "epochs": 1}
        self.out, self.saved = str(folder / "out"), {}
        for name in ("model", "wv", "phrases", "frozen"):
            getattr(self, name).save(self.saved.setdefault(name, str(folder / name)))
        self.wv.save_word2vec_format(self.saved.setdefault("text", str(folder / "text")))
        self.locked = copy.deepcopy(self.wv)
        self.locked.vectors_lockf = self.wv.vectors[:, 0].copy()

    def scanned(self) -> Any:
        model = self.library.Word2Vec(**self.settings)
        model.raw_vocab = dict(zip(self.wv.index_to_key, self.wv.expandos["count"].tolist(), strict=True))
        return model


CALLS: dict[str, Callable[[Given], Any]] = {
    "Word2Vec.__init__": lambda g: g.library.Word2Vec(g.texts, **g.settings),
    "Word2Vec.train": lambda g: g.spare.train(g.texts, **g.totals),
    "Word2Vec.prepare_vocab": lambda g: g.scanned().prepare_vocab(),
    "Word2Vec.init_weights": lambda g: g.spare.init_weights(),
    "Word2Vec.update_weights": lambda g: g.spare.update_weights(),
    "Word2Vec.make_cum_table": lambda g: g.spare.make_cum_table(),
    "Word2Vec.create_binary_tree": lambda g: g.spare.create_binary_tree(),
    "Word2Vec.estimate_memory": lambda g: g.model.estimate_memory(),
    "Word2Vec.predict_output_word": lambda g: g.model.predict_output_word(g.text[:6]),
    "Word2Vec.save": lambda g: g.model.save(g.out),
    "Word2Vec.load": lambda g: g.library.Word2Vec.load(g.saved["model"]),
    "Doc2Vec.__init__": lambda g: g.library.Doc2Vec(g.documents, **g.settings),
    "Doc2Vec.train": lambda g: g.doc2vec.train(g.documents, **g.totals),
    "Doc2Vec.build_vocab": lambda g: g.library.Doc2Vec(**g.settings).build_vocab(g.documents),
    "Doc2Vec.init_weights": lambda g: g.spare_doc2vec.init_weights(),
    "Doc2Vec.reset_from": lambda g: g.library.Doc2Vec(**g.settings).reset_from(g.doc2vec),
    "Doc2Vec.infer_vector": lambda g: g.doc2vec.infer_vector(g.text, epochs=10),
    "Doc2Vec.__getitem__": lambda g: g.doc2vec[g.words[0]],
    "Doc2Vec.save_word2vec_format": lambda g: g.doc2vec.save_word2vec_format(g.out, doctag_vec=True),
    "FastText.__init__": lambda g: g.library.FastText(g.texts, bucket=20 * len(g.texts), **g.settings),
    "FastText.estimate_memory": lambda g: g.fasttext.estimate_memory(),
    "KeyedVectors.get_index": lambda g: g.wv.get_index(g.words[0]),
    "KeyedVectors.__getitem__": lambda g: g.wv[g.known],
    "KeyedVectors.set_vecattr": lambda g: g.growing.set_vecattr(g.words[0], "count", 9),
    "KeyedVectors.add_vector": lambda g: g.growing.add_vector(next(g.new_keys), g.wv[0]),
    "KeyedVectors.add_vectors": lambda g: g.growing.add_vectors([next(g.new_keys)], g.wv.vectors[:1]),
    "KeyedVectors.fill_norms": lambda g: g.wv.fill_norms(force=True),
    "KeyedVectors.get_mean_vector": lambda g: g.wv.get_mean_vector(g.text),
    "KeyedVectors.most_similar": lambda g: g.wv.most_similar(g.words[0]),
    "KeyedVectors.most_similar_cosmul": lambda g: g.wv.most_similar_cosmul(g.words[:2], g.words[2:]),
    "KeyedVectors.distances": lambda g: g.wv.distances(g.words[0], g.known),
    "KeyedVectors.vectors_for_all": lambda g: g.wv.vectors_for_all(g.text),
    "KeyedVectors.evaluate_word_analogies": lambda g: g.wv.evaluate_word_analogies(datapath("questions-words.txt")),
    "KeyedVectors.save": lambda g: g.wv.save(g.out),
    "KeyedVectors.load": lambda g: g.library.KeyedVectors.load(g.saved["wv"]),
    "KeyedVectors.save_word2vec_format": lambda g: g.wv.save_word2vec_format(g.out),
    "KeyedVectors.load_word2vec_format": lambda g: g.library.KeyedVectors.load_word2vec_format(g.saved["text"]),
    "KeyedVectors.intersect_word2vec_format": lambda g: g.locked.intersect_word2vec_format(g.saved["text"]),
    "FastTextKeyedVectors.get_vector": lambda g: g.fasttext.wv.get_vector("unheard"),
    "FastTextKeyedVectors.recalc_char_ngram_buckets": lambda g: g.fasttext.wv.recalc_char_ngram_buckets(),
    "FastTextKeyedVectors.adjust_vectors": lambda g: g.fasttext.wv.adjust_vectors(),
    "Phrases.__init__": lambda g: g.library.Phrases(g.texts),
    "Phrases.add_vocab": lambda g: g.counting.add_vocab(g.texts[: 1 + len(g.texts) // 10]),
    "Phrases.__getitem__": lambda g: (g.phrases[g.text], list(g.phrases[g.texts[:200]])),
    "Phrases.export_phrases": lambda g: g.phrases.export_phrases(),
    "Phrases.freeze": lambda g: g.phrases.freeze(),
    "Phrases.save": lambda g: g.phrases.save(g.out),
    "Phrases.load": lambda g: g.library.Phrases.load(g.saved["phrases"]),
    "FrozenPhrases.__init__": lambda g: type(g.frozen)(g.phrases),
    "FrozenPhrases.__getitem__": lambda g: g.frozen[g.text],
    "FrozenPhrases.score_candidate": lambda g: g.frozen.score_candidate(*g.words[:2], []),
    "FrozenPhrases.save": lambda g: g.frozen.save(g.out),
    "FrozenPhrases.load": lambda g: type(g.frozen).load(g.saved["frozen"]),
}


def _seconds(call: Callable[[Given], Any], given: Given) -> float:
    total = count = 0
    while total < _LEAST_SECONDS:
        batch = range(max(count, 1))
        total, count = total + timed(lambda: [call(given) for _ in batch]), count + len(batch)  # noqa: B023
    return total / count


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--calls", nargs="+", choices=CALLS, default=list(CALLS))
    arguments = options.parse_args()
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")
    print(cpu_name())
    row("method", "gensim, 5 reviews", "ratio", "gensim, 1,000 reviews", "ratio", head=True)
    with plain_file(arguments.data, "imdb") as path, tempfile.TemporaryDirectory() as scratch:
        texts = read(path, False)
        given = functools.partial(Given, scratch=scratch)
        sizes = [[given(library, texts[:count]) for library in LIBRARIES] for count in (5, 1000)]
        for name in arguments.calls:
            cells = []
            for theirs, ours in sizes:
                CALLS[name](ours)  # loads its compiled code
                seconds = functools.partial(functools.partial, _seconds, CALLS[name])
                found = alternate(arguments.rounds, theirs=seconds(theirs), ours=seconds(ours))
                cells += f"{1000 * found['theirs']:.3g} ms", f"{found['theirs'] / found['ours']:.1f}x"
            row(f"`{name}`", *cells)


if __name__ == "__main__":
    main()
