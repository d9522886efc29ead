"""Which runs several machines share. The rule admits only what `benchmarks.distributed` has shown to lose nothing."""

from __future__ import annotations

import logging

import numpy as np

from ..._options import Torchwild
from ...bridge.protocols import Model
from ...engine.distributed.base import Cluster
from ...engine.distributed.ranks import Ranks
from ...engine.distributed.sync import Split
from ...engine.distributed.unsplit import Unsplit
from .alpha import DEFAULT_ALPHA
from .planning import worker_count
from .spec import outline_of

logger = logging.getLogger("gensim_torchwild")

#: Ranks begin to share the work once a typical word has had this many uses. Until then every row's direction is still
#: chance, and ranks would each settle on their own. That may be at most this part of the run.
_SOLO_USES, _MOST_SOLO = 130, 0.25
#: Merging slows the start of learning a little. With other values than gensim's, a run may never make that up.
_DEFAULTS = {"alpha": DEFAULT_ALPHA, "min_alpha": 0.0001, "sample": 0.001, "negative": 5, "ns_exponent": 0.75}
#: Words for each rank, over all epochs. With fewer there are too few rounds of merging.
LEAST_SHARE = 1_000_000
#: The most ranks that train; any others only follow. With more, the rows of words end over a tenth too short.
_MOST_FOR_WORDS, _MOST_FOR_DOCUMENTS = 4, 8


def _solo_words(model: Model) -> float:
    counts = np.asarray(model.wv.expandos.get("count", np.ones(len(model.wv))), np.float64)
    kept = model.wv.expandos.get("sample_int", ()) if model.sample else ()
    uses = np.sort(counts * (np.asarray(kept) / 2**32 if len(kept) == len(counts) else 1))
    return float(_SOLO_USES * counts.sum() / max(uses[uses.cumsum().searchsorted(uses.sum() / 2)], 1e-9))


def trainers(model: Model, ranks: int) -> int:
    return min(ranks, _MOST_FOR_DOCUMENTS if hasattr(model, "dv") else _MOST_FOR_WORDS)


def obstacle(model: Model, options: Torchwild, words: float, solo: float, ranks: int) -> str | None:
    """Why a run of that many words is not split, if it is not."""
    settings = outline_of(model, options)
    obstacles = {
        "hs=1": settings.hs,
        "CBOW or PV-DM": settings.traits.pools or settings.traits.concatenates,
        "dbow_words=1": settings.traits.reads_tags and settings.traits.pairs,
        "FastText": settings.traits.subwords,
        "the torch kernel": settings.kernel != "compiled",
        **{f"{name} other than {value}": getattr(model, name) != value for name, value in _DEFAULTS.items()},
        "a window above 10": settings.window > 10,
        f"under {LEAST_SHARE:,} words for each rank": words < LEAST_SHARE * trainers(model, ranks),
        "so few uses of each word": solo > _MOST_SOLO * words,
    }
    return next((name for name, applies in obstacles.items() if applies), None)


def cluster_for(model: Model, options: Torchwild, words: float, epochs: int, done: int) -> Cluster:
    """For a run of `epochs` of this many words, of which `done` are over. Rank 0 decides."""
    solo, ranks = max(_solo_words(model) - model.train_count * words, 0), Ranks()
    reason = "one rank" if ranks.size == 1 else obstacle(model, options, words * epochs, solo, ranks.size)
    if reason := ranks.gather(reason)[0]:
        logger.info("rank 0 trains this run alone, and the others get its model: runs with %s are not split", reason)
        return Unsplit(ranks)
    count = trainers(model, ranks.size)
    logger.info("%i of %i ranks split this run, as its length and settings lose no accuracy by that", count, ranks.size)
    return Split(ranks, count, worker_count(model.workers), words, max(solo - done * words, 0))
