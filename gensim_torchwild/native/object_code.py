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


def compile_module(module: Any) -> bytes:
    """The machine code of an LLVM module, optimised as numba's own functions are."""
    with private_numba(), global_compiler_lock:
        library = cpu_target.target_context.codegen().create_library(module.name)
        library.enable_object_caching()
        blank = library.create_ir_module(module.name)
        module.triple, module.data_layout = blank.triple, blank.data_layout
        library.add_ir_module(module)
        library.finalize()
        return pickle.dumps(library.serialize_using_object_code())


def link(code: bytes, name: str) -> tuple[Any, int]:
    """Load what `compile_module` gave. Gives an object that keeps it loaded, and the address of one function."""
    with private_numba(), global_compiler_lock:
        library = cpu_target.target_context.codegen().unserialize_library(pickle.loads(code))
        return library, library.get_pointer_to_function(name)


def entry_point(compiled: Any) -> Any:
    (result,) = compiled.overloads.values()
    return result.entry_point
