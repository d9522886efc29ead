"""`KeyedVectors`, its kind for FastText, and its form in torch.

The docstring of a method that replaces one of gensim's says only what differs. `disguise` puts gensim's text before it.
"""

from __future__ import annotations

import functools
import logging
import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from ..bridge import disguise, gensim_api
from ..bridge.disguise import BUILT_IN, like
from ..bridge.state import OUTDATED_KEY, OWN_NORMS_KEY
from ..files import reading, saving, writing
from ..inputs.values import plain, plain_list
from ..system.arrays import Array
from . import editing, keys, means, neighbours, queries, subwords
from . import keys as _keys  # for the methods that gensim gives an argument named `keys`
from .census import numbered_row
from .keys import SIMPLE_TYPES

if TYPE_CHECKING:
    import torch

logger = logging.getLogger("gensim_torchwild")


@functools.cache
def _column_can_hold(dtype: Any, kind: Any) -> bool:
    return bool(np.issubdtype({int: np.int64, str: object}.get(kind, kind), dtype))


@disguise.stands_for(gensim_api.KeyedVectors)
class KeyedVectors(gensim_api.KeyedVectors, disguise.Disguised):
    """gensim's `KeyedVectors`, in which an integer key is always a key, with queries in bulk and faster files.

    It is the class of `model.wv` and `model.dv`, and takes gensim's arguments.

    >>> vectors = KeyedVectors(2)
    >>> vectors.add_vectors([10, 20], [[1, 0], [0, 1]])
    >>> 10 in vectors, 1 in vectors
    (True, False)
    """

    __module__ = "gensim_torchwild"

    next_index: int
    save = saving.save

    def __setattr__(self, name: str, value: Any) -> None:
        """A new table, or one that `*=` has changed, loses the norms that were computed for the old one."""
        super(gensim_api.KeyedVectors, self).__setattr__(name, value)
        if name == "vectors":
            self.__dict__.pop(OUTDATED_KEY, None)
            saving.drop_computed_norms(self)
        elif name == "norms" and value is None:
            self.__dict__.pop(OWN_NORMS_KEY, None)
        elif name == "norms":
            self.__dict__[OWN_NORMS_KEY] = True

    def _load_specials(self, *args: Any, **kwargs: Any) -> None:
        """Norms in a file may be older than its table, so only those that a user assigned are kept."""
        assigned = OWN_NORMS_KEY in vars(self)
        gensim_api.vectors["_load_specials"](self, *args, **kwargs)
        if not assigned:
            self.norms: Any = None

    def _needs_this_package(self) -> bool:
        return keys.has_ids(self)

    def get_index(self, key: Any, default: Any = None) -> Any:
        """Where the keys are integer ids, an unknown id is not taken for the number of a row."""
        if type(key) is str:
            row = self.key_to_index.get(key, -1)
        elif type(key) in SIMPLE_TYPES:
            row = self.key_to_index.get(key, -1)
            if row < 0 and type(key) is not np.str_:
                row = numbered_row(self, key)
        else:
            row = keys.row_of(self, key)
        if row >= 0:
            return row
        if default is None:
            raise KeyError(f"Key '{key}' not present")
        return default

    def get_vector(self, key: Any, norm: bool = False) -> Any:
        row = self.get_index(key)
        if norm:
            self.fill_norms()
        vector = self.vectors[row] / self.norms[row] if norm else self.vectors[row]
        vector.setflags(False)  # naming the argument `write` would take a quarter of the whole lookup's time
        return vector

    def __getitem__(self, key_or_keys: Any) -> Any:
        """Keys may be of any type, and several may come in an array, a tensor or a column."""
        # A loop over ids, rows or a Doc2Vec's numbered documents has no time for two more calls.
        if type(key_or_keys) is int and type(self) in _WITHOUT_SUBWORDS:
            index = self.key_to_index
            row = index[key_or_keys] if key_or_keys in index else numbered_row(self, key_or_keys)
            if row >= 0:
                vector = self.vectors[row]
                vector.setflags(False)
                return vector
        if type(key_or_keys) in SIMPLE_TYPES or key_or_keys is np.ma.masked:
            return self.get_vector(key_or_keys)
        given = plain(key_or_keys)
        if type(given) is list:
            return queries.stacked(self, given)
        if keys.is_one_key(self, given):
            return self.get_vector(given)
        return queries.stacked(self, plain_list(given, "the keys"))

    def add_vectors(self, keys: Any, weights: Any, extras: Any = None, replace: bool = False) -> None:
        """Norms, counts, lock factors and FastText's own rows stay up to date. A repeated key gets its last vector."""
        editing.add(self, keys, weights, extras, replace)

    def add_vector(self, key: Any, vector: Any) -> int:
        """A key that is there already keeps its row, and gets the vector."""
        row = keys.own_row(self, key)
        is_reserved = (
            row < 0 and self.next_index < len(self.index_to_key) and self.index_to_key[self.next_index] is None
        )
        only_the_table = self.norms is None and type(self) in _WITHOUT_SUBWORDS and self.vectors.flags.writeable
        if is_reserved and only_the_table and type(vector) is np.ndarray and vector.size == self.vector_size:
            self.vectors[self.next_index] = vector
            return editing.take_reserved_row(self, key)
        table = editing.checked(self, 1, np.asarray(vector).reshape(1, -1))
        if is_reserved:
            row = editing.take_reserved_row(self, key)
            editing.list_ngrams(self, [row])
        if row >= 0:
            editing.set_rows(self, [row], table)
            return row
        warnings.warn("each add_vector copies all vectors; use add_vectors, or make room with count=", stacklevel=2)
        self.add_vectors([key], table)
        self.next_index = len(self)
        return len(self) - 1

    def set_vecattr(self, key: Any, attr: str, val: Any) -> None:
        # gensim checks the column for each word, which takes most of the time of `prepare_vocab`.
        column = self.expandos.get(attr)
        ready = (
            column is not None
            and len(column) == len(self.index_to_key)
            and _column_can_hold(column.dtype, val.__class__)
        )
        if ready and (type(self) in BUILT_IN or not disguise.overrides(self, "allocate_vecattrs")):
            column[self.get_index(key)] = val
        else:
            gensim_api.vectors["set_vecattr"](self, key, attr, val)

    def fill_norms(self, force: bool = False) -> None:
        """The table is not copied, and assigning to `vectors` discards these norms."""
        if self.norms is None or force:
            self.__dict__.pop(OWN_NORMS_KEY, None)
            object.__setattr__(self, "norms", queries.lengths(self.vectors))

    def unit_normalize_all(self) -> None:
        gensim_api.vectors["unit_normalize_all"](self)
        self.__dict__.pop(OWN_NORMS_KEY, None)  # gensim has assigned them, and not the user

    def get_mean_vector(
        self,
        keys: Any,
        weights: Any = None,
        pre_normalize: bool = True,
        post_normalize: bool = False,
        ignore_missing: bool = True,
    ) -> Any:
        """Keys may come in an array, a tensor or a column. For many texts, `get_mean_vectors` is much faster."""
        if type(keys) is not list:
            keys = list(_keys.as_query(keys))
        if len(keys) > queries.FEW_KEYS and queries.is_plain(self):
            given = np.array(weights, np.float32) if isinstance(weights, list) else weights
            if given is None or (isinstance(given, np.ndarray) and given.shape == (len(keys),)):
                return queries.mean_vector(self, keys, given, pre_normalize, post_normalize, ignore_missing)
        return gensim_api.vectors["get_mean_vector"](self, keys, weights, pre_normalize, post_normalize, ignore_missing)

    def get_mean_vectors(
        self,
        texts: Iterable[Any],
        weights: Mapping[Any, float] | None = None,
        pre_normalize: bool = True,
        post_normalize: bool = False,
    ) -> Array:
        """Average the vectors of each text's keys, for many texts at once.

        Args:
            texts: Any iterable of lists of keys, an array, a tensor, a column or a `Corpus`.
            weights: A mapping of keys to weights, such as IDF. A key that it lacks has the weight 0.
            pre_normalize: Scale each key's vector to length 1 before it is averaged.
            post_normalize: Scale each mean to length 1.

        Returns:
            A float32 array with `get_mean_vector` of each text as a row, or zeros for a text with no known key.

        >>> vectors = KeyedVectors(2)
        >>> vectors.add_vectors(["tea", "cake"], [[1, 0], [0, 1]])
        >>> vectors.get_mean_vectors([["tea", "and", "cake"], ["coffee"]]).tolist()
        [[0.5, 0.5], [0.0, 0.0]]
        """
        return means.mean_vectors(self, texts, weights, pre_normalize, post_normalize)

    @like(gensim_api.vectors["evaluate_word_analogies"])
    def evaluate_word_analogies(
        self, analogies: Any, restrict_vocab: Any = 300_000, case_insensitive: bool = True, *args: Any, **kwargs: Any
    ) -> Any:
        """All the analogies of a local file are answered in one search."""
        ready = queries.with_analogies_answered(self, analogies, restrict_vocab, case_insensitive)
        evaluate = gensim_api.vectors["evaluate_word_analogies"]
        return evaluate(ready, analogies, restrict_vocab, case_insensitive, *args, **kwargs)

    @like(gensim_api.vectors["most_similar"])
    def most_similar(
        self, positive: Any = None, negative: Any = None, topn: Any = 10, *args: Any, **kwargs: Any
    ) -> Any:
        """Keys may be of any type, and in an array or a column. For many queries, `most_similar_batch` is faster."""
        return queries.ranked(self, "most_similar", positive, negative, topn, *args, **kwargs)

    def most_similar_cosmul(
        self, positive: Any = None, negative: Any = None, topn: Any = 10, restrict_vocab: Any = None
    ) -> Any:
        """Keys may be of any type, and in an array or a column."""
        return queries.ranked(self, "most_similar_cosmul", positive, negative, topn, restrict_vocab)

    def distances(self, word_or_vector: Any, other_words: Any = ()) -> Any:
        """Keys may be of any type, and in an array or a column."""
        others = () if other_words is None else keys.as_keys(self, other_words, "other_words")
        query = keys.as_query(word_or_vector)
        if keys.is_one_key(self, query):
            query = self.get_vector(query)
        if others and queries.is_plain(self) and (rows := keys.rows_of(self, others)).min() >= 0:
            return 1 - self.cosine_similarities(query, self.vectors[rows])
        return gensim_api.vectors["distances"](self, query, others)

    def vectors_for_all(self, keys: Iterable[Any], allow_inference: bool = True, copy_vecattrs: bool = False) -> Any:
        """Keys may be of any type, and in an array or a column. Use the result to search the same keys many times."""
        kind = KeyedVectors if isinstance(self, KeyedVectors) else gensim_api.KeyedVectors
        found = kind(self.vector_size, dtype=self.vectors.dtype)
        queries.fill_subset(found, self, keys, allow_inference, copy_vecattrs)
        return found

    def most_similar_batch(self, queries: Any = None, topn: int = 10, *, among: Any = None) -> tuple[Array, Array]:
        """Find the nearest keys for many queries at once, exactly, on all cores.

        Args:
            queries: Each is a key, a list of keys, or a vector. A query's own keys are left out of its answers.
                `None` asks for the neighbours of every key.
            topn: The number of answers for each query.
            among: The keys that may be answers. `None` allows all.

        Returns:
            The keys and their cosines, as two arrays with a row for each query, best first.

        >>> vectors = KeyedVectors(2)
        >>> vectors.add_vectors(["tea", "coffee", "cake"], [[1, 0], [1, 1], [0, 1]])
        >>> keys, cosines = vectors.most_similar_batch(["tea", "cake"], topn=1)
        >>> keys.tolist()
        [['coffee'], ['coffee']]
        """
        return neighbours.most_similar_batch(self, queries, topn, among)

    @classmethod
    def load(cls, fname_or_handle: Any = None, mmap: Any = None, *, fname: Any = None) -> Any:
        """It takes every name and open file that `save` does, and the vectors come back as this package's class."""

        def unpickled(found: Any) -> None:
            if isinstance(found, gensim_api.Word2Vec):
                logger.warning("the file is a whole model: its vectors are in .wv, and Word2Vec.load is its loader")
            elif issubclass(cls, KeyedVectors):
                disguise.adopt(found)

        return saving.read(fname_or_handle or fname, mmap, unpickled)

    @classmethod
    def load_word2vec_format(
        cls,
        fname: Any,
        fvocab: Any = None,
        binary: bool = False,
        encoding: str = "utf8",
        unicode_errors: str = "strict",
        limit: int | None = None,
        datatype: Any = np.float32,
        no_header: bool = False,
        *,
        key_type: Callable[[str], Any] = str,
    ) -> Any:
        """The format holds keys as text. With `key_type=int`, ids come back as integers."""
        reader = reading.Reader(fname, binary, encoding, unicode_errors, datatype, bool(no_header))
        return reading.load(cls, reader, fvocab, limit, key_type)

    def save_word2vec_format(
        self,
        fname: Any,
        fvocab: Any = None,
        binary: bool = False,
        total_vec: int | None = None,
        write_header: bool = True,
        prefix: str = "",
        append: bool = False,
        sort_attr: str = "count",
    ) -> None:
        """Each integer key is written once, and a space in a key as `_`. Only a whole file replaces an old one."""
        writing.save(self, fname, fvocab, binary, total_vec, write_header, prefix, append, sort_attr, set())

    def intersect_word2vec_format(
        self,
        fname: Any,
        lockf: float = 0.0,
        binary: bool = False,
        encoding: str = "utf8",
        unicode_errors: str = "strict",
    ) -> None:
        """Integer keys are found by their spelling, and FastText keeps the vectors through further training."""
        editing.intersect(self, reading.Reader(fname, binary, encoding, unicode_errors), lockf)


