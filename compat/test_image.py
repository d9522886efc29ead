"""The steps of the Dockerfile in docs/platforms.md, in a fresh environment in the place of an image."""

import os
import re
import shlex
import shutil
import subprocess
import sys

import pytest
from helpers import ROOT, lee, make, tagged

SERVE = """
import importlib.util, logging, gensim_torchwild as tw
logging.basicConfig(level=logging.INFO)
model = tw.Doc2Vec.load("model", mmap="r")
print(model.dv.most_similar_batch(model.infer_vectors([["the"]]))[0].shape, importlib.util.find_spec("torch"))
"""


@pytest.mark.timeout(1200)
def test_the_recipe_serves_without_torch_or_compiling(tmp_path):
    recipe = re.search(r"```dockerfile\n(.*?)```", (ROOT / "docs/platforms.md").read_text(), re.DOTALL)[1]
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "image"], check=True)
    variables = {**os.environ, "PATH": f"{tmp_path}/image/bin:{os.environ['PATH']}", "PYTHONPATH": ""}
    for line in re.sub(r" *\\\n", "", recipe).splitlines()[1:]:
        step, rest = re.sub(r"(?<=[ =])/", f"{tmp_path}/", line).split(" ", 1)
        if step == "COPY":
            source, target = rest.split()
            shutil.copytree(ROOT / source, target, ignore=shutil.ignore_patterns(".*", "tests"))
        elif step == "ENV":
            variables |= dict(each.split("=", 1) for each in shlex.split(rest))
        else:
            subprocess.run(rest, shell=True, check=True, env=variables, cwd=tmp_path)
    make("dbow", tagged(lee(30)), vector_size=100).save(str(tmp_path / "model"))
    done = subprocess.run(["python", "-c", SERVE], env=variables, cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout == "(1, 10) None\n" and "compiling" not in done.stderr, done.stderr
