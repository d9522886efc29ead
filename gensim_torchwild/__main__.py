"""Run a Python program with gensim's Word2Vec, Doc2Vec and FastText on the engine.

usage: python -m gensim_torchwild [--workers N] script.py [ARGS ...]
       python -m gensim_torchwild [--workers N] -m module [ARGS ...]
       python -m gensim_torchwild --compile       fill the kernel cache, for an image build
       python -m gensim_torchwild --show-config   print what a bug report needs

--workers N takes the place of every model's own `workers`; -1 means all usable CPUs.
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
from typing import Any

from ._patch import patch_on_import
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


def _run_script(path: str) -> dict[str, Any]:
    """`runpy.run_path` would change `sys.argv[0]` and `__package__`, by which scripts tell how they were started."""
    if not (getattr(sys.flags, "safe_path", False) or sys.flags.isolated):
        sys.path[0] = os.path.dirname(os.path.realpath(path))
    main = sys.modules["__main__"] = types.ModuleType("__main__")
    vars(main).update(__file__=path, __builtins__=builtins)
    exec(compile(Path(path).read_bytes(), path, "exec", dont_inherit=True), vars(main))
    return vars(main)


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
    if as_module:
        names = runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
    elif os.path.isdir(sys.argv[0]) or zipfile.is_zipfile(sys.argv[0]):
        names = runpy.run_path(os.path.abspath(sys.argv[0]), run_name="__main__")
    elif os.path.exists(sys.argv[0]):
        names = _run_script(os.path.abspath(sys.argv[0]))
    else:
        print(f"{sys.executable}: can't open file {sys.argv[0]!r}: there is no such file", file=sys.stderr)
        raise SystemExit(2)
    vars(sys.modules["__main__"]).update(names)  # the script's threads and exit handlers may still pickle them


if __name__ == "__main__":
    _main(sys.argv[1:])
