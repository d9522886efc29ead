"""What this package keeps on a model: its `Companion`, the `Position` of a run, and the names of a few attributes.

A `Companion` pickles as a plain dict, so a model that was pickled under the patch opens without this package.
"""

from __future__ import annotations

import dataclasses
import pickle
from collections.abc import Callable
from typing import Any, TypedDict

from .._options import Backend, Torchwild, options_of
from ..native import jit
from . import gensim_api
from .protocols import Model

KEY = "_torchwild"
#: The attribute that holds a `Position`, from the start of a run until its end.
POSITION_KEY = "_torchwild_run"
FORMAT = 1
#: The attribute that holds the epochs and the learning rates that a Doc2Vec had before its first `train()`.
FIRST_SETTINGS_KEY = "_torchwild_first_settings"
#: Vectors have this attribute while their `norms` are ones that the user assigned.
OWN_NORMS_KEY = "_torchwild_own_norms"
#: FastText's vectors have this attribute while training has moved on from `wv.vectors`, until that is composed again.
OUTDATED_KEY = "_torchwild_outdated"

#: The backend of gensim's own classes, while they are patched.
patched_backend: Backend | None = None


class Position(TypedDict):
    """How far a run has come. It is made of built-in types, so that any saved model can resume."""

    format: int
    train_count: int
    epochs: int
    next_epoch: int
    total_examples: float | None
    total_words: float | None
    corpus_size: tuple[int, int] | None  # texts and words, once an epoch has counted them
    effective_words: int
    raw_words: int
    jobs: int
    objective: str | None  # the name of the user's own loss. Files from before version 0.3 lack this and the next.
    distributed: bool


@dataclasses.dataclass
class RunView:
    """What callbacks see of the run in progress."""

    position: Position
    rank: int = 0
    #: A callback sets this to end the run after the current epoch.
    stop: bool = False
    #: Called with the model once every callback has seen the epoch that stopped the run.
    on_stop: list[Callable[[Model], None]] = dataclasses.field(default_factory=list)
    #: Whether the weights have blown up in this run.
    blown: bool = False
    #: Whether the run only measures a loss, and changes nothing.
    measures: bool = False
    #: The run's own loss, while the model shows that of a measurement which a callback has made.
    own_loss: float | None = None


@dataclasses.dataclass
class Companion:
    backend: Backend | None = None
    run: RunView | None = None
    #: The Huffman tree as kernels read it, and the kernels of `infer_vector`. Each is checked whenever it is used.
    tree: Any = None
    inference: Any = None
    #: The document vectors that the model had before the `build_vocab(update=True)` in progress.
    known_tags: int = 0
    #: The warnings that the model has given, each of which it gives only once.
    warned: set[str] = dataclasses.field(default_factory=set)
    #: Whether the corpus that was last counted is a stream.
    counted_a_stream: bool = False
    #: Whether the model is a copy of one that may still be using its `dv_mapfile`.
    copied: bool = False

    def first_time(self, warning: str) -> bool:
        """Return whether a warning has yet to be given, and note that it now is."""
        if warning in self.warned:
            return False
        self.warned.add(warning)
        return True

    def __deepcopy__(self, memo: Any) -> Companion:
        return Companion(self.backend, copied=True)

    def __reduce__(self) -> tuple[Any, ...]:
        backend: Any = self.backend
        if isinstance(backend, Torchwild):
            backend = {field.name: getattr(backend, field.name) for field in dataclasses.fields(backend)}
            if backend["objective"] is not None:
                import cloudpickle

                backend["objective"] = cloudpickle.dumps(backend["objective"])
        return dict, ({"format": FORMAT, "backend": backend},)

    @classmethod
    def restore(cls, saved: dict[str, Any]) -> Companion:
        """Rebuild one from a pickle. An option that did not exist when it was saved gets its default."""
        check_format(saved["format"])
        backend = saved["backend"]
        if isinstance(backend, dict):
            objective = backend["objective"] and pickle.loads(backend["objective"])
            backend = Torchwild(**{**backend, "objective": objective})
        return cls(backend)


def check_format(version: int) -> None:
    if version > FORMAT:
        raise ValueError("this model was saved by a newer gensim_torchwild; upgrade to use it")


def state_of(model: Model) -> Companion:
    found = vars(model).get(KEY)
    if not isinstance(found, Companion):
        found = vars(model)[KEY] = Companion.restore(found) if found else Companion()
    return found


def set_backend(model: Model, backend: Backend) -> None:
    options_of(backend)
    # Not in place: a shallow copy of the model shares the old state.
    vars(model)[KEY] = dataclasses.replace(state_of(model), backend=backend)


def backend_of(model: Model) -> Backend:
    chosen = state_of(model).backend if KEY in vars(model) else None
    return chosen or getattr(model, "_default_backend", None) or patched_backend or "gensim"


def why_not_engine(model: Model) -> str | None:
    """Return what keeps a model on gensim's loop whatever its backend, if anything does."""
    if jit.DISABLED:
        return "NUMBA_DISABLE_JIT is set, and the engine's kernels exist only as compiled code"
    own = gensim_api.own_part_of_the_loop(model)
    return own and f"it has its own {own}"


def engine_options(model: Model) -> Torchwild | None:
    """Return the options that a model trains with, or None if it is on gensim's loop."""
    options = options_of(backend_of(model))
    return None if options is None or why_not_engine(model) else options
