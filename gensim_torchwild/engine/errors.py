"""The engine's own exceptions."""


class WorkerError(RuntimeError):
    """A worker process, or another rank of a distributed run, died."""

    __module__ = "gensim_torchwild"


class CannotStartError(Exception):
    """This environment cannot run worker processes."""
