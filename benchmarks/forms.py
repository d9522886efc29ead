"""Whole constructor calls on `mix`, with the corpus in the forms that scripts give it, each in a fresh process."""

from __future__ import annotations

import importlib
import json
import logging
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from gensim.models.callbacks import CallbackAny2Vec
from gensim.models.doc2vec import TaggedDocument

from .common import alternate, clocked, cpu_name, in_process, parser, plain_file, row

EPOCHS = 3
FORMS = {
    "stream": "a streamed class, CBOW",
    "tagged-stream": "a streamed class with string tags, PV-DBOW",
    "list-callback": "a list and a callback, CBOW",
    "tagged-list": "a list with string tags, PV-DBOW",
    "tagged-list-callback": "a list with string tags and a callback, PV-DBOW",
}


class Lines:
    def __init__(self, path: str, tagged: bool) -> None:
        self.path, self.tagged = path, tagged

    def __iter__(self) -> Iterator[Any]:
        with open(self.path, encoding="utf-8") as lines:
            for number, line in enumerate(lines):
                yield TaggedDocument(line.split(), [f"text {number}"]) if self.tagged else line.split()


def one_call(spec: dict[str, Any]) -> None:
    logging.disable(logging.WARNING)
    sys.path[:0] = spec["checkout"]
    library, form = importlib.import_module(spec["library"]), spec["form"].split("-")
    library.Word2Vec([["a", "b", "c"] * 50] * 1000, epochs=1)  # loads the compiled code
    lines = Lines(spec["path"], "tagged" in form)
    reader = clocked(lambda: sum(1 for _ in lines))[1] * (1 + EPOCHS) if "stream" in form else 0
    make = partial(library.Doc2Vec, dm=0) if "tagged" in form else library.Word2Vec
    settings = {"workers": spec["workers"], "epochs": EPOCHS, "callbacks": [CallbackAny2Vec()] * ("callback" in form)}
    print(json.dumps({"times": [*clocked(make, lines if "stream" in form else list(lines), **settings), reader]}))


def _times(spec: dict[str, Any], library: str, *checkout: Path) -> list[float]:
    spec = spec | {"library": library, "checkout": [str(each.absolute()) for each in checkout]}
    return in_process("benchmarks.forms", spec, every=600)["times"]


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--forms", nargs="+", choices=FORMS, default=list(FORMS))
    options.add_argument("--baseline", type=Path, help="a checkout of another commit, to time in the place of gensim")
    arguments = options.parse_args()
    print(cpu_name())
    other = ("gensim_torchwild", arguments.baseline) if arguments.baseline else ("gensim.models",)
    heads = "torchwild", "ratio", "cores", "the caller's CPU seconds", "of which the reader's", "over the other's"
    row("corpus", "the baseline" if arguments.baseline else "gensim", *heads, head=True)
    with plain_file(arguments.data, "mix") as path:
        for form in arguments.forms:
            times = partial(_times, {"form": form, "path": str(path), "workers": arguments.workers})
            found = alternate(arguments.rounds, theirs=partial(times, *other), ours=partial(times, "gensim_torchwild"))
            (theirs, their_caller, *_), (ours, caller, everyone, reader) = found.values()
            cells = f"{theirs:.1f} s", f"{ours:.1f} s", f"**{theirs / ours:.1f}x**", f"{everyone / caller:.1f}"
            row(FORMS[form], *cells, f"{caller:.1f}", f"{reader:.1f}", f"{caller / their_caller:.2f}")


if __name__ == "__main__":
    one_call(json.loads(sys.argv[1])) if sys.argv[-1].startswith("{") else main()
