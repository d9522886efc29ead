"""Which runs several machines share. The rule admits only what `benchmarks.distributed` has shown to lose nothing."""

from __future__ import annotations

import logging

import numpy as np

from ..._options import Torchwild
from ...bridge.protocols import Model
from ...corpus.job import LARGE_CHUNKS
from ...engine.distributed.ranks import Ranks
from ...engine.distributed.sync import GROWTH, LONGEST_ROUND, Split
from ...engine.distributed.unsplit import Unsplit
from ...engine.trainer import Cluster
from .planning import core_seconds, thread_count, worker_count
from .spec import DEFAULT_ALPHA, outline_of

logger = logging.getLogger("gensim_torchwild")

#: Ranks begin to share the work once a typical word has had this many uses. Until then every row's direction is still
#: chance, and ranks would each settle on their own. That may be at most this part of the run.
_SOLO_USES, _MOST_SOLO = 130, 0.25
#: Merging slows the start of learning a little. With other values than these, a run may never make that up.
_ADMITTED = {
    "alpha": (DEFAULT_ALPHA, DEFAULT_ALPHA), "min_alpha": (0.0001, 0.0001), "ns_exponent": (0.75, 0.75),
    "sample": (1e-5, 0.001), "negative": (5, 15), "window": (1, 10),
}  # fmt: skip
#: Words over all epochs. No shorter run has been measured.
LEAST_WORDS = 40_000_000
#: What a merge costs a rank for each float of the tables, and the share of words that the default `sample` keeps.
_SECONDS_A_FLOAT, _USUALLY_KEPT = 5e-9, 0.75
#: The most ranks that train; any others only follow. With more, the rows of words end over a tenth too short.
_MOST_FOR_WORDS, _MOST_FOR_DOCUMENTS = 4, 8


def _uses(model: Model) -> tuple[float, float]:
    """The words that rank 0 trains alone, and the share of words that subsampling keeps."""
    counts = np.asarray(model.wv.expandos.get("count", np.ones(len(model.wv))), np.float64)
    kept = model.wv.expandos.get("sample_int", ()) if model.sample else ()
    uses = np.sort(counts * (np.asarray(kept) / 2**32 if len(kept) == len(counts) else 1))
    typical = max(uses[uses.cumsum().searchsorted(uses.sum() / 2)], 1e-9)
    return float(_SOLO_USES * counts.sum() / typical), float(uses.sum() / max(counts.sum(), 1))


def ends_sooner(model: Model, options: Torchwild, words: float, solo: float, epochs: int, count: int) -> bool:
    """By an estimate, for that many ranks that train. Rounds grow from one job a worker to their longest."""
    settings, workers = outline_of(model, options), thread_count(model)
    alone = core_seconds(settings, words) * _uses(model)[1] / _USUALLY_KEPT / workers
    growing = np.log(max(LONGEST_ROUND * words / (count * workers * LARGE_CHUNKS.job), 1)) / np.log1p(GROWTH)
    rows = (growing + 1 / LONGEST_ROUND + epochs) * len(model.wv) * (1 + settings.traits.reads_words)
    merging = (rows + epochs * len(getattr(model, "dv", ()))) * settings.size * _SECONDS_A_FLOAT
    return bool(merging < alone * (1 - solo / words) * (1 - 1 / count))


def trainers(model: Model, ranks: int) -> int:
    return min(ranks, _MOST_FOR_DOCUMENTS if hasattr(model, "dv") else _MOST_FOR_WORDS)


def obstacle(model: Model, options: Torchwild, words: float, solo: float, epochs: int, ranks: int) -> str | None:
    """Why a run of that many words is not split, if it is not."""
    settings = outline_of(model, options)
    obstacles = {
        "hs=1": settings.hs,
        "CBOW or PV-DM": settings.traits.pools or settings.traits.concatenates,
        "dbow_words=1": settings.traits.reads_tags and settings.traits.pairs,
        "FastText": settings.traits.subwords,
        "the torch kernel": settings.kernel != "compiled",
        **{f"{name}={getattr(model, name)}": not a <= getattr(model, name) <= b for name, (a, b) in _ADMITTED.items()},
        f"under {LEAST_WORDS:,} words": words < LEAST_WORDS,
        "so few uses of each word": solo > _MOST_SOLO * words,
    }
    if reason := next((name for name, applies in obstacles.items() if applies), None):
        return reason
    sooner = ends_sooner(model, options, words, solo, epochs, trainers(model, ranks))
    return None if sooner else "tables that take longer to merge than sharing would save"


def cluster_for(model: Model, options: Torchwild, words: float, epochs: int, done: int) -> Cluster:
    """For a run of `epochs` of this many words, of which `done` are over. Rank 0 decides."""
    solo, ranks = max(_uses(model)[0] - model.train_count * words, 0), Ranks()
    reason = "one rank" if ranks.size == 1 else obstacle(model, options, words * epochs, solo, epochs, ranks.size)
    if reason := ranks.gather(reason)[0]:
        logger.info("rank 0 trains this run alone, and the others get its model: runs with %s are not split", reason)
        return Unsplit(ranks)
    count = trainers(model, ranks.size)
    logger.info("%i of %i ranks split this run, as it then ends sooner and loses no accuracy", count, ranks.size)
    return Split(ranks, count, worker_count(model.workers), (words * epochs, solo, words * done))
