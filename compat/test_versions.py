"""Model files between the oldest and the newest environment, which `make compat` builds."""

import subprocess
from pathlib import Path

import pytest

ENVIRONMENTS = Path(__file__).parent.parent / ".envs"
PRELUDE = """
import importlib, sys
from gensim.models.doc2vec import TaggedDocument
from gensim.test.utils import common_texts
library, path = importlib.import_module(sys.argv[1]), sys.argv[2]
texts = common_texts * 9
corpora = {"Word2Vec": texts, "Doc2Vec": [TaggedDocument(words, [n, "all"]) for n, words in enumerate(texts)]}
"""
WRITE = """
for name, corpus in corpora.items():
    getattr(library, name)(corpus, min_count=1, hs=1, sample=0, compute_loss=True).save(path + name, sep_limit=500)
"""
READ = """
for name, corpus in corpora.items():
    model = getattr(library, name).load(path + name)
    before = model.wv.vectors.copy()
    model.train(corpus, total_examples=len(corpus), epochs=1)
    assert (model.wv.vectors != before).any()
"""


def run(environment, code, library, path):
    command = [ENVIRONMENTS / environment / "bin/python", "-c", PRELUDE + code, library, path]
    return subprocess.run(command, capture_output=True, text=True, timeout=200)


@pytest.mark.parametrize(("writer", "reader"), [("oldest", "newest"), ("newest", "oldest")])
def test_files_cross_wherever_gensims_do(tmp_path, writer, reader):
    for library in ("gensim.models", "gensim_torchwild"):
        assert run(writer, WRITE, library, tmp_path / library).returncode == 0
    gensims = run(reader, READ, "gensim.models", tmp_path / "gensim.models")
    print(
        f"gensim's own files, {writer} to {reader}:", gensims.stderr.splitlines()[-1] if gensims.returncode else "fine"
    )
    assert writer == "newest" or gensims.returncode == 0
    for made_by, read_by in [
        ("gensim_torchwild", "gensim.models"),
        ("gensim.models", "gensim_torchwild"),
        ("gensim_torchwild",) * 2,
    ]:
        found = run(reader, READ, read_by, tmp_path / made_by)
        assert found.returncode == gensims.returncode, found.stderr
