"""What each option of `Torchwild` gains or costs, and `dv_mapfile`: the time with it, over the time at the defaults."""

from __future__ import annotations

import logging
import tempfile
import uuid
from functools import partial
from typing import Any

from gensim_torchwild import Corpus, Doc2Vec, Torchwild, Word2Vec

from .common import alternate, cpu_name, parser, plain_file, read, row, timed
from .corpora import Reviews

_DBOW, _SG, _TREE = {"dm": 0, "epochs": 3}, {"sg": 1, "epochs": 1}, {"hs": 1, "negative": 0, "epochs": 1}
#: The option, the job, its corpus, and the model's settings.
CASES: list[tuple[dict[str, Any], str, str, dict[str, Any]]] = [
    ({"processes": "always"}, "PV-DBOW", "documents", _DBOW),
    ({"processes": "always"}, "PV-DBOW from a streamed class", "stream", _DBOW),
    ({"cache_corpus": True}, "PV-DBOW from a streamed class", "stream", _DBOW),
    ({"parallel_vocab": False}, "PV-DBOW from a streamed class", "stream", _DBOW),
    ({"share_negatives": True}, "skip-gram", "texts", _SG),
    ({"reuse_negatives": False}, "skip-gram", "texts", _SG),
    ({"reuse_negatives": False}, "PV-DBOW", "documents", _DBOW),
    ({"private_rows": False}, "skip-gram", "texts", _SG),
    ({"private_rows": False}, "CBOW with hierarchical softmax", "texts", _TREE),
    ({"private_rows": False}, "skip-gram with hierarchical softmax", "texts", _SG | _TREE),
    ({"pin_workers": True}, "PV-DBOW", "documents", _DBOW),
    ({"dv_mapfile": ...}, "PV-DBOW", "documents", _DBOW),
]


def main() -> None:
    arguments = parser(__doc__).parse_args()
    logging.disable(logging.WARNING)
    print(cpu_name())
    with plain_file(arguments.data, "imdb") as path, tempfile.TemporaryDirectory() as folder:
        corpora = {"documents": Corpus(Reviews(path)), "texts": Corpus(read(path, False)), "stream": Reviews(path)}

        def seconds(corpus: Any, settings: dict[str, Any], dv_mapfile: Any = None, **options: Any) -> float:
            more = {"dv_mapfile": f"{folder}/{uuid.uuid4()}"} if dv_mapfile else {}
            kind = Doc2Vec if "dm" in settings else Word2Vec
            if isinstance(corpus, Reviews):  # `cache_corpus` would otherwise remember it from the last round
                corpus = Reviews(path)
            return timed(kind, corpus, workers=arguments.workers, backend=Torchwild(**options), **settings, **more)

        _, first, again = (seconds([["a"] * 9], _SG, processes=way) for way in ("never", "always", "always"))
        print(f"processes cost {first:.1f} s the first time, and {again:.2f} s afterwards")
        row("option", "job", "at the defaults", "times as long", head=True)
        for options, title, corpus, settings in CASES:
            job = partial(seconds, corpora[corpus], settings)
            usual, changed = alternate(arguments.rounds, usual=job, changed=partial(job, **options)).values()
            ((name, value),) = options.items()
            row(f"`{name}={value!r}`".replace("=Ellipsis", ""), title, f"{usual:.1f} s", f"{changed / usual:.2f}")


if __name__ == "__main__":
    main()
