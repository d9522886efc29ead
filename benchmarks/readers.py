"""One script with each of several readers, from start to exit: on gensim, under the runner, and reading only once."""

from __future__ import annotations

import gzip
import json
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from .common import alternate, cpu_name, parser, plain_file, row

READERS = {
    "list": "a list",
    "file": "a file, by `LineSentence`",
    "split": "a stream that only splits",
    "simple": "a stream that calls `simple_preprocess`",
    "clean": "a stream that cleans by regular expressions",
    "stem": "a stream that stems, by `preprocess_string`",
}
_RUNNER = "-m", "gensim_torchwild"
#: For each way: the arguments before the script's name, and those after its own.
WAYS = {
    "gensim": ((), ()),
    "the runner": (_RUNNER, ()),
    "`--cache-corpus`": ((*_RUNNER, "--cache-corpus"), ()),
    "through a `Corpus`": (_RUNNER, ("--corpus",)),
}


def _run(path: Path, reader: str, way: str) -> tuple[float, int]:
    """Return the script's seconds, and its passes over the file."""
    before, after = WAYS[way]
    command = [sys.executable, *before, Path(__file__).with_name("script_reader.py"), path, reader, *after]
    started = time.perf_counter()
    passes = subprocess.run(command, capture_output=True, check=True).stdout
    return time.perf_counter() - started, int(passes)


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--readers", nargs="+", choices=READERS, default=list(READERS))
    arguments = options.parse_args()
    print(cpu_name())
    subprocess.run([sys.executable, *_RUNNER, "--compile"], capture_output=True, check=True)
    row("the corpus", *WAYS, "passes", head=True)
    with plain_file(arguments.data, "imdb") as imdb, tempfile.TemporaryDirectory() as folder:
        reviews = imdb.read_text(encoding="utf-8").splitlines()[::3]
        plain = Path(folder, "reviews.txt")
        plain.write_text("".join(review + "\n" for review in reviews), encoding="utf-8")
        records = Path(folder, "reviews.jsonl.gz")
        with gzip.open(records, "wt", encoding="utf-8") as file:
            file.writelines(json.dumps({"text": review}) + "\n" for review in reviews)
        for reader in arguments.readers:
            path = plain if reader == "file" else records
            found = alternate(arguments.rounds, **{way: partial(_run, path, reader, way) for way in WAYS})
            theirs, *ours = (seconds for seconds, _ in found.values())
            times = (f"{seconds:.1f} s, **{theirs / seconds:.1f}x**" for seconds in ours)
            passes = "" if reader == "file" else ", ".join(f"{count:.0f}" for _, count in found.values())
            row(READERS[reader], f"{theirs:.1f} s", *times, passes)


if __name__ == "__main__":
    main()
