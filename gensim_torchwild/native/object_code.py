"""numba's private parts: helpers that compile quickly, and a function's machine code as bytes and back again.

Restoring it imports none of numba's compiler, which would take as long as a small job.
"""

from __future__ import annotations

import collections
import contextlib
import functools
import operator
import pickle
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numba
from numba.extending import lower_builtin

#: Closures share a name, and machine code from two files that defines one symbol would run the first for both.
_declared = collections.Counter[Any]()


@contextlib.contextmanager
def private_numba() -> Iterator[None]:
    """Wrap a use of numba's private parts, which a release of numba may rename, so that a failure names the fix."""
    try:
        yield
    except (ImportError, AttributeError, TypeError) as error:
        raise ImportError(
            f"gensim_torchwild does not fit numba {numba.__version__} ({error}). "
            "Install this package again with pip, which picks a numba that fits, or upgrade it."
        ) from error


with private_numba():
    from numba.core import serialize
    from numba.core.codegen import JITCodeLibrary
    from numba.core.compiler import CompileResult, Flags, compile_extra
    from numba.core.compiler_lock import global_compiler_lock
    from numba.core.registry import cpu_target
    from numba.core.runtime import rtsys
    from numba.core.typing import templates


def start_runtime() -> None:
    """Set up as much of numba as restored code needs."""
    with private_numba():
        rtsys.initialize(cpu_target.target_context)


def target() -> tuple[str, ...]:
    """Return the system, the CPU and the instructions that code is compiled for."""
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


def declare(name: Any, typer: Callable[..., Any], patterns: Sequence[Any], emit: Callable[..., Any]) -> None:
    """Let compiled code call `name`. `typer` gives the signature for some types of arguments, or None."""

    class Template(templates.AbstractTemplate):
        key = name

        def generic(self, args: Any, keywords: Any) -> Any:
            return None if keywords else typer(*args)

    templates.infer_global(name, numba.types.Function(Template))
    lower_builtin(name, *patterns)(emit)


class _Unfinished(JITCodeLibrary):
    """The code of one helper, which is neither optimised nor linked until an entry point needs it.

    numba would link each helper with all that it calls, optimise that, and make machine code which nothing runs.
    """

    def _optimize_functions(self, module: Any) -> None:
        pass

    def finalize(self) -> None:
        self._finalized = True

    def _get_module_for_linking(self) -> Any:
        """Return the helper with all that it calls, each once."""
        libraries = [self]
        for library in libraries:
            if isinstance(library, _Unfinished):
                libraries += [each for each in dict.fromkeys(library._linking_libraries) if each not in libraries]
        whole = self._final_module.clone()
        # numba's own come last, since their functions are linked only if something calls them by then.
        for library in sorted(libraries[1:], key=lambda each: not isinstance(each, _Unfinished)):
            module = library._final_module if isinstance(library, _Unfinished) else library._get_module_for_linking()
            whole.link_in(module, preserve=True)
        for function in whole.functions:
            if not function.is_declaration and function.linkage.name == "external":
                function.linkage = "linkonce_odr"
        return whole


def _check_numba() -> None:
    """Check that numba has the private names that are used here. If it renamed one, our override would be ignored."""
    overrides = [name for name in vars(_Unfinished) if not name.startswith("__")]
    with private_numba():
        operator.attrgetter("_finalized", *overrides)(JITCodeLibrary)
        operator.attrgetter("_reduce", "_rebuild")(CompileResult)


_check_numba()


def declare_helper(function: Callable[..., Any], inline: bool) -> None:
    """Let compiled code call a Python function. It is optimised only as a part of its callers."""
    _declared[function.__code__] += 1
    function.__qualname__ += f"_{_declared[function.__code__]}"

    @functools.cache
    def compiled(*kinds: Any) -> Any:
        with private_numba():
            flags = Flags()
            context = cpu_target.target_context
            flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = flags.no_rewrites = True
            flags.forceinline = inline
            flags.error_model = "numpy"
            library = _Unfinished(context.codegen(), function.__name__)
        return compile_extra(cpu_target.typing_context, context, function, kinds, None, flags, {}, library)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        result = compiled(*signature.args)
        context.add_linking_libs([result.library])
        return context.call_internal(builder, result.fndesc, signature, args)

    types = numba.types
    declare(function, lambda *kinds: compiled(*map(types.unliteral, kinds)).signature, [types.VarArg(types.Any)], emit)
