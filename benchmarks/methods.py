"""Every public method of gensim's that this package replaces, beside gensim's, on small and large inputs.

Models are timed on words and on integer ids. Vectors are timed with words, with ids and as FastText's, in a small and a
large table. Each ratio is gensim's time over ours.
"""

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
import numpy as np
from gensim.models.doc2vec import TaggedDocument
from gensim.test.utils import datapath

import gensim_torchwild

from .common import alternate, cpu_name, parser, plain_file, read, row, timed

LIBRARIES = gensim.models, gensim_torchwild
#: A call is repeated until it has taken this many seconds.
_LEAST_SECONDS = 0.03
#: A call that takes gensim longer than this is timed in only one round.
_LONG_SECONDS = 1.0
#: Ids begin here, so that gensim takes none for a row.
_FIRST_ID = 10**7


class Models:
    """One library's models and phrases, made from some texts."""

    def __init__(self, library: Any, texts: list[list[Any]], scratch: str) -> None:
        folder = Path(tempfile.mkdtemp(dir=scratch))
        self.library, self.texts, self.text = library, texts, texts[0]
        self.documents = [TaggedDocument(words, [number]) for number, words in enumerate(texts)]
        self.settings = {"min_count": 1 + (len(texts) > 100), "epochs": 1, "workers": 2}
        self.totals = {"total_examples": len(texts), "epochs": 1}
        self.model = library.Word2Vec(texts, **self.settings)
        self.doc2vec = library.Doc2Vec(self.documents, **self.settings)
        self.spare, self.spare_doc2vec = copy.deepcopy(self.model), copy.deepcopy(self.doc2vec)
        self.words = self.model.wv.index_to_key[:3]
        self.out, self.saved = str(folder / "out"), {}
        self.new_names = (str(folder / f"new {number}") for number in itertools.count())
        self.has_words = isinstance(self.text[0], str)
        if self.has_words:
            self.fasttext = library.FastText(texts, bucket=20 * len(texts), **self.settings)
            self.phrases, self.counting = library.Phrases(texts), library.Phrases(texts)
            self.frozen = self.phrases.freeze()
        for name in ("model", "phrases", "frozen") if self.has_words else ("model",):
            getattr(self, name).save(self.saved.setdefault(name, str(folder / name)))

    def scanned(self) -> Any:
        model, wv = self.library.Word2Vec(**self.settings), self.model.wv
        model.raw_vocab = dict(zip(wv.index_to_key, wv.expandos["count"].tolist(), strict=True))
        return model

    def takes(self, name: str) -> bool:
        return self.has_words or name.startswith(("Word2Vec", "Doc2Vec")) and "infer" not in name


class Table:
    """One library's vectors, of one kind: "words", "ids" or "FastText"."""

    def __init__(self, library: Any, kind: str, rows: int, scratch: str) -> None:
        folder, random = Path(tempfile.mkdtemp(dir=scratch)), np.random.default_rng(0)
        self.library, self.kind = library, kind
        common = Path(datapath("questions-words.txt")).read_text().lower().split()[::100]
        keys: list[Any] = list(dict.fromkeys([*common, *(f"word{n}" for n in range(rows))]))[:rows]
        if kind == "ids":
            keys = list(range(_FIRST_ID, _FIRST_ID + rows))
        if kind == "FastText":
            model = gensim_torchwild.FastText(min_count=1, bucket=rows)
            model.build_vocab_from_freq(dict.fromkeys(keys, 1))
            self.wv = (model if library is gensim_torchwild else model.to_gensim()).wv
        else:
            self.wv = library.KeyedVectors(100)
            self.wv.add_vectors(keys, random.standard_normal((rows, 100), np.float32))
            self.wv.expandos["count"], self.wv.next_index = np.ones(rows, np.int64), rows
        self.wv.vectors_lockf = np.ones(rows, np.float32)
        self.keys = [keys[row] for row in random.integers(rows, size=200)]
        self.key, self.new_keys = self.keys[0], map(str, itertools.count())
        self.growing, self.reserved = copy.deepcopy(self.wv), library.KeyedVectors(100, count=rows)
        self.out, self.saved, self.text_file = (str(folder / name) for name in ("out", "saved", "text"))
        self.wv.save(self.saved)
        gensim_torchwild.KeyedVectors.save_word2vec_format(self.wv, self.text_file)
        self.wv.fill_norms()

    def add_to_reserved(self) -> int:
        vars(self.reserved)["next_index"] %= len(self.reserved.index_to_key)
        self.reserved.index_to_key[self.reserved.next_index] = None
        return self.reserved.add_vector(next(self.new_keys), self.wv.vectors[0])

    def takes(self, name: str) -> bool:
        if self.kind == "FastText":  # in gensim these leave its tables inconsistent, or fail
            return not any(part in name for part in ("add_vector", "load_word2vec", "intersect"))
        needs_strings = any(part in name for part in ("analogies", "cosmul", "intersect"))
        return not name.startswith("FastText") and not (self.kind == "ids" and needs_strings)


