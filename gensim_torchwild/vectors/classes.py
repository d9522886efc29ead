"""`KeyedVectors`, its kind for FastText, and its form in torch. See `disguise` for how these methods reach gensim's."""

from __future__ import annotations

import functools
import logging
import warnings
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from ..bridge import disguise, gensim_api
from ..files import reading, saving, writing
from ..inputs.values import plain, plain_list
from ..system.arrays import Array
from . import editing, keys, neighbours, queries, subwords
from . import keys as _keys  # for the methods that gensim gives an argument named `keys`
from .key_list import tracked

if TYPE_CHECKING:
    import torch

logger = logging.getLogger("gensim_torchwild")

#: For so few, a loop is quicker than arrays.
_FEW_KEYS = 4


@functools.cache
def _fits(kind: Any, column: Any) -> bool:
    return bool(np.issubdtype({int: np.int64, str: object}.get(kind, kind), column))


@disguise.stands_for(gensim_api.KeyedVectors)
class KeyedVectors(gensim_api.KeyedVectors, disguise.Disguised):
    """gensim's `KeyedVectors`, in which an integer key is a key, with neighbours in bulk and quicker files."""

    __module__ = "gensim_torchwild"

    next_index: int
    save = saving.save

    @disguise.like(gensim_api.vectors["__init__"])
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        gensim_api.vectors["__init__"](self, *args, **kwargs)
        tracked(self)

    def _load_specials(self, *args: Any, **kwargs: Any) -> None:
        gensim_api.vectors["_load_specials"](self, *args, **kwargs)
        tracked(self)

    def _needs_this_package(self) -> bool:
        return keys.has_ids(self)

    def get_index(self, key: Any, default: Any = None) -> Any:
        """As in gensim, but an unknown integer is not a row's number where it could be an id."""
        row = self.key_to_index.get(key, -1) if type(key) is str else keys.row_of(self, key)
        if row < 0 and default is None:
            raise KeyError(f"Key '{key}' not present")
        return row if row >= 0 else default

    def __getitem__(self, key_or_keys: Any) -> Any:
        if type(key_or_keys) is str:
            return self.get_vector(key_or_keys)
        if keys.is_one_key(self, given := key_or_keys if key_or_keys is np.ma.masked else plain(key_or_keys)):
            return self.get_vector(given)
        return gensim_api.vectors["__getitem__"](self, plain_list(given, "the keys"))

    def add_vectors(self, keys: Any, weights: Any, extras: Any = None, replace: bool = False) -> None:
        """As in gensim, and all that follows from the vectors is kept current."""
        editing.add(self, keys, weights, extras, replace)

    def add_vector(self, key: Any, vector: Any) -> int:
        """As in gensim. A key that is there already gets the vector."""
        table, row = editing.checked(self, 1, np.reshape(vector, (1, -1))), keys.own_row(self, key)
        if row < 0 and self.next_index < len(self) and self.index_to_key[self.next_index] is None:
            row = self.key_to_index[key] = self.next_index
            self.index_to_key[row], self.next_index = key, row + 1
            editing.list_ngrams(self, [row])
        if row >= 0:
            editing.set_rows(self, [row], table)
            return row
        warnings.warn("each add_vector copies all vectors; use add_vectors, or make room with count=", stacklevel=2)
        self.add_vectors([key], table)
        self.next_index = len(self)
        return len(self) - 1

    def set_vecattr(self, key: Any, attr: str, val: Any) -> None:
        """As in gensim, whose check of the column for each word takes most of `prepare_vocab`."""
        column = self.expandos.get(attr)
        if column is not None and len(column) == len(self.index_to_key) and _fits(val.__class__, column.dtype):
            column[self.get_index(key)] = val
        else:
            gensim_api.vectors["set_vecattr"](self, key, attr, val)

    def fill_norms(self, force: bool = False) -> None:
        """As in gensim, which would first copy the whole table."""
        if self.norms is None or force:
            self.norms: Any = queries.lengths(self.vectors)

    def get_mean_vector(
        self, keys: Any, weights: Any = None, pre_normalize: bool = True, post_normalize: bool = False,
        ignore_missing: bool = True,
    ) -> Any:  # fmt: skip
        """As in gensim."""
        keys = keys if type(keys) is list else [*_keys.as_query(keys)]
        if len(keys) > _FEW_KEYS and queries.is_plain(self):
            given = np.array(weights, np.float32) if isinstance(weights, list) else weights
            if given is None or isinstance(given, np.ndarray) and given.shape == (len(keys),):
                return queries.mean_vector(self, keys, given, pre_normalize, post_normalize, ignore_missing)
        return gensim_api.vectors["get_mean_vector"](self, keys, weights, pre_normalize, post_normalize, ignore_missing)

    def evaluate_word_analogies(
        self, analogies: Any, restrict_vocab: Any = 300_000, case_insensitive: bool = True, *args: Any, **kwargs: Any
    ) -> Any:
        """As in gensim."""
        ready = queries.with_analogies_answered(self, analogies, restrict_vocab, case_insensitive)
        evaluate = gensim_api.vectors["evaluate_word_analogies"]
        return evaluate(ready, analogies, restrict_vocab, case_insensitive, *args, **kwargs)

    def most_similar(
        self, positive: Any = None, negative: Any = None, topn: Any = 10, *args: Any, **kwargs: Any
    ) -> Any:
        """As in gensim. Keys may be of any type, and in an array or a column."""
        return queries.ranked(self, "most_similar", positive, negative, topn, *args, **kwargs)

    def most_similar_cosmul(
        self, positive: Any = None, negative: Any = None, topn: Any = 10, restrict_vocab: Any = None
    ) -> Any:
        """As in gensim. Keys may be of any type, and in an array or a column."""
        return queries.ranked(self, "most_similar_cosmul", positive, negative, topn, restrict_vocab)

    def distances(self, word_or_vector: Any, other_words: Any = ()) -> Any:
        """As in gensim."""
        others = () if other_words is None else keys.as_keys(self, other_words, "other_words")
        query = keys.as_query(word_or_vector)
        query = self.get_vector(query) if keys.is_one_key(self, query) else query
        return gensim_api.vectors["distances"](self, query, others)

    def vectors_for_all(self, keys: Iterable[Any], allow_inference: bool = True, copy_vecattrs: bool = False) -> Any:
        """As in gensim."""
        known = self if allow_inference else self.key_to_index
        chosen = [key for key in dict.fromkeys(_keys.as_keys(self, keys, "keys")) if key in known]
        kind = KeyedVectors if isinstance(self, KeyedVectors) else gensim_api.KeyedVectors
        found = kind(self.vector_size, len(chosen), dtype=self.vectors.dtype)
        for key in chosen:
            row = found.add_vector(key, self.get_vector(key))
            found.set_vecattr(key, "count", len(chosen) - row)
            for name in self.expandos if copy_vecattrs and self.has_index_for(key) else ():
                found.set_vecattr(key, name, self.get_vecattr(key, name))
        return found

    def most_similar_batch(self, queries: Any = None, topn: int = 10, *, among: Any = None) -> tuple[Array, Array]:
        """`most_similar` for many queries at once: the keys and the scores, with a row for each query, best first.

        A query is a key or a list of keys, which are left out of its row, or else a vector. `None` asks for every key.
        `among` lists the keys that may be answers.
        """
        return neighbours.most_similar_batch(self, queries, topn, among)

    @classmethod
    def load(cls, fname_or_handle: Any = None, mmap: Any = None, *, fname: Any = None) -> Any:
        """As in gensim, but the vectors come back as this package's class."""

        def unpickled(found: Any) -> None:
            if isinstance(found, gensim_api.Word2Vec):
                logger.warning("the file is a whole model: its vectors are in .wv, and Word2Vec.load is its loader")
            elif issubclass(cls, KeyedVectors):
                disguise.adopt(found)

        return saving.read(fname_or_handle or fname, mmap, unpickled)

    @classmethod
    def load_word2vec_format(
        cls, fname: Any, fvocab: Any = None, binary: bool = False, encoding: str = "utf8",
        unicode_errors: str = "strict", limit: int | None = None, datatype: Any = np.float32, no_header: bool = False,
        *, key_type: Callable[[str], Any] = str,
    ) -> Any:  # fmt: skip
        """As in gensim. The format holds keys as text; with `key_type=int`, ids come back as integers."""
        reader = reading.Reader(fname, binary, encoding, unicode_errors, datatype, bool(no_header))
        tracked(vectors := reading.load(cls, reader, fvocab, limit, key_type))
        return vectors

    def save_word2vec_format(
        self, fname: Any, fvocab: Any = None, binary: bool = False, total_vec: int | None = None,
        write_header: bool = True, prefix: str = "", append: bool = False, sort_attr: str = "count",
    ) -> None:  # fmt: skip
        """As in gensim, with each integer key written once."""
        writing.save(self, fname, fvocab, binary, total_vec, write_header, prefix, append, sort_attr, set())

    def intersect_word2vec_format(
        self,
        fname: Any,
        lockf: float = 0.0,
        binary: bool = False,
        encoding: str = "utf8",
        unicode_errors: str = "strict",
    ) -> None:
        """As in gensim. It finds integer keys by their spelling, and FastText keeps what it is given."""
        index = {str(key): row for key, row in self.key_to_index.items() if isinstance(key, keys.INTEGERS)}
        index |= self.key_to_index
        found: dict[int, Array] = {}
        with reading.Reader(fname, binary, encoding, unicode_errors).opened() as (_, size, parts):
            if size != self.vector_size:
                raise ValueError(f"{fname} has vectors of size {size}; build the model with vector_size={size}")
            for words, table in parts:
                found |= {index[word]: row.copy() for word, row in zip(words, table, strict=True) if word in index}
        if found:
            editing.set_rows(self, np.array(list(found)), np.array(list(found.values())))
            locks = getattr(self, "vectors_lockf", np.ones(1, np.float32))
            self.vectors_lockf: Array = locks if len(locks) == len(self) else np.resize(locks, len(self))
            self.vectors_lockf[list(found)] = lockf
        message = f"merged {len(found)} vectors into {self.vectors.shape} matrix from {fname}"
        self.add_lifecycle_event("intersect_word2vec_format", msg=message)


