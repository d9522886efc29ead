"""Imports point down only, and each foreign concern has one home."""

import ast
import graphlib
import re

from helpers import ROOT

PACKAGE = ROOT / "gensim_torchwild"
#: Lowest first.
LAYERS = [
    "_version", "system", "native", "kernels", "corpus", "engine", "_options", "bridge", "inputs", "files", "vectors",
    "phrases", "models", "patching", "_config",
]  # fmt: skip
ENTRY_POINTS = ("__init__", "__main__")
SOURCES = {".".join(path.relative_to(PACKAGE).with_suffix("").parts): path for path in PACKAGE.rglob("*.py")}


def imports_of(module):
    """Every name that a module imports, anywhere in it. This package's own begin with a dot."""
    for node in ast.walk(ast.parse(SOURCES[module].read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = ["", *module.split(".")[: -node.level]] if node.level else []
            yield from (".".join([*base, *filter(None, [node.module]), alias.name]) for alias in node.names)


def users_of(*prefixes):
    return {module for module in SOURCES if any(f"{name}.".startswith(prefixes) for name in imports_of(module))}


def test_imports_point_down():
    for module in SOURCES.keys() - ENTRY_POINTS:
        layers = {name.split(".")[1] for name in imports_of(module) if name.startswith(".")}
        assert max(map(LAYERS.index, layers), default=0) <= LAYERS.index(module.split(".")[0]), module


def test_no_modules_import_each_other():
    def modules_in(names):
        return {part for name in names for part in (name[1:], name[1:].rpartition(".")[0]) if name[0] == "."}

    graph = {module: modules_in(imports_of(module)) & SOURCES.keys() for module in SOURCES}
    assert any(graph.values())
    graphlib.TopologicalSorter(graph).prepare()


def test_nothing_that_a_worker_needs_knows_gensim():
    assert min(LAYERS.index(module.split(".")[0]) for module in users_of("gensim.")) == LAYERS.index("bridge")


def test_only_native_uses_the_private_parts_of_numba():
    assert {module.split(".")[0] for module in users_of("numba.core.", "numba.cpython.", "llvmlite.ir.")} == {"native"}


def test_one_file_touches_llvm():
    assert users_of("llvmlite.ir.") == {"native.primitives"}


def test_platforms_differ_in_one_folder():
    marks = re.compile(r"sys\.platform|os\.name|hasattr\(os,|import fcntl|\"/proc/|\"/sys/|sched_[gs]etaffinity")
    found = {module.rpartition(".")[0] for module, path in SOURCES.items() if marks.search(path.read_text("utf-8"))}
    assert found == {"system"}


def test_no_mode_is_tested_by_name():
    named = re.compile(r"\"(skipgram|cbow|dbow|dbow_words|dm|concat)\"(?!, 1\))")
    found = {module for module, path in SOURCES.items() if named.search(path.read_text("utf-8"))}
    assert found == {"kernels.interface", "models.training.spec"}
