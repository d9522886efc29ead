"""`python -m gensim_torchwild`: run a Python program with gensim's Word2Vec, Doc2Vec and FastText on the engine."""

from __future__ import annotations

import argparse
import builtins
import os
import re
import runpy
import sys
import types
import zipfile
from pathlib import Path

from ._options import Torchwild
from .patching.switch import patch_on_import
from .system.machine import WORKERS_VARIABLE

_USAGE = """%(prog)s [options] script.py [ARGS ...]
       %(prog)s [options] -m module [ARGS ...]
       %(prog)s --compile | --show-config"""


def _worker_count(text: str) -> str:
    if not re.fullmatch("-1|[1-9][0-9]*", text):
        raise argparse.ArgumentTypeError(f"takes a number of at least 1, or -1 for all usable CPUs, not {text!r}")
    return text


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m gensim_torchwild",
        usage=_USAGE,
        description="Run a Python program with gensim's Word2Vec, Doc2Vec and FastText on the engine.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("--workers", type=_worker_count, metavar="N", help="replace every model's workers; -1 means all usable CPUs")
    add("--cache-corpus", action="store_true", help="read each stream only once, and keep its word ids")
    add("--compile", action="store_true", help="fill the kernel cache, as for a container image")
    add("--show-config", action="store_true", help="print what a bug report needs")
    add("-m", dest="as_module", action="store_true", help="run a module, as python -m does")
    add("program", nargs=argparse.REMAINDER, help="the script or module, and its own arguments")
    return parser


def _run(name: str, as_module: bool) -> None:
    """Run a program as the interpreter does.

    The public functions of `runpy` would take `__main__` away again before the program's exit handlers have run.
    """
    main = sys.modules["__main__"] = types.ModuleType("__main__")
    vars(main)["__builtins__"] = builtins
    run_module = runpy._run_module_as_main  # type: ignore[attr-defined]
    path = os.path.abspath(name)
    # Unless it was told not to, Python has put the working folder first on the path. A script gets its own there.
    has_first_entry = not (getattr(sys.flags, "safe_path", False) or sys.flags.isolated)
    if as_module:
        run_module(name)
    elif os.path.isdir(path) or zipfile.is_zipfile(path):
        if has_first_entry:
            del sys.path[0]
        sys.path.insert(0, path)
        sys.argv[0] = path
        run_module("__main__", False)
    elif os.path.exists(path):
        if has_first_entry:
            sys.path[0] = os.path.dirname(os.path.realpath(path))
        main.__file__ = path
        exec(compile(Path(path).read_bytes(), path, "exec", dont_inherit=True), vars(main))
    else:
        print(f"{sys.executable}: can't open file {name!r}: there is no such file", file=sys.stderr)
        raise SystemExit(2)


def _main() -> None:
    parser = _parser()
    options = parser.parse_args()
    if not (options.program or options.compile or options.show_config):
        parser.error("name a script to run, or a module after -m")
    if options.workers:
        os.environ[WORKERS_VARIABLE] = options.workers
    if options.show_config:
        from ._config import show_config

        show_config()
    if options.compile:
        from .models.precompile import compile_all

        print(f"kernels for this CPU are in {compile_all()}")
    if options.program:
        patch_on_import(Torchwild(cache_corpus=True) if options.cache_corpus else "torchwild")
        sys.argv[:] = options.program
        _run(sys.argv[0], options.as_module)


if __name__ == "__main__":
    _main()
