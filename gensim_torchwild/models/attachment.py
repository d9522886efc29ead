"""The one attribute that this package keeps on a model: its backend, and things derived from the model.

It pickles as a plain dict, so a pickled gensim model that was made under the patch opens without this package.
"""

from __future__ import annotations

import dataclasses
import pickle
from typing import Any

from .._options import Backend, Torchwild, options_of
from . import stock

KEY = "_torchwild"
FORMAT = 1

#: The backend of gensim's own classes, while they are patched.
patched_backend: Backend | None = None


def check_format(saved: dict[str, Any]) -> None:
    if saved["format"] > FORMAT:
        raise ValueError("this model was saved by a newer gensim_torchwild; upgrade to use it")


class Attachment:
    def __init__(self, backend: Backend | None = None) -> None:
        self.backend = backend
        self.cache: dict[str, Any] = {}
        #: The `training.Run` in progress, for callbacks.
        self.run: Any = None

    def __deepcopy__(self, memo: Any) -> Attachment:
        return Attachment(self.backend)

    def __reduce__(self) -> tuple[Any, ...]:
        backend: Any = self.backend
        if isinstance(backend, Torchwild):
            backend = {field.name: getattr(backend, field.name) for field in dataclasses.fields(backend)}
            if backend["objective"] is not None:
                import cloudpickle

                backend["objective"] = cloudpickle.dumps(backend["objective"])
        return dict, ({"format": FORMAT, "backend": backend},)

    @classmethod
    def restore(cls, saved: dict[str, Any]) -> Attachment:
        check_format(saved)
        backend = saved["backend"]
        if isinstance(backend, dict):
            objective = backend["objective"] and pickle.loads(backend["objective"])
            backend = Torchwild(**{**backend, "objective": objective})
        return cls(backend)


def attachment_of(model: Any) -> Attachment:
    found = vars(model).get(KEY)
    if not isinstance(found, Attachment):
        found = vars(model)[KEY] = Attachment.restore(found) if found else Attachment()
    return found


def set_backend(model: Any, backend: Backend) -> None:
    options_of(backend)
    fresh = Attachment(backend)  # not in place: a shallow copy of the model shares the old one
    fresh.run = attachment_of(model).run
    vars(model)[KEY] = fresh


def backend_of(model: Any) -> Backend:
    chosen = attachment_of(model).backend if KEY in vars(model) else None
    return chosen or getattr(model, "_default_backend", None) or patched_backend or "gensim"


def engine_options(model: Any) -> Torchwild | None:
    """The options that a model trains with, or None if it is on gensim's loop."""
    options = options_of(backend_of(model))
    return None if options is None or stock.why_not_engine(model) else options
