"""Unchanged gensim scripts."""

import gensim
import pytest
from gensim.models import Doc2Vec as ImportedEarly
from helpers import ALWAYS, assert_same, lee, make, run, script, tagged

import gensim_torchwild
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
    assert gensim.models.Doc2Vec.train is gensim_torchwild.Doc2Vec.train
    assert_same(make("dm", tagged(lee(9)), library=gensim.models), make("dm", tagged(lee(9))))


def test_fasttext_stays_on_gensims_loop(patched, caplog, tmp_path):
    settings = {"vector_size": 8, "bucket": 99, "workers": 1, "epochs": 2}
    model = gensim.models.FastText(lee(9), **settings)
    assert [record.getMessage() for record in caplog.records if record.name == "gensim_torchwild"] == [
        "FastText trains on gensim's own loop: the engine does not train FastText's subwords"
    ]
    model.save(str(tmp_path / "model"))
    unpatch()
    assert_same(gensim.models.FastText.load(str(tmp_path / "model")), gensim.models.FastText(lee(9), **settings))


PROGRAM = """
    import atexit, os, pickle, sys
    def here(): pass
    print(sys.argv, sys.path[0], __name__, __file__, __package__, __spec__ and __spec__.name, "numpy" in sys.modules)
    assert pickle.loads(pickle.dumps(here)) is here
    import sibling
    from gensim.models import Word2Vec
    print(hasattr(Word2Vec([["a", "b"] * 9]), "history"), file=sys.stderr)
    sys.exit(7)
"""


@pytest.mark.parametrize("form", [["folder/program.py"], ["-m", "folder.program"], ["folder"]], ids=" ".join)
def test_the_runner_is_like_python(tmp_path, form):
    (tmp_path / "folder").mkdir()
    for name in ("program.py", "__main__.py"):
        script(tmp_path / "folder", PROGRAM, name)
    script(tmp_path if "-m" in form else tmp_path / "folder", "", "sibling.py")
    arguments = [*form, "-m", "--help", "two words"]
    plain, ours = (run(*runner, *arguments, status=7, cwd=tmp_path) for runner in ([], ["-m", "gensim_torchwild"]))
    assert ours.stdout == plain.stdout
    assert (plain.stderr, ours.stderr) == ("False\n", "True\n")


def test_the_runners_errors(tmp_path):
    assert "usage:" in run("-m", "gensim_torchwild", status=2).stderr
    assert "can't open file" in run("-m", "gensim_torchwild", tmp_path / "missing.py", status=2).stderr
    assert "No module named missing" in run("-m", "gensim_torchwild", "-m", "missing", status=1).stderr
    assert "ZeroDivisionError" in run("-m", "gensim_torchwild", script(tmp_path, "1 / 0"), status=1).stderr


def test_child_processes_are_patched_too(tmp_path):
    code = """
        import multiprocessing, joblib
        from gensim_torchwild import Doc2Vec, is_patched
        from gensim.models import Word2Vec
        def epochs(_):
            return len(Word2Vec([["a", "b"] * 9]).history)
        if __name__ == "__main__":
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                print(is_patched(), pool.map(epochs, [0]), joblib.Parallel(2)(map(joblib.delayed(epochs), (0, 1))))
    """
    assert run("-m", "gensim_torchwild", script(tmp_path, code)).stdout == "True [5] [5, 5]\n"
