"""Which rows are merged when, and how much of a run one rank trains alone."""

import numpy as np
from helpers import built, lee

from gensim_torchwild import Torchwild
from gensim_torchwild.engine.distributed.due import Waiting
from gensim_torchwild.engine.usage import Usage
from gensim_torchwild.kernels.tables import Weights
from gensim_torchwild.models.training.spec import describe


def waiting_of(model):
    work, waiting, seen = describe(model, Torchwild()), Waiting(2, 1e9), np.zeros(len(model.wv), np.int64)
    weights = Weights(words=model.wv.vectors, outputs=model.syn1neg)
    waiting.begin_epoch(work.settings, work.tables()._replace(weights=weights), seen)
    return waiting, Usage(seen)


def test_a_row_is_due_by_its_real_uses_and_waits_longer_as_it_ages():
    model = built("skipgram", lee(), sample=0)
    (waiting, usage), rarest, merges = waiting_of(model), len(model.wv) - 1, []
    for number in range(1, 1001):
        usage.add(np.int32([rarest] * 10 + [-1]))
        rows = waiting.due().rows["words"]
        assert rows.tolist() in ([], [rarest])
        merges += [number] * len(waiting.hand_over("words", rows))
    gaps = np.diff(merges, prepend=0)
    assert gaps[0] < 10 and (np.diff(gaps) >= 0).all() and gaps[-1] > 3 * gaps[0]


def test_negatives_make_output_rows_due():
    waiting, usage = waiting_of(built("skipgram", lee(), sample=0))
    usage.add(np.int32([500] * 300))
    rows = waiting.due().rows
    assert rows["words"].tolist() == [500] and {0, 1, 500} <= set(rows["outputs"]) and rows["outputs"].max() == 500