_WITHOUT_SUBWORDS = frozenset({KeyedVectors, gensim_api.KeyedVectors})


@disguise.stands_for(gensim_api.FastTextKeyedVectors)
class FastTextKeyedVectors(gensim_api.FastTextKeyedVectors, KeyedVectors):
    """FastText's vectors. The loops over n-grams are compiled, and give gensim's results bit for bit."""

    def get_vector(self, word: Any, norm: bool = False) -> Any:
        if type(word) not in SIMPLE_TYPES:
            word = plain(word)
        if word in self.key_to_index:
            return super(gensim_api.FastTextKeyedVectors, self).get_vector(word, norm)
        return gensim_api.subword_vectors["get_vector"](self, plain(word), norm)

    def recalc_char_ngram_buckets(self) -> None:
        if not subwords.list_buckets(self):
            gensim_api.subword_vectors["recalc_char_ngram_buckets"](self)

    def adjust_vectors(self) -> None:
        if not subwords.compose_vectors(self):
            gensim_api.subword_vectors["adjust_vectors"](self)

    def _save_specials(self, fname: str, separately: Any, sep_limit: int, ignore: Any, *rest: Any) -> Any:
        """gensim leaves `vectors` out, and composes it on load. A table that the user has changed must be saved."""
        if "vectors" in ignore or subwords.composing_restores(self):
            return gensim_api.subword_vectors["_save_specials"](self, fname, separately, sep_limit, ignore, *rest)
        save_parts = super(gensim_api.FastTextKeyedVectors, self)._save_specials
        return save_parts(fname, separately, sep_limit, {*ignore, "buckets_word"}, *rest)


def to_embedding(vectors: Any, *, freeze: bool = True) -> torch.nn.Embedding:
    """Wrap `model.wv` or `model.dv` as a `torch.nn.Embedding` over the same memory.

    Args:
        vectors: Any `KeyedVectors` whose table is writable.
        freeze: If false, the weight takes gradients, and an optimiser changes the gensim model too.

    Returns:
        The embedding, in which row `vectors.get_index(key)` is the vector of `key`.

    >>> vectors = KeyedVectors(2)
    >>> vectors.add_vectors(["tea", "cake"], [[1, 0], [0, 1]])
    >>> to_embedding(vectors).weight[vectors.get_index("cake")].tolist()
    [0.0, 1.0]
    """
    import torch

    if not isinstance(vectors, gensim_api.KeyedVectors):
        raise TypeError(f"to_embedding takes model.wv or model.dv, not a {type(vectors).__name__}")
    if not vectors.vectors.flags.writeable:
        raise ValueError("these vectors are read-only, which torch cannot respect; load the model with mmap='c'")
    embedding: torch.nn.Embedding = torch.nn.Embedding.from_pretrained(torch.from_numpy(vectors.vectors), freeze=freeze)
    return embedding
