"""Vectors for a Parquet table of documents, on a Dask cluster: infer_on_dask.py SCHEDULER MODEL TABLE OUT

TABLE is a folder of Parquet files with the columns id and tokens. All machines must see the three paths. Save the
model with `sep_limit=0`, so that its arrays can be mapped: the workers of a machine then share one copy of them.
"""

import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from distributed import Client, WorkerPlugin, get_worker

from gensim_torchwild import Doc2Vec


class MappedModel(WorkerPlugin):
    def __init__(self, path):
        self.path = path

    def setup(self, worker):
        worker.model = Doc2Vec.load(self.path, mmap="r")
        worker.model.workers = 1  # Dask gives each core a part of its own


def infer(part, out):
    table = pq.read_table(part, columns=["id", "tokens"])
    vectors = get_worker().model.infer_vectors(table["tokens"])
    column = pa.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1])
    pq.write_table(pa.table({"id": table["id"], "vector": column}), out / part.name)
    return len(vectors)


if __name__ == "__main__":
    model, parts, out = (Path(name).absolute() for name in sys.argv[2:])
    out.mkdir()
    with Client(sys.argv[1]) as client:
        client.register_plugin(MappedModel(model))
        print(sum(client.gather(client.map(infer, sorted(parts.glob("*.parquet")), out=out))), "documents")
