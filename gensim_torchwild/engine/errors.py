"""The engine's own exceptions, and the way in which any exception gets from a worker process to its caller."""

from __future__ import annotations

import pickle
import traceback
from typing import NamedTuple


class WorkerError(RuntimeError):
    """A worker process, or another rank of a distributed run, died.

    The message names the likely cause. A model keeps what it has learnt, and can be saved or trained again.

    >>> issubclass(WorkerError, RuntimeError)
    True
    """

    __module__ = "gensim_torchwild"


class CannotStartError(Exception):
    """This environment cannot run worker processes."""


class _WorkerTracebackError(Exception):
    """This shows a worker's traceback as the cause of its exception."""


class Failure(NamedTuple):
    """An exception on its way out of a worker."""

    pickled: bytes
    trace: str

    @classmethod
    def of(cls, error: BaseException) -> Failure:
        import cloudpickle

        trace = "".join(traceback.format_exception(error))
        try:
            return cls(cloudpickle.dumps(error), trace)
        except Exception:
            return cls(b"", trace)

    def exception(self) -> BaseException:
        """Return the exception itself, or a `WorkerError` with its text if it cannot be rebuilt here."""
        error: BaseException
        try:
            error = pickle.loads(self.pickled)
        except Exception:
            error = WorkerError(f"a worker raised {self.trace.strip().splitlines()[-1]}")
        error.__cause__ = _WorkerTracebackError(f"\n{self.trace}")
        return error
