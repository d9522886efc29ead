"""The rules that say, from a model's settings, how far the compiled kernel departs from gensim's order of steps.

The kernel has three devices, each of which gains speed or accuracy only for some settings:

- *Reuse*: several strands of a job take turns, and one draw of negatives serves them all (`compiled/strands.py`).
- *Private rows*: a worker trains a contended row in a copy of its own, and merges it often (`compiled/hot_rows.py`).
- *Turns*: workers update the root of the Huffman tree one at a time (`compiled/turnstile.py`).

`tuning_of` gives one record of all these choices. The kernel itself decides only what it must measure as it runs: how
alike its hidden vectors are, and how old and how busy each row is. After any change here, run both accuracy suites.
"""

from __future__ import annotations

import functools
import math
from typing import NamedTuple

from .interface import DEFAULT_ALPHA, Settings
from .rows import stride_of

#: The most strands of a job, and so the most steps that one draw of negatives serves.
STRANDS = 8
#: The most negatives in one draw. A step that needs more takes several draws.
LONGEST_DRAW = 256
#: The most unmerged updates that one worker may hold of an output row. The Huffman root gets an update from every step
#: of an interval, so this must exceed `loops.INTERVAL`, or the root would never be private.
MOST_ALLOWANCE = 128


class PrivateRows(NamedTuple):
    """How the rows of one table may be held in private copies."""

    #: How many of the table's busiest rows may be private. With none, the other fields do not matter.
    rows: int = 0
    #: Whether those are the table's last rows, as in the tree, rather than its first.
    at_end: bool = False
    #: The most unmerged updates of one row, by the whole team.
    most_held: int = 0
    #: Whether a merge is scaled down for the other workers that changed the row meanwhile.
    damped: bool = False
    #: How many times over a merge may correct the error that its worker saw.
    overshoot: float = 2.0
    #: Above this learning rate, no row is private.
    most_alpha: float = math.inf


class Tuning(NamedTuple):
    #: The most strands of a job. One means gensim's order, with fresh negatives.
    strands: int
    #: The fewest positions in a strand.
    shortest_strand: int
    #: Whether a strand must also be as long as the words of the job's busiest tag.
    strands_span_tags: bool
    #: While the measured overlap of hidden vectors is above this, strands run one after another.
    most_overlap: float
    #: Whether reused negatives are drawn quasi-randomly, rather than independently.
    quasi_random: bool
    #: For how many steps of each strand one draw serves.
    rounds_a_draw: int
    #: Whether a lone strand uses one draw for all the steps of a window.
    shares_windows: bool
    #: Whether steps take turns at the root of the tree, while that is not private.
    takes_turns: bool
    #: By the table's name in `Weights`.
    private: dict[str, PrivateRows]


