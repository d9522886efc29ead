"""Which rows are merged when, and how much of a run one rank trains alone."""

import numpy as np
import pytest
from helpers import built, lee, warnings_in

from gensim_torchwild import Torchwild
from gensim_torchwild.corpus.parcels import Shard
from gensim_torchwild.engine.distributed.due import Waiting
from gensim_torchwild.engine.usage import Usage
from gensim_torchwild.kernels.tables import Weights
from gensim_torchwild.models.training import planning
from gensim_torchwild.models.training.spec import describe


def waiting_of(model):
    work, waiting, seen = describe(model, Torchwild()), Waiting(2, 1e9), np.zeros(len(model.wv), np.int64)
    weights = Weights(words=model.wv.vectors, **{"nodes": model.syn1} if model.hs else {"outputs": model.syn1neg})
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


def test_a_word_makes_the_nodes_of_its_path_due():
    model = built("skipgram", lee(), sample=0, hs=1, negative=0)
    waiting, usage = waiting_of(model)
    usage.add(np.int32([500] * 300))
    assert waiting.due().rows["nodes"].tolist() == sorted(model.wv.get_vecattr(500, "point"))


def test_every_job_has_one_owner():
    shards = [Shard(rank, 3, solo=4) for rank in range(3)]
    assert [[s.rank for s in shards if s.has(job)] for job in range(8)] == [[0]] * 4 + [[1], [2], [0], [1]]


@pytest.mark.parametrize(
    "epochs, done, solo, warns",
    [(1, 0, 130_000, True), (6, 0, 130_000, False), (2, 1, 30_000, False), (1, 2, 0, False)],
)
def test_a_run_too_short_to_split_says_so(caplog, epochs, done, solo, warns):
    model = built("skipgram", np.arange(100_000).reshape(-1, 50) % 1000, sample=0)  # 100 uses of each word an epoch
    assert planning.solo_words(model, 100_000, epochs, done) == pytest.approx(solo)
    assert ["too short to be split" in warning for warning in warnings_in(caplog)] == [True] * warns
