"""The kernel cache is never stale, and mends itself."""

import os
import shutil
import sys

import pytest
from helpers import ROOT, built, lee, program, run, start

from gensim_torchwild.native import ahead, cache
from gensim_torchwild.native.jit import Entry
from gensim_torchwild.system import machine


@pytest.fixture
def package(tmp_path):
    """A copy that can be edited, and the variables that make a program use it and an empty cache."""
    ignore = shutil.ignore_patterns("__pycache__")
    shutil.copytree(ROOT / "gensim_torchwild", tmp_path / "gensim_torchwild", ignore=ignore)
    variables = {
        "PYTHONPATH": str(tmp_path),
        "NUMBA_CACHE_DIR": str(tmp_path / "cache"),
        "PYTHONDONTWRITEBYTECODE": "1",
    }
    return tmp_path / "gensim_torchwild", variables


def counted(*arguments, **variables):
    """What a small compiled function gave, and whether it had to be compiled."""
    done = program("small_entry", *arguments, **variables)
    return done.stdout.split()[0], "compiling _tick" in done.stderr


def test_an_edit_to_a_primitive_is_compiled(package):
    folder, variables = package
    assert [counted(**variables) for _ in range(2)] == [("7", True), ("7", False)]
    source = folder / "native/primitives.py"
    before = source.stat()
    source.write_text(source.read_text().replace('expected, new, "acq_rel"', 'expected, expected, "acq_rel"'))
    os.utime(source, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert counted(**variables) == ("6", True)


def test_every_source_of_compiled_code_is_in_the_digest(package, monkeypatch):
    folder, _ = package
    monkeypatch.setattr(cache.importlib.resources, "files", lambda name: folder)
    for source in folder.rglob("*.py"):
        before, text = cache._digest(), source.read_bytes()
        source.write_bytes(text + b"#")
        assert cache._digest() != before or b"\n@Entry" not in text and b"\n@inline" not in text, source


@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: data[:-99], lambda d: d[:999] + bytes(512) + d[1511:]]
)
def test_a_damaged_file_is_compiled_again(tmp_path, damage):
    assert counted(NUMBA_CACHE_DIR=str(tmp_path)) == ("7", True)
    (file,) = tmp_path.rglob("_tick-" + "?" * 16)
    file.write_bytes(damage(file.read_bytes()))
    assert [counted(NUMBA_CACHE_DIR=str(tmp_path)) for _ in range(2)] == [("7", True), ("7", False)]


def test_without_a_writable_folder_it_compiles_and_says_so(tmp_path):
    (tmp_path / "file").touch()
    done = program("small_entry", NUMBA_CACHE_DIR=str(tmp_path / "file"))
    assert done.stdout.startswith("7") and "not kept" in done.stderr


@pytest.mark.skipif(machine.usable_cpus() < 2, reason="there is no other core")
def test_another_process_compiles_the_kernel_and_the_bits_are_the_same(tmp_path):
    first = program("compiles_ahead", NUMBA_CACHE_DIR=str(tmp_path))
    one_cpu = "taskset", "-c", str(min(os.sched_getaffinity(0)))
    alone = program("compiles_ahead", prefix=one_cpu, NUMBA_CACHE_DIR=str(tmp_path / "other")).stdout.split()
    assert "is compiling" in first.stderr and first.stdout.split() == ["False", alone[1]] and alone[0] == "True"


@pytest.mark.skipif(machine.usable_cpus() < 2, reason="there is no other core")
def test_an_executable_that_is_no_python_is_not_waited_for(tmp_path, monkeypatch):
    (host := tmp_path / "host").write_text("#!/bin/sh\nexec sleep 900\n")
    host.chmod(0o755)
    monkeypatch.setattr(ahead, "_children", {})
    monkeypatch.setattr(ahead, "_asked", {})
    monkeypatch.setattr(ahead, "_PATIENCE", 0.1)
    monkeypatch.setattr(sys, "executable", str(host))
    ahead.start("unheard", "", "", "")
    ahead.wait("unheard")
    assert [child.returncode for child in ahead._children.values()] == [-9]
    ahead._end()


def test_a_script_that_makes_no_model_starts_no_compilation(tmp_path):
    (tmp_path / "short.py").write_text(
        "import gensim.models, psutil  # for Word2Vec and FastText\nprint(psutil.Process().children())\n"
    )
    done = run("-m", "gensim_torchwild", tmp_path / "short.py", NUMBA_CACHE_DIR=str(tmp_path))
    assert (done.stdout, done.stderr) == ("[]\n", "")


def test_only_the_kernel_of_an_existing_model_is_compiled_ahead(monkeypatch):
    started = []
    monkeypatch.setattr(Entry, "lacking", lambda entry, *example: entry.function.__name__)
    monkeypatch.setattr(ahead, "start", lambda name, *rest: started.append(name))
    built("cbow", lee(9))
    assert set(started) == {"word2vec"}


def test_closures_that_were_compiled_apart_stay_apart(tmp_path):
    """As the kernels of Word2Vec and FastText are, each in a process of its own."""
    printed = [
        program("two_closures", *which, NUMBA_CACHE_DIR=str(tmp_path)).stdout.split() for which in ("0", "1", "01")
    ]
    assert printed == [["5050"], ["10100"], ["5050", "10100"]]


def test_imported_from_a_zip(package):
    folder, variables = package
    variables["PYTHONPATH"] = shutil.make_archive(folder.parent / "bundle", "zip", folder.parent, folder.name)
    first, second = (program("small_entry", **variables) for _ in range(2))
    assert "bundle.zip" in first.stdout and "compiling" in first.stderr and second.stderr == ""


@pytest.mark.slow
def test_rivals_fill_one_cache_which_serves_every_size(tmp_path):
    rivals = [start("logged_run", size, variables={"NUMBA_CACHE_DIR": str(tmp_path)}) for size in (8, 50, 300)]
    logs = "".join(rival.communicate(timeout=200)[1] for rival in rivals)
    assert [rival.returncode for rival in rivals] == [0, 0, 0], logs
    later = program("logged_run", 9, NUMBA_CACHE_DIR=str(tmp_path))
    assert "compiling" not in later.stderr and later.stdout == "numba's compiler was not imported\n"


def test_with_numba_switched_off_gensims_loop_trains():
    assert "gensim's own loop: NUMBA_DISABLE_JIT is set" in program("logged_run", 9, NUMBA_DISABLE_JIT="1").stderr


@pytest.mark.parametrize(
    "lacking",
    [
        "compiler.CompileResult _reduce",
        *(
            f"codegen.JITCodeLibrary {name}"
            for name in ("_optimize_functions", "_finalized", "_get_module_for_linking")
        ),
    ],
)
def test_a_numba_that_does_not_fit(lacking):
    assert "does not fit numba" in program("with_another_numba", *f"numba.core.{lacking}".split(), status=1).stderr


@pytest.mark.timeout(900)
def test_compile_leaves_nothing_for_later():
    """Whatever the cache holds already, it must have asked for every function that one machine can need."""
    assert program("compiles_everything", timeout=800).stdout == f"kernels for this CPU are in {cache.ROOT}\n[]\n"
