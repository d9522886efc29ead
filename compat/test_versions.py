"""Model files between the oldest and the newest environment, which `make compat` builds."""

import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).parent
GENSIM, OURS = "gensim.models", "gensim_torchwild"


def failure(environment, *arguments):
    """The last line of the error, or None."""
    command = [HERE.parent / ".envs" / environment / "bin/python", HERE / "crossing.py", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, timeout=400)
    return (done.stderr.splitlines() or [f"status {done.returncode}"])[-1] if done.returncode else None


@pytest.mark.timeout(900)
@pytest.mark.parametrize(("writer", "reader"), [("oldest", "newest"), ("newest", "oldest")])
def test_files_cross_wherever_gensims_do(tmp_path, writer, reader):
    for library in (GENSIM, OURS):
        assert failure(writer, "write", library, tmp_path / library) is None
    gensims = failure(reader, "read", GENSIM, tmp_path / GENSIM)
    print(f"gensim's own files, {writer} to {reader}: {gensims or 'fine'}")
    # NumPy 1 cannot unpickle NumPy 2's random generator. No other failure will do.
    assert gensims is None if writer == "oldest" else "is not a known BitGenerator" in gensims
    for made_by, read_by in [(OURS, GENSIM), (GENSIM, OURS), (OURS, OURS)]:
        assert failure(reader, "read", read_by, tmp_path / made_by) == gensims