@disguise.stands_for(gensim_api.FastTextKeyedVectors)
class FastTextKeyedVectors(gensim_api.FastTextKeyedVectors, KeyedVectors):
    """Its loops over n-grams are compiled, and give gensim's results bit for bit."""

    def get_vector(self, word: Any, norm: bool = False) -> Any:
        """As in gensim."""
        return gensim_api.subword_vectors["get_vector"](self, word if type(word) is str else plain(word), norm)

    def recalc_char_ngram_buckets(self) -> None:
        """As in gensim."""
        if not subwords.list_buckets(self):
            gensim_api.subword_vectors["recalc_char_ngram_buckets"](self)

    def adjust_vectors(self) -> None:
        """As in gensim."""
        if not subwords.compose_vectors(self):
            gensim_api.subword_vectors["adjust_vectors"](self)


def to_embedding(vectors: Any, *, freeze: bool = True) -> torch.nn.Embedding:
    """A `torch.nn.Embedding` over the same memory as `model.wv` or `model.dv`.

    Row `vectors.get_index(key)` is the vector of `key`. With `freeze=False` the weight takes gradients, and
    an optimiser changes the gensim model too.
    """
    import torch

    if not isinstance(vectors, gensim_api.KeyedVectors):
        raise TypeError(f"to_embedding takes model.wv or model.dv, not a {type(vectors).__name__}")
    if not vectors.vectors.flags.writeable:
        raise ValueError("these vectors are read-only, which torch cannot respect; load the model with mmap='c'")
    embedding: torch.nn.Embedding = torch.nn.Embedding.from_pretrained(torch.from_numpy(vectors.vectors), freeze=freeze)
    return embedding
