"""Run a Python program with gensim's Word2Vec, Doc2Vec and FastText on the engine.

usage: python -m gensim_torchwild [--workers N] script.py [ARGS ...]
       python -m gensim_torchwild [--workers N] -m module [ARGS ...]
       python -m gensim_torchwild --compile       fill the kernel cache, for an image build
       python -m gensim_torchwild --show-config   print what a bug report needs

--workers N takes the place of every model's own `workers`; -1 means all usable CPUs.
"""

from __future__ import annotations

import builtins
import importlib.machinery
import importlib.util
import os
import pkgutil
import re
import runpy
import sys
import types

from ._patch import patch_on_import
from .system.machine import WORKERS_VARIABLE

_USAGE = __doc__


def _run_script(path: str) -> None:
    """Unlike `runpy`, leave the script as `__main__` for good: its threads and exit handlers may need it."""
    path = os.path.abspath(path)
    try:
        with open(path, "rb") as file:
            source = file.read()
    except OSError as error:
        print(f"{sys.executable}: can't open file {path!r}: [Errno {error.errno}] {error.strerror}", file=sys.stderr)
        raise SystemExit(2) from None
    module = sys.modules["__main__"] = types.ModuleType("__main__")
    loader = importlib.machinery.SourceFileLoader("__main__", path)
    vars(module).update(__file__=path, __cached__=None, __builtins__=builtins, __loader__=loader)
    exec(compile(source, path, "exec", dont_inherit=True), vars(module))


def _set_workers(arguments: list[str]) -> list[str]:
    """Gives the arguments after the option."""
    _, count, *rest = [*arguments[0].split("=", 1), *arguments[1:], ""]
    if not re.fullmatch("-1|[1-9][0-9]*", count):
        print(f"--workers takes a number of at least 1, or -1 for all usable CPUs, not {count!r}", file=sys.stderr)
        raise SystemExit(2)
    os.environ[WORKERS_VARIABLE] = count
    return rest[:-1]


def _main(arguments: list[str]) -> None:
    if arguments[:1] in (["-h"], ["--help"]):
        print(_USAGE)
        return
    if arguments == ["--compile"]:
        from .models.precompile import compile_all

        print(f"kernels for this CPU are in {compile_all()}")
        return
    while arguments and arguments[0].partition("=")[0] in ("--workers", "--show-config"):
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
    patch_on_import("torchwild")
    sys.argv[:] = arguments[as_module:]
    target = sys.argv[0]
    if as_module:
        runpy.run_module(target, run_name="__main__", alter_sys=True)
        return
    package = pkgutil.get_importer(target) is not None  # a folder or a zip file with a __main__.py
    if not (getattr(sys.flags, "safe_path", False) or sys.flags.isolated):
        sys.path[:1] = [] if package else [os.path.dirname(os.path.realpath(target))]
    if package:
        sys.path.insert(0, os.path.abspath(target))
        spec = importlib.machinery.PathFinder.find_spec("__main__", sys.path[:1])
        if spec is None or spec.loader is None:
            raise SystemExit(f"{sys.executable}: can't find '__main__' module in {target!r}")
        module = sys.modules["__main__"] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
    elif target.endswith(".pyc"):
        runpy.run_path(target, run_name="__main__")
    else:
        _run_script(target)


if __name__ == "__main__":
    _main(sys.argv[1:])
