"""Run a Python program with gensim's Word2Vec, Doc2Vec and FastText on the engine.

usage: python -m gensim_torchwild [OPTIONS] script.py [ARGS ...]
       python -m gensim_torchwild [OPTIONS] -m module [ARGS ...]
       python -m gensim_torchwild --compile       fill the kernel cache, for an image build
       python -m gensim_torchwild --show-config   print what a bug report needs

--workers N      takes the place of every model's own `workers`; -1 means all usable CPUs
--cache-corpus   reads a stream only once for each model, and keeps its word ids
"""

from __future__ import annotations

import builtins
import os
import re
import runpy
import sys
import types
import zipfile
from pathlib import Path

from ._options import Backend, Torchwild
from .patching.switch import patch_on_import
from .system.machine import WORKERS_VARIABLE

_USAGE = __doc__


def _set_workers(arguments: list[str]) -> list[str]:
    """Gives the arguments after the option."""
    _, count, *rest = [*arguments[0].split("=", 1), *arguments[1:], ""]
    if not re.fullmatch("-1|[1-9][0-9]*", count):
        print(f"--workers takes a number of at least 1, or -1 for all usable CPUs, not {count!r}", file=sys.stderr)
        raise SystemExit(2)
    os.environ[WORKERS_VARIABLE] = count
    return rest[:-1]


def _run(name: str, as_module: bool) -> None:
    """As the interpreter does. The public functions of `runpy` take `__main__` away again, before exit handlers run."""
    main = sys.modules["__main__"] = types.ModuleType("__main__")
    vars(main)["__builtins__"], run_module = builtins, runpy._run_module_as_main  # type: ignore[attr-defined]
    path, on_path = os.path.abspath(name), not (getattr(sys.flags, "safe_path", False) or sys.flags.isolated)
    if as_module:
        run_module(name)
    elif os.path.isdir(path) or zipfile.is_zipfile(path):
        sys.path[:on_path] = sys.argv[:1] = [path]
        run_module("__main__", False)
    elif os.path.exists(path):
        sys.path[:on_path], main.__file__ = [os.path.dirname(os.path.realpath(path))] * on_path, path
        exec(compile(Path(path).read_bytes(), path, "exec", dont_inherit=True), vars(main))
    else:
        print(f"{sys.executable}: can't open file {name!r}: there is no such file", file=sys.stderr)
        raise SystemExit(2)


def _main(arguments: list[str]) -> None:
    if arguments[:1] in (["-h"], ["--help"]):
        print(_USAGE)
        return
    if arguments == ["--compile"]:
        from .models.precompile import compile_all

        print(f"kernels for this CPU are in {compile_all()}")
        return
    backend: Backend = "torchwild"
    while arguments and arguments[0].partition("=")[0] in ("--workers", "--cache-corpus", "--show-config"):
        if arguments[0] == "--cache-corpus":
            backend, arguments = Torchwild(cache_corpus=True), arguments[1:]
            continue
        if arguments[0] != "--show-config":
            arguments = _set_workers(arguments)
            continue
        from ._config import show_config

        show_config()
        if not (arguments := arguments[1:]):
            return
    as_module = arguments[:1] == ["-m"]
    if len(arguments) <= as_module or arguments[as_module].startswith("-"):
        print(_USAGE, file=sys.stderr)
        raise SystemExit(2)
    patch_on_import(backend)
    sys.argv[:] = arguments[as_module:]
    _run(sys.argv[0], as_module)


if __name__ == "__main__":
    _main(sys.argv[1:])
