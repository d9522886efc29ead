"""How a worker process's failure reaches the caller."""

from __future__ import annotations

import pickle
import signal
import traceback
from typing import NamedTuple

from ..errors import WorkerError


class _WorkerTracebackError(Exception):
    """Shows a worker's traceback as the cause of its exception."""


_CAUSES = {
    "SIGKILL": "the system probably ran out of memory, or someone killed it; check the memory limit and the kernel log",
    "SIGTERM": "another program, such as a job scheduler, probably asked it to stop",
    "SIGBUS": "the memory or disk behind the shared weights probably ran out",
    "SIGSEGV": "native code crashed; run again with NUMBA_BOUNDSCHECK=1 and report what it prints",
    "SIGILL": "cached kernels were probably built for another CPU; delete the cache that show_config() names",
    "SIGXCPU": "it reached its limit of CPU time; see `ulimit -t`",
}


def death_notice(pid: int, status: int) -> WorkerError:
    if status >= 0:
        what = f"exited with status {status}: its own error, if any, is on standard error"
    else:
        name = signal.Signals(-status).name if -status in set(signal.Signals) else f"signal {-status}"
        what = f"was killed by {name}: {_CAUSES.get(name, 'another program probably sent it')}"
    return WorkerError(f"worker process {pid} {what}. The model keeps what it has learnt, and can train again.")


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
        error: BaseException
        try:
            error = pickle.loads(self.pickled)
        except Exception:
            error = WorkerError(f"a worker raised {self.trace.strip().splitlines()[-1]}")
        error.__cause__ = _WorkerTracebackError(f"\n{self.trace}")
        return error
