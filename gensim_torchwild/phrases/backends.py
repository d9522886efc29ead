"""The backend of each `Phrases`. It is kept here, since every attribute of the object itself would be saved."""

from __future__ import annotations

import weakref
from typing import Any

from .._options import Backend, Torchwild, options_of
from ..bridge import disguise, state

#: The backends that were passed to constructors.
chosen: weakref.WeakKeyDictionary[Any, Backend] = weakref.WeakKeyDictionary()


def options_for(phrases: Any) -> Torchwild | None:
    """Return the options that some phrases work with, or None if they run gensim's own loops."""
    if chosen and phrases in chosen:
        return options_of(chosen[phrases])
    return options_of("torchwild" if isinstance(phrases, disguise.StandIn) else state.patched_backend or "gensim")


def pass_on(phrases: Any, copy: Any) -> None:
    if phrases in chosen:
        chosen[copy] = chosen[phrases]
