"""The `backend` argument."""

from __future__ import annotations

import numbers
from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any, Literal, TypeAlias

#: Each is a subpackage of `kernels`, whose module `kernel` has a class named `KERNEL`.
KERNELS = ("compiled", "torch")


@dataclass(frozen=True, kw_only=True)
class Torchwild:
    """The engine with options, to pass as a model's `backend`.

    Args:
        processes: `"auto"` uses worker processes where they repay their start, and threads in the caller otherwise.
            `"always"` starts exactly `workers` processes, even more than there are CPUs. `"never"` uses threads.
        cache_corpus: Read each stream object only once, and keep its word ids for as long as it lives. It is read
            afresh by `build_vocab(update=True)`, and after an attribute of it has been assigned.
        share_negatives: Draw one set of negatives for each skip-gram window (Ji et al. 2016).
        reuse_negatives: Use each drawn negative several times, while its row is in the cache.
        private_rows: Let each worker train contended rows in a copy of its own, and merge them often.
        parallel_vocab: Count words in compiled code, then hand the counts to gensim. `None` does where it repays.
        pin_workers: Bind each worker to a CPU of its own, inside the caller's affinity mask.
        progress: Show a progress bar. `None` shows it on a terminal or in a notebook, after two seconds.
        kernel: `"compiled"`, or `"torch"` to train with torch operations.
        objective: Your own loss, `fn(hidden, positive, negatives)`, for the torch kernel.
        batch_size: Predictions in one step of the torch kernel. `None` takes up to 256, and fewer for a busy row.
        distributed: Train across the ranks of a `torch.distributed` job.

    >>> model = Word2Vec([["tea", "and", "cake"]] * 20, backend=Torchwild(cache_corpus=True))
    >>> model.backend.cache_corpus
    True
    """

    __module__ = "gensim_torchwild"

    # Every field needs a plain default: the class supplies it to pickles from before the field existed.
    processes: Literal["auto", "always", "never"] = "auto"
    cache_corpus: bool = False
    share_negatives: bool = False
    reuse_negatives: bool = True
    private_rows: bool = True
    parallel_vocab: bool | None = None
    pin_workers: bool = False
    progress: bool | None = None
    kernel: Literal["compiled", "torch"] = "compiled"
    objective: Callable[[Any, Any, Any], Any] | None = None
    batch_size: int | None = None
    distributed: bool = False

    def __post_init__(self) -> None:
        for name, known in (("processes", ("auto", "always", "never")), ("kernel", KERNELS)):
            if getattr(self, name) not in known:
                raise ValueError(f"{name} must be one of {', '.join(map(repr, known))}, not {getattr(self, name)!r}")
        for field in fields(self):
            value = getattr(self, field.name)
            if str(field.type).startswith("bool") and value not in (True, False, field.default):
                raise TypeError(f"{field.name} must be True or False, not {value!r}")
        if self.objective is not None and not callable(self.objective):
            raise TypeError(f"objective must be a function fn(hidden, positive, negatives), not {self.objective!r}")
        if self.batch_size is not None:
            if isinstance(self.batch_size, bool) or not isinstance(self.batch_size, numbers.Integral):
                raise TypeError(f"batch_size must be a whole number, not {self.batch_size!r}")
            if self.batch_size < 1:
                raise ValueError(f"batch_size must be at least 1, not {self.batch_size}")
        for name in ("objective", "batch_size"):
            if getattr(self, name) is not None and self.kernel != "torch":
                raise ValueError(f"{name} belongs to the torch kernel; add kernel='torch'")


Backend: TypeAlias = Literal["torchwild", "gensim"] | Torchwild

_DEFAULTS = Torchwild()


def options_of(backend: object) -> Torchwild | None:
    """Return the engine's options for a backend, or None for gensim's own loop."""
    if isinstance(backend, Torchwild):
        return backend
    if not isinstance(backend, str) or backend not in ("torchwild", "gensim"):
        raise ValueError(f"unknown backend {backend!r}; use 'torchwild', 'gensim' or a Torchwild(...)")
    return _DEFAULTS if backend == "torchwild" else None
