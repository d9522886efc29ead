"""Lending gensim's own methods a quicker face of a model's vectors.

Nothing of this package may stay on `wv`, which is saved. So a subclass with quicker methods shares its attributes,
and stands in for it only while gensim's code runs.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

from gensim.models.fasttext import FastTextKeyedVectors
from gensim.models.keyedvectors import KeyedVectors

from .protocols import Model, Vectors
from .vocabulary.subwords import CompiledNgrams


class _QuickAttributes(KeyedVectors):
    """gensim checks a column's type and length anew for each word, which takes most of its `prepare_vocab`."""

    __slots__ = ("checked",)
    checked: dict[str, tuple[Any, type]]

    def set_vecattr(self, key: Any, attr: str, val: Any) -> None:
        column, kind = self.checked.get(attr, (None, None))
        if kind is type(val) and column is self.expandos[attr] and len(column) == len(self.index_to_key):
            column[self.get_index(key)] = val
        else:
            super().set_vecattr(key, attr, val)
            self.checked[attr] = self.expandos[attr], type(val)


class _QuickSubwords(_QuickAttributes, CompiledNgrams):
    pass


def quick_view(wv: Vectors) -> Any:
    kind = {KeyedVectors: _QuickAttributes, FastTextKeyedVectors: _QuickSubwords}.get(type(wv))
    if kind is None:
        return wv
    view: Any = object.__new__(kind)
    view.__dict__, view.checked = wv.__dict__, {}
    return view


@contextlib.contextmanager
def quickened(model: Model, wanted: object) -> Iterator[None]:
    if not (wanted and hasattr(model, "wv")):
        yield
        return
    wv = model.wv
    try:
        model.wv = quick_view(wv)
        yield
    finally:
        model.wv = wv
