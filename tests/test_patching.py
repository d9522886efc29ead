"""Unchanged gensim scripts."""

import shutil

import gensim
import pytest
from gensim.models import Doc2Vec as ImportedEarly
from helpers import ALWAYS, PROGRAMS, assert_same, lee, make, run, tagged

from gensim_torchwild import is_patched, patch, unpatch


class DefinedEarly(gensim.models.Word2Vec):
    def __init__(self, *args, **kwargs):
        super().__init__(*args, **kwargs)
        self.mine = True


def test_unpatch_restores_everything():
    classes = gensim.models.Word2Vec, gensim.models.Doc2Vec, gensim.models.FastText
    before = [dict(vars(kind)) for kind in classes]
    patch()
    patch(ALWAYS)
    assert is_patched() and gensim.models.Word2Vec().backend is ALWAYS
    unpatch()
    unpatch()
    assert not is_patched() and [dict(vars(kind)) for kind in classes] == before
    assert not hasattr(make("cbow", lee(5), library=gensim.models), "history")
    with pytest.raises(ValueError, match="unknown backend"):
        patch("fast")
    assert not is_patched()


def test_earlier_imports_and_subclasses(patched):
    assert len(ImportedEarly(tagged(lee(9)), epochs=3).history) == 3
    model = DefinedEarly(lee(9), backend=ALWAYS)
    assert model.mine and len(model.history) == 5
    assert gensim.models.Doc2Vec(tagged(lee(9)), backend="gensim").history == []
    assert_same(make("dm", tagged(lee(9)), library=gensim.models), make("dm", tagged(lee(9))))


@pytest.mark.parametrize("form", [["folder/program.py"], ["-m", "folder.program"], ["folder"]], ids=" ".join)
@pytest.mark.slow
def test_the_runner_is_like_python(tmp_path, form):
    (tmp_path / "folder").mkdir()
    for name in ("program.py", "__main__.py"):
        shutil.copy(PROGRAMS / "describes_its_start.py", tmp_path / "folder" / name)
    ((tmp_path if "-m" in form else tmp_path / "folder") / "sibling.py").touch()
    arguments = [*form, "-m", "--help", "two words"]
    plain, ours = (run(*runner, *arguments, status=7, cwd=tmp_path) for runner in ([], ["-m", "gensim_torchwild"]))
    assert ours.stdout == plain.stdout
    assert (plain.stderr, ours.stderr) == ("False\n", "True\n")


def test_the_runners_errors(tmp_path):
    assert "usage:" in run("-m", "gensim_torchwild", status=2).stderr
    assert "can't open file" in run("-m", "gensim_torchwild", tmp_path / "missing.py", status=2).stderr
    assert "No module named missing" in run("-m", "gensim_torchwild", "-m", "missing", status=1).stderr
    assert "ZeroDivisionError" in run("-m", "gensim_torchwild", PROGRAMS / "raises.py", status=1).stderr


@pytest.mark.slow
def test_child_processes_are_patched_too(tmp_path):
    assert run("-m", "gensim_torchwild", PROGRAMS / "child_processes_are_patched_too.py").stdout == "True [5] [5, 5]\n"


@pytest.mark.parametrize("form", [["-m", "ends"], ["ends.py"], ["."]], ids=" ".join)
def test_a_program_that_exits_keeps_its_classes(tmp_path, form):
    lines = "import atexit, pickle", "class Kept: pass", "atexit.register(pickle.dumps, Kept())", "raise SystemExit"
    for name in ("ends.py", "__main__.py"):
        (tmp_path / name).write_text("\n".join(lines))
    assert not run("-m", "gensim_torchwild", *form, cwd=tmp_path).stderr
