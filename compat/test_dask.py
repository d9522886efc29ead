"""The example of inference on Dask, on a local cluster. It runs in the `clients` environment."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from distributed import Client, LocalCluster
from helpers import ROOT, lee, make, run, tagged

LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}


def test_every_part_gets_one_machines_vectors_from_a_mapped_model(tmp_path):
    (model := make("dbow", tagged(lee()))).save(str(tmp_path / "model"), sep_limit=0)
    table = pa.table({"id": range(300), "tokens": lee()})
    (tmp_path / "table").mkdir()
    for first in range(0, 300, 50):
        pq.write_table(table.slice(first, 50), tmp_path / f"table/{first}.parquet")
    with LocalCluster(n_workers=2, threads_per_worker=1, **LOOPBACK) as cluster, Client(cluster) as client:
        done = run(ROOT / "examples/infer_on_dask.py", cluster.scheduler_address, "model", "table", "out", cwd=tmp_path)
        kinds = client.run(lambda dask_worker: type(dask_worker.model.syn1neg))
    assert done.stdout == "300 documents\n" and list(kinds.values()) == [np.memmap] * 2
    found = pq.read_table(tmp_path / "out").sort_by("id")["vector"].to_pylist()
    np.testing.assert_array_equal(found, model.infer_vectors(lee()))
