"""Runs each Python snippet of some pages, as written, among the names and files that the pages take for granted."""

import collections
import gzip
import re
import sys
from pathlib import Path

import datasets
import numpy as np
import polars
import pyarrow.parquet
import torch
from helpers import Counted, joined, lee, tagged

import gensim_torchwild as ours

texts = [[*text, "king", "queen"] for text in lee(60)]
walks = np.random.default_rng(0).integers(50, size=(100, 20))
table = pyarrow.table({"tokens": texts, "id": range(60), "items": list(walks[:60])})
pyarrow.parquet.write_table(table, "sessions.parquet")
for name in ("corpus.txt", "documents.txt"):
    Path(name).write_bytes(joined(texts))
ours.Word2Vec(texts).wv.save_word2vec_format("pretrained.bin", binary=True)
ours.Doc2Vec(tagged(texts)).save("documents.model")
ours.save_facebook_model(ours.FastText(texts, bucket=100, epochs=1), "cc.en.300.bin")
Path("cc.en.300.bin.gz").write_bytes(gzip.compress(Path("cc.en.300.bin").read_bytes()))
given = {
    **{name: getattr(ours, name) for name in ours.__all__},
    **{"collections": collections, "memberships": walks[:, 2:4] + [0, 100], "pairs": walks[:5, :2]},
    **{"np": np, "pyarrow": pyarrow, "torch": torch, "texts": texts, "corpus": texts, "documents": tagged(texts)},
    **{"walks": walks, "table": table, "polars_frame": polars.from_arrow(table), "in_stock": ["the", "of"]},
    **{"edges": walks[:, :2], "baskets": texts, "yesterday": ours.Word2Vec(texts, sg=1, epochs=1)},
    **{"dataset": datasets.Dataset(table), "read_my_documents": lambda: iter(tagged(texts))},
    "stream": Counted(texts),
}
for page in map(Path, sys.argv[1:]):
    for snippet in re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL):
        exec(compile(snippet, page.name, "exec"), given | {"model": ours.Word2Vec(texts, epochs=1)})
        ours.unpatch()
        print("ran a snippet")