def _strands(settings: Settings) -> int:
    traits = settings.traits
    if not settings.reuse_negatives:
        return 1
    # With hierarchical softmax, most of a step's rows are its path, which no other step can share.
    if settings.hs:
        return 1
    # FastText sums a word's n-grams once for all its steps, which is exact only while nothing comes between them.
    if traits.subwords:
        return 1
    # Taking turns costs `dm_concat` accuracy even on fresh draws.
    if traits.concatenates:
        return 1
    # With few negatives each takes much of a step's push, and reuse costs PV-DM up to five points, and CBOW two.
    if settings.negative < 5:
        return 1
    # With a low exponent, frequent words are so seldom negatives that a reused draw moves them too far.
    if settings.ns_exponent < 0.5:
        return 1
    # The words of a small part of what the vocabulary counted may be drawn so seldom that a reused draw is noise.
    if settings.small_part:
        return 1
    # At a high learning rate, reuse delays the take-off of document vectors that train alone, by up to four points.
    if settings.alpha > DEFAULT_ALPHA and not traits.reads_words:
        return 1
    # If the steps of one round meet more than 64 negatives in all, they push a row too far at a high learning rate.
    return max(min(STRANDS, 64 // settings.negative), 1)


def _most_private(width: int) -> int:
    """Beyond 640 KB of one table, a worker's copies compete for the cache more than they save."""
    return (640 << 10) // (4 * stride_of(width))


def _private_inputs(settings: Settings) -> PrivateRows:
    """Damping costs input rows accuracy. So their merges are plain sums, which would overshoot beyond 96 updates."""
    return PrivateRows(rows=_most_private(settings.size), most_held=96)


def _private_outputs(settings: Settings, workers: int, tree: bool) -> PrivateRows:
    skipgram = settings.traits.pairs and not settings.traits.subwords
    # The steps of one word all push its output rows the same way, so beyond 12 steps fewer updates are held back.
    usual_steps = 12
    most_held = workers * MOST_ALLOWANCE * usual_steps // max(settings.predictions_per_word, usual_steps)
    return PrivateRows(
        rows=_most_private(settings.hidden),
        at_end=tree,
        most_held=most_held,
        damped=True,
        # Damping assumes the largest curvature in any direction, which would slow all other directions. Correcting an
        # error twice over is still stable. The true curvature is nearer the largest in skip-gram, and at a node of the
        # tree, which sees both labels about as often.
        overshoot=1.3 if tree or skipgram else 2.0,
        # At higher learning rates, skip-gram's private output rows end too short.
        most_alpha=DEFAULT_ALPHA if skipgram else math.inf,
    )


def _private(settings: Settings, workers: int) -> dict[str, PrivateRows]:
    traits = settings.traits
    # A document is trained by one worker at a time, and the busy n-grams are scattered over their table.
    found = dict.fromkeys(("words", "docs", "ngrams", "nodes", "outputs"), PrivateRows())
    if not settings.private_rows:
        return found
    if traits.reads_words:
        found["words"] = _private_inputs(settings)
    if settings.hs:
        found["nodes"] = _private_outputs(settings, workers, tree=True)
    # The hidden vectors of FastText's skip-gram point much the same way, as words share n-grams. Its private output
    # rows would end too long.
    alike = traits.subwords and traits.pairs
    # Up to a context of 32 words, private output rows cost `dbow_words` little. At twice that, a large team loses
    # points.
    wide = traits.pairs and traits.reads_tags and settings.context > 32
    if settings.negative and not (alike or wide):
        found["outputs"] = _private_outputs(settings, workers, tree=False)
    return found


@functools.lru_cache(16)
def tuning_of(settings: Settings, workers: int = 1) -> Tuning:
    traits = settings.traits
    # `share_negatives` applies where each word of a window makes a prediction, except in FastText.
    shares = settings.share_negatives and traits.pairs and not traits.subwords
    return Tuning(
        strands=_strands(settings),
        # Strands that lie 100 positions apart, beyond a window, meet different contexts.
        shortest_strand=100 + 2 * settings.window * traits.reads_words,
        # A document's vector sums the errors of all its steps, and grows too long if they repeat a negative.
        strands_span_tags=traits.reads_tags and not traits.pairs,
        # Text at the defaults has an overlap of about 0.1, and from 0.3 reuse can blow the weights up. A document's
        # vector is a small part of a pooled hidden vector, and so suffers sooner.
        most_overlap=0.125 if traits.pools and traits.reads_tags else 0.25,
        # In PV-DM and in sums, hidden vectors are so alike that a row bears reuse only if its draws are evenly spaced.
        # Elsewhere, even spacing slows the start of learning.
        quasi_random=traits.pools and (traits.reads_tags or not settings.mean),
        # Three rounds stand in for the steps of one window, which a lone strand would share a draw among.
        rounds_a_draw=3 if shares else 1,
        shares_windows=shares and settings.negative <= LONGEST_DRAW,
        # Gradients are computed before a turn is taken, so a wait makes them stale. Those of `dm_concat` are too large
        # to be applied late.
        takes_turns=workers > 1 and settings.hs and not traits.concatenates,
        private=_private(settings, workers),
    )