MODEL_CALLS: dict[str, Callable[[Models], Any]] = {
    "Word2Vec.__init__": lambda g: g.library.Word2Vec(g.texts, **g.settings),
    "Word2Vec.build_vocab": lambda g: g.library.Word2Vec(**g.settings).build_vocab(g.texts),
    "Word2Vec.train": lambda g: g.spare.train(g.texts, **g.totals),
    "Word2Vec.train, one text": lambda g: g.spare.train([g.text[:20]], total_examples=1, epochs=1),
    "Word2Vec.prepare_vocab": lambda g: g.scanned().prepare_vocab(),
    "Word2Vec.init_weights": lambda g: g.spare.init_weights(),
    "Word2Vec.update_weights": lambda g: g.spare.update_weights(),
    "Word2Vec.make_cum_table": lambda g: g.spare.make_cum_table(),
    "Word2Vec.create_binary_tree": lambda g: g.spare.create_binary_tree(),
    "Word2Vec.estimate_memory": lambda g: g.model.estimate_memory(),
    "Word2Vec.predict_output_word": lambda g: g.model.predict_output_word(g.words),
    "Word2Vec.save": lambda g: g.model.save(g.out),
    "Word2Vec.save, to a new name": lambda g: g.model.save(next(g.new_names)),
    "Word2Vec.load": lambda g: g.library.Word2Vec.load(g.saved["model"]),
    "Doc2Vec.__init__": lambda g: g.library.Doc2Vec(g.documents, **g.settings),
    "Doc2Vec.train": lambda g: g.doc2vec.train(g.documents, **g.totals),
    "Doc2Vec.build_vocab": lambda g: g.library.Doc2Vec(**g.settings).build_vocab(g.documents),
    "Doc2Vec.init_weights": lambda g: g.spare_doc2vec.init_weights(),
    "Doc2Vec.reset_from": lambda g: g.library.Doc2Vec(**g.settings).reset_from(g.doc2vec),
    "Doc2Vec.infer_vector": lambda g: g.doc2vec.infer_vector(g.text, epochs=10),
    "Doc2Vec.infer_vector, five words": lambda g: g.doc2vec.infer_vector(g.text[:5], epochs=10),
    "Doc2Vec.__getitem__": lambda g: g.doc2vec[g.words[0]],
    "Doc2Vec.save_word2vec_format": lambda g: g.doc2vec.save_word2vec_format(g.out, doctag_vec=True),
    "FastText.__init__": lambda g: g.library.FastText(g.texts, bucket=20 * len(g.texts), **g.settings),
    "FastText.train, one text": lambda g: g.fasttext.train([g.text[:20]], total_examples=1, epochs=1),
    "FastText.estimate_memory": lambda g: g.fasttext.estimate_memory(),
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
VECTOR_CALLS: dict[str, Callable[[Table], Any]] = {
    "KeyedVectors.get_index": lambda g: g.wv.get_index(g.key),
    "KeyedVectors.get_vector": lambda g: g.wv.get_vector(g.key),
    "KeyedVectors.__getitem__": lambda g: g.wv[g.key],
    "KeyedVectors.__getitem__, 2 keys": lambda g: g.wv[g.keys[:2]],
    "KeyedVectors.__getitem__, 200 keys": lambda g: g.wv[g.keys],
    "KeyedVectors.set_vecattr": lambda g: g.growing.set_vecattr(g.key, "count", 9),
    "KeyedVectors.add_vector": lambda g: g.growing.add_vector(next(g.new_keys), g.wv.vectors[0]),
    "KeyedVectors.add_vector, into a reserved row": lambda g: g.add_to_reserved(),
    "KeyedVectors.add_vectors": lambda g: g.growing.add_vectors([next(g.new_keys)], g.wv.vectors[:1]),
    "KeyedVectors.fill_norms": lambda g: g.wv.fill_norms(force=True),
    "KeyedVectors.unit_normalize_all": lambda g: g.growing.unit_normalize_all(),
    "KeyedVectors.get_mean_vector, 2 keys": lambda g: g.wv.get_mean_vector(g.keys[:2]),
    "KeyedVectors.get_mean_vector, 200 keys": lambda g: g.wv.get_mean_vector(g.keys),
    "KeyedVectors.most_similar": lambda g: g.wv.most_similar(g.key),
    "KeyedVectors.most_similar_cosmul": lambda g: g.wv.most_similar_cosmul(g.keys[:2], g.keys[2:3]),
    "KeyedVectors.distances": lambda g: g.wv.distances(g.key, g.keys),
    "KeyedVectors.vectors_for_all": lambda g: g.wv.vectors_for_all(g.keys),
    "KeyedVectors.evaluate_word_analogies": lambda g: g.wv.evaluate_word_analogies(
        datapath("questions-words.txt"), 15_000
    ),
    "KeyedVectors.save": lambda g: g.wv.save(g.out),
    "KeyedVectors.load": lambda g: type(g.wv).load(g.saved),
    "KeyedVectors.save_word2vec_format": lambda g: g.wv.save_word2vec_format(g.out),
    "KeyedVectors.load_word2vec_format": lambda g: type(g.wv).load_word2vec_format(g.text_file),
    "KeyedVectors.intersect_word2vec_format": lambda g: g.wv.intersect_word2vec_format(g.text_file),
    "FastTextKeyedVectors.get_vector, unknown": lambda g: g.wv.get_vector("unheard"),
    "FastTextKeyedVectors.get_mean_vector, half unknown": lambda g: g.wv.get_mean_vector(
        [*g.keys[:20], *"abcdefghijklmnopqrst"]
    ),
    "FastTextKeyedVectors.recalc_char_ngram_buckets": lambda g: g.wv.recalc_char_ngram_buckets(),
    "FastTextKeyedVectors.adjust_vectors": lambda g: g.wv.adjust_vectors(),
}
CALLS: dict[str, Callable[[Any], Any]] = MODEL_CALLS | VECTOR_CALLS


def as_ids(texts: list[list[str]]) -> list[list[int]]:
    ids: dict[str, int] = {}
    return [[ids.setdefault(word, _FIRST_ID + len(ids)) for word in text] for text in texts]


def _seconds(call: Callable[[Any], Any], given: Any) -> float:
    total = count = 0
    while total < _LEAST_SECONDS:
        batch = range(max(count, 1))
        total, count = total + timed(lambda: all(call(given) is not ... for _ in batch)), count + len(batch)  # noqa: B023
    return total / count


def _cell(name: str, theirs: Any, ours: Any, rounds: int) -> str:
    if not ours.takes(name):
        return ""
    CALLS[name](ours)  # this loads its compiled code
    sides = {
        "theirs": functools.partial(_seconds, CALLS[name], theirs),
        "ours": functools.partial(_seconds, CALLS[name], ours),
    }
    found = alternate(1, **sides)
    if found["theirs"] < _LONG_SECONDS:
        found = alternate(rounds, **sides)
    return f"{found['theirs'] / found['ours']:.2f}x of {1000 * found['theirs']:.3g} ms"


def _print_table(names: list[str], columns: dict[str, Callable[[Any], Any]], rounds: int) -> None:
    """A column's objects are made only while it is timed, since the large ones take gigabytes."""
    cells = []
    for make in columns.values() if names else ():
        pair = list(map(make, LIBRARIES))
        cells.append([_cell(name, *pair, rounds) for name in names])
    row("method", *columns, head=True)
    for name, own in zip(names, zip(*cells, strict=True), strict=True):
        row(f"`{name}`", *own)


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--calls", nargs="+", choices=CALLS, default=list(CALLS))
    options.add_argument("--rows", nargs="+", type=int, default=[1000, 500_000])
    arguments = options.parse_args()
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")
    print(cpu_name())
    with plain_file(arguments.data, "imdb") as path, tempfile.TemporaryDirectory() as scratch:
        texts = read(path, False)[:1000]
        corpora = {
            "5 reviews": texts[:5],
            "1,000 reviews": texts,
            "5 as ids": as_ids(texts[:5]),
            "1,000 as ids": as_ids(texts),
        }
        columns = {title: functools.partial(Models, texts=own, scratch=scratch) for title, own in corpora.items()}
        _print_table([name for name in arguments.calls if name in MODEL_CALLS], columns, arguments.rounds)
        columns = {
            f"{rows:,} {kind}": functools.partial(
                Table, kind=kind, rows=max(int(rows * arguments.scale), 300), scratch=scratch
            )
            for kind in ("words", "ids", "FastText")
            for rows in arguments.rows
        }
        _print_table([name for name in arguments.calls if name in VECTOR_CALLS], columns, arguments.rounds)


if __name__ == "__main__":
    main()
