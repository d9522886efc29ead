"""The package as it is installed, its examples, and gensim's own tests."""

import ast
import os
import re
import shutil
import subprocess

import gensim
import pytest
from gensim_suite import run_suite
from helpers import PROGRAMS, ROOT, program, run, torchrun_command

import gensim_torchwild


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_gensims_own_tests():
    run_suite("word2vec and doc2vec", "patch", "auto")


def test_the_public_surface_is_documented():
    manual = (ROOT / "docs/api.md").read_text()
    for name in [*gensim_torchwild.__all__, *gensim_torchwild.Torchwild.__dataclass_fields__]:
        assert f"`{name}" in manual
    assert all(getattr(gensim_torchwild, name) for name in gensim_torchwild.__all__)


@pytest.mark.slow
def test_every_snippet_of_the_manual_runs(tmp_path):
    pytest.importorskip("datasets")
    pages = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    done = run(*torchrun_command(1), PROGRAMS / "runs_the_manual.py", *pages, cwd=tmp_path, GLOO_SOCKET_IFNAME="lo")
    assert done.stdout.count("ran a snippet") == sum(page.read_text().count("```python") for page in pages) > 0


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_installs_and_trains_outside_the_checkout(tmp_path, source):
    pytest.importorskip("build")
    copy = tmp_path / "copy"
    shutil.copytree(ROOT / "gensim_torchwild", copy / "gensim_torchwild", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("setup.cfg", "pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, copy)
    if source == "wheel":
        run("-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, copy)
        target = next(tmp_path.glob("*.whl"))
    else:
        for command in ("init", "add .", "-c user.name=test -c user.email=test@example.invalid commit -m test"):
            subprocess.run(["git", *command.split()], cwd=copy, check=True, capture_output=True)
        target = f"git+{copy.as_uri()}"
    run(
        "-m", "pip", "install", "--no-deps", "--no-build-isolation", "--no-index", "--target", tmp_path / "site", target
    )
    outside = {"cwd": tmp_path, "PYTHONPATH": f"{tmp_path / 'site'}{os.pathsep}{ROOT / 'tests'}"}
    done = program("shows_config", tmp_path, **outside)
    assert str(tmp_path / "site") in done.stdout and (tmp_path / "site/gensim_torchwild/py.typed").exists()

    pasted = re.search(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1]
    neighbours = ast.literal_eval(run("-c", pasted, **outside).stdout.splitlines()[-1])
    saved = gensim.models.Doc2Vec.load(str(tmp_path / "articles.model"))
    assert type(saved) is gensim.models.Doc2Vec and len(saved.history) == saved.epochs
    assert dict(saved.dv.most_similar(0, topn=3)) == pytest.approx(dict(neighbours))


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        (["demo.py"], "times as fast"),
        (["classify.py"], "wrote loss.png"),
        (["resume.py"], "resuming after epoch 12"),
        (["margin_loss.py"], "found their own vector"),
        (["phrases_to_neighbours.py"], "west_bank: "),
        (["serve_fasttext.py"], "government: Government (1.00)"),
        (["sweep.py"], "best: vector_size="),
        (["json_lines_to_model.py"], "most like article 0: article"),
        (["-m", "gensim_torchwild", "unchanged_script.py"], "training on the compiled kernel"),
    ],
    ids=lambda value: value[-1] if isinstance(value, list) else "",
)
@pytest.mark.slow
def test_examples(tmp_path, command, expected):
    pytest.importorskip("matplotlib")
    done = run(*command[:-1], ROOT / "examples" / command[-1], cwd=tmp_path)
    assert expected in done.stdout + done.stderr
    if command == ["margin_loss.py"]:
        assert int(done.stdout.split()[0]) > 240


@pytest.mark.parametrize(
    "name", ["node_embeddings", "item_embeddings", "events_to_recommendations", "nightly_update", "sklearn_pipeline"]
)
@pytest.mark.slow
def test_examples_beat_their_baselines(tmp_path, name):
    pytest.importorskip("matplotlib")
    printed = run(ROOT / "examples" / f"{name}.py", cwd=tmp_path).stdout.splitlines()[-1]
    score, baseline = map(float, re.findall(r"([\d.]+)%", printed))
    assert baseline + 5 < score < 100
