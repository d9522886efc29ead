"""Which runs several machines share. The rule admits only what `benchmarks.distributed` has shown to lose nothing."""

from __future__ import annotations

import logging

import numpy as np

from ..._options import Torchwild
from ...bridge.protocols import Model
from ...engine.distributed.ranks import Ranks
from ...engine.distributed.sync import Split, round_shares
from ...engine.distributed.unsplit import Unsplit
from ...engine.trainer import Cluster
from ...kernels.interface import DEFAULT_ALPHA, DEFAULT_MIN_ALPHA
from .planning import thread_count, worker_count
from .spec import outline_of

logger = logging.getLogger("gensim_torchwild")

#: Ranks begin to share the work once a typical word has had this many uses. Until then every row's direction is still
#: chance, and ranks would each settle on their own.
_SOLO_USES = 130
#: The start that rank 0 trains alone may be at most this share of the run.
_MOST_SOLO = 0.25
#: The lowest and the highest value of each setting at which a run is split. Merging slows the start of learning a
#: little, and with other values a run may never make that up.
_ADMITTED = {
    "alpha": (DEFAULT_ALPHA, DEFAULT_ALPHA),
    "min_alpha": (DEFAULT_MIN_ALPHA, DEFAULT_MIN_ALPHA),
    "ns_exponent": (0.75, 0.75),
    "sample": (0.001, 0.001),
    "negative": (5, 5),
    "window": (1, 10),
}
_ADMITTED_FOR_WORDS = _ADMITTED | {"sample": (1e-5, 0.001), "vector_size": (1, 100)}
_ADMITTED_FOR_DOCUMENTS = _ADMITTED | {"negative": (5, 15), "vector_size": (1, 300)}
#: The fewest words, over all epochs, of a run that is split. No shorter run has been measured.
LEAST_WORDS = 40_000_000
#: A merge takes as long for each float of the tables as a core takes to train this many floats.
_MERGING_A_FLOAT = 30
#: The most ranks that train. Any others only follow. With more, the rows of words end over a tenth too short.
_MOST_FOR_WORDS = 4
_MOST_FOR_DOCUMENTS = 8


def _uses(model: Model) -> tuple[float, float]:
    """Return after how many words a typical one has had `_SOLO_USES`, and the share that subsampling keeps."""
    counts = np.asarray(model.wv.expandos.get("count", np.ones(len(model.wv))), np.float64)
    kept = model.wv.expandos.get("sample_int", ()) if model.sample else ()
    uses = np.sort(counts * (np.asarray(kept) / 2**32 if len(kept) == len(counts) else 1))
    typical = max(uses[uses.cumsum().searchsorted(uses.sum() / 2)], 1e-9)
    return float(_SOLO_USES * counts.sum() / typical), float(uses.sum() / max(counts.sum(), 1)) or 1.0


def _merge_words(model: Model, options: Torchwild, rounds: float, documents: int = 0) -> float:
    """Return how many words a machine trains in the time of that many merges of the words, and of those documents."""
    settings = outline_of(model, options)
    rows = rounds * len(model.wv) * (1 + settings.traits.reads_words) + documents
    return rows * settings.size * _MERGING_A_FLOAT * thread_count(model) / settings.floats_per_word / _uses(model)[1]


def solo_words(model: Model, options: Torchwild, trained: float, count: int) -> float:
    """Return the words that rank 0 trains alone: until rows have directions, and a round saves more than its merge."""
    growth, _ = round_shares(outline_of(model, options), count)
    repays = _merge_words(model, options, 1) / (growth * (1 - 1 / count))
    return max(_uses(model)[0] - trained, repays)


def ends_sooner(model: Model, options: Torchwild, words: float, solo: float, epochs: int, count: int) -> bool:
    """Estimate whether a run ends sooner when `count` ranks share it, with a merge of all rows after each epoch."""
    growth, longest = round_shares(outline_of(model, options), count)
    growing = np.log(max(longest * words / (growth * max(solo, 1)), 1)) / np.log1p(growth)
    merging = _merge_words(model, options, growing + 1 / longest + epochs, epochs * len(getattr(model, "dv", ())))
    return bool(merging < (words - solo) * (1 - 1 / count))


def trainers(model: Model, ranks: int) -> int:
    return min(ranks, _MOST_FOR_DOCUMENTS if hasattr(model, "dv") else _MOST_FOR_WORDS)


def obstacle(model: Model, options: Torchwild, words: float, solo: float, epochs: int, ranks: int) -> str | None:
    """Return why a run of that many words is not split, or None if it is."""
    settings = outline_of(model, options)
    admitted = _ADMITTED_FOR_DOCUMENTS if settings.traits.reads_tags else _ADMITTED_FOR_WORDS
    obstacles = {
        "hs=1": settings.hs,
        "CBOW or PV-DM": settings.traits.pools or settings.traits.concatenates,
        "dbow_words=1": settings.traits.reads_tags and settings.traits.pairs,
        "FastText": settings.traits.subwords,
        "the torch kernel": settings.kernel != "compiled",
        **{f"{name}={getattr(model, name)}": not a <= getattr(model, name) <= b for name, (a, b) in admitted.items()},
        f"under {LEAST_WORDS:,} words": words < LEAST_WORDS,
        "so few words for the size of the vocabulary": solo > _MOST_SOLO * words,
    }
    if reason := next((name for name, applies in obstacles.items() if applies), None):
        return reason
    sooner = ends_sooner(model, options, words, solo, epochs, trainers(model, ranks))
    return None if sooner else "tables that take longer to merge than sharing would save"


def cluster_for(model: Model, options: Torchwild, words: float, epochs: int, done: int) -> Cluster:
    """Return the cluster for a run of `epochs` of this many words, of which `done` are over. Rank 0 decides."""
    ranks = Ranks()
    count = trainers(model, ranks.size)
    solo = solo_words(model, options, model.train_count * words, max(count, 2))
    reason = "one rank" if ranks.size == 1 else obstacle(model, options, words * epochs, solo, epochs, ranks.size)
    if reason := ranks.gather(reason)[0]:
        logger.info("rank 0 trains this run alone, and the others get its model: runs with %s are not split", reason)
        return Unsplit(ranks)
    logger.info("%i of %i ranks split this run, as it then ends sooner and loses no accuracy", count, ranks.size)
    return Split(ranks, count, worker_count(model.workers), (words * epochs, solo, words * done))
