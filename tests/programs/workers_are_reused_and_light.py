from pathlib import Path

from helpers import trains_in_workers

pids = trains_in_workers()
assert trains_in_workers() == pids
for pid in pids:
    maps = Path(f"/proc/{pid}/maps").read_text()
    assert "llvmlite" in maps and "libtorch" not in maps and "word2vec_inner" not in maps
