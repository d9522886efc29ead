"""`help()` is enough to use the package."""

import doctest
import inspect

import gensim
import pytest
from gensim.models.doc2vec import TaggedDocument
from helpers import run

import gensim_torchwild
import gensim_torchwild.models
from gensim_torchwild.bridge import disguise
from gensim_torchwild.bridge.docstrings import HEADING

PUBLIC = {name: getattr(gensim_torchwild, name) for name in gensim_torchwild.__all__}


def own_names():
    """The public names, and those methods of theirs that gensim's classes lack."""
    yield from PUBLIC.items()
    theirs = {ours: theirs for theirs, ours in disguise.OURS.items()}
    for name, kind in PUBLIC.items():
        for member in vars(kind) if inspect.isclass(kind) else ():
            is_own = member[0] != "_" and not member.startswith("on_") and not hasattr(theirs.get(kind), member)
            if is_own and inspect.isroutine(getattr(kind, member, None)) and member != "history":
                yield f"{name}.{member}", getattr(kind, member)


OWN = dict(own_names())


@pytest.mark.parametrize("name", OWN)
def test_each_name_gives_its_arguments_and_an_example_that_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = inspect.getdoc(OWN[name])
    if OWN[name] not in disguise.BUILT_IN and name != "WorkerError":
        for argument in inspect.signature(OWN[name]).parameters.keys() - {"self"}:
            assert f"\n    {argument}: " in text
    example = doctest.DocTestParser().get_doctest(text, PUBLIC | {"TaggedDocument": TaggedDocument}, name, None, 0)
    failed, attempted = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(example)
    assert attempted and not failed


def test_a_replaced_method_shows_gensims_text_and_then_what_differs(request):
    originals = {
        (theirs, ours, name): inspect.cleandoc(getattr(theirs, name).__doc__)
        for theirs, ours in disguise.OURS.items()
        for name in vars(ours)
        if (name[0] != "_" or name == "__init__")
        and str(getattr(getattr(theirs, name, 0), "__module__", "")).startswith("gensim.")
        if getattr(theirs, name).__doc__
    }
    request.getfixturevalue("patched")
    for (theirs, ours, name), original in originals.items():
        for kind in (theirs, ours):
            assert inspect.getdoc(getattr(kind, name)).startswith(original), (kind, name)
    assert len(originals) > 50 and "start_alpha=0" in gensim.models.Word2Vec.train.__doc__.partition(HEADING)[2]


def test_load_ext_is_the_patch(tmp_path):
    pytest.importorskip("IPython")
    look = "print(__import__('gensim_torchwild').is_patched())"
    cell = "\n".join(["%load_ext gensim_torchwild", look, "%unload_ext gensim_torchwild", look])
    assert run("-m", "IPython", "-c", cell, IPYTHONDIR=str(tmp_path)).stdout.split() == ["True", "False"]
