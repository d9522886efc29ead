"""A numba function's machine code as bytes, and back again.

Restoring it imports none of numba's compiler, which would take as long as a small job.
"""

from __future__ import annotations

import contextlib
import pickle
from collections.abc import Iterator
from typing import Any

import numba


@contextlib.contextmanager
def private_numba() -> Iterator[None]:
    """Around any use of numba's private parts, which a release of numba may rename."""
    try:
        yield
    except (ImportError, AttributeError, TypeError) as error:
        raise ImportError(
            f"gensim_torchwild does not fit numba {numba.__version__} ({error}). "
            "Install a numba from 0.60 to 0.68, or a newer gensim_torchwild."
        ) from error


with private_numba():
    from numba.core import serialize
    from numba.core.compiler import CompileResult
    from numba.core.compiler_lock import global_compiler_lock
    from numba.core.registry import cpu_target
    from numba.core.runtime import rtsys


def start_runtime() -> None:
    """Set up as much of numba as restored code needs."""
    with private_numba():
        rtsys.initialize(cpu_target.target_context)


def target() -> tuple[str, ...]:
    """The system, the CPU and the instructions that code is compiled for."""
    with private_numba():
        return tuple(cpu_target.target_context.codegen().magic_tuple())


def dump(compiled: Any) -> bytes:
    with private_numba(), global_compiler_lock:
        (result,) = compiled.overloads.values()
        return bytes(serialize.dumps(result._reduce()))


def restore(compiled: Any, code: bytes) -> None:
    start_runtime()
    with private_numba(), global_compiler_lock:
        compiled.add_overload(CompileResult._rebuild(cpu_target.target_context, *pickle.loads(code)))


def entry_point(compiled: Any) -> Any:
    (result,) = compiled.overloads.values()
    return result.entry_point
