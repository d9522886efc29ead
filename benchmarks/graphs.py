"""From an edge list to node vectors, as whole processes: `Walks` beside other programs for node2vec.

`--rivals` is a Python that has pecanpy, fastnode2vec, ensmallen and pycleora, which need NumPy 1.
"""

from __future__ import annotations

import statistics
import sys
import tempfile
from pathlib import Path

import numpy as np

from .common import cpu_name, in_process, parser, row
from .tasks import blogcatalog_table, groups_score

_SETTINGS = {"p": 0.25, "q": 0.25, "length": 40, "per_node": 10, "window": 10, "size": 128}
_RIVALS = "PecanPy", "fastnode2vec", "Ensmallen", "pycleora"
_LONG = "torchwild, 80 walks"


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--rivals", help="without it, only this package is timed")
    arguments = options.parse_args()
    pythons = dict.fromkeys(("torchwild", _LONG), sys.executable)
    pythons |= dict.fromkeys(_RIVALS if arguments.rivals else (), arguments.rivals)
    print(cpu_name())
    with tempfile.TemporaryDirectory() as folder:
        edges, out = Path(folder, "edges"), Path(folder, "vectors.npy")
        spec = _SETTINGS | {"edges": str(edges), "out": str(out), "workers": arguments.workers}

        def run(program: str, **more: float) -> dict[str, float]:
            more |= {"program": "torchwild", "per_node": 80} if program == _LONG else {"program": program}
            return in_process("benchmarks.graph_jobs", spec | more, 0.5, pythons[program])

        np.savetxt(edges, blogcatalog_table(arguments.data, "edges"), "%d", "\t")
        run("torchwild", per_node=1)  # fills the cache
        rounds = [
            {program: run(program) | {"score": groups_score(np.load(out), arguments.data)} for program in pythons}
            for _ in range(arguments.rounds)
        ]
        row("BlogCatalog", "time", "Micro-F1", "peak MB", head=True)
        for program in pythons:
            found = (statistics.median(each[program][key] for each in rounds) for key in ("wall", "score", "megabytes"))
            row(program, *"{:.1f} s|{:.1f}|{:,.0f}".format(*found).split("|"))
        print(f"\nMaking the walks takes {run('torchwild', walks_only=1)['seconds']:.2f} s in each of two passes")
        nodes = max(int(500_000 * arguments.scale), 100)
        made_up = nodes * np.random.default_rng(0).random((20 * nodes, 2)) ** 2  # with hubs
        np.savetxt(edges, made_up.astype(np.int64), "%d", "\t")
        large = run("torchwild", per_node=1)
        print(f"{20 * nodes:,} edges, one walk a node: {large['wall']:.0f} s and {large['megabytes']:,.0f} MB")


if __name__ == "__main__":
    main()
