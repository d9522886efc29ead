"""Private rows: what is held back is bounded, nothing is lost, and young or quiet rows are common.

In these tests every input is the same small vector and never changes, so an output row's first number tells how many
updates it has had as a target. Every negative is the last word.
"""

import dataclasses
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from kernel_helpers import WORDS, job_of, tables_for, team_of, with_weights

from gensim_torchwild.kernels.compiled import hot_rows
from gensim_torchwild.kernels.compiled.kernel import CompiledKernel
from gensim_torchwild.kernels.compiled.loops import INTERVAL
from gensim_torchwild.kernels.interface import Peers, Settings
from gensim_torchwild.kernels.negatives import guide_table
from gensim_torchwild.kernels.tables import Lists, Locks
from gensim_torchwild.kernels.tuning import MOST_ALLOWANCE

OLD = 10**7
STEP = 2.0**-10
SETTINGS = Settings("dbow", 4, 0, 1, False, private_rows=True)
#: The gain of a step at a score of about zero, by gensim's sigmoid.
GAIN = 0.506


def counting_tables(words=WORDS):
    tables = tables_for(SETTINGS, words=words)._replace(guide=guide_table(np.eye(1, words, words - 1)[0]))
    tables.weights.outputs[:], tables.weights.docs[:] = 0, [STEP, 0, 0, 0]
    return tables._replace(locks=Locks(docs=np.float32([0])))


def updates(tables, alpha=0.025):
    return np.round(tables.weights.outputs[:-1, 0] / (STEP * GAIN * alpha), 1)


def most_held(workers, age, alpha=0.025, rounds=400):
    """The most updates of one row that the common table ever lacked, while the workers took turns at it."""
    tables, worst = counting_tables(), 0
    team = team_of(SETTINGS, tables, workers, age)
    for turn in range(rounds * 2 if workers < 5 else 90 * workers):
        team[turn % workers].train(job_of([3] * 3, [0], alpha, seed=turn))
        worst = max(worst, 3 * (turn + 1) - updates(tables, alpha)[3])
    for kernel in team:
        kernel.end()
    assert updates(tables, alpha)[3] == pytest.approx(3 * (turn + 1), abs=0.9, rel=1e-3)
    return round(worst)


@pytest.mark.parametrize("workers", [2, 3, 16, 64, 200])
def test_every_worker_may_hold_back_an_old_output_row_up_to_a_bound(workers):
    assert MOST_ALLOWANCE / 2 < most_held(workers, OLD) / workers <= MOST_ALLOWANCE + 3


@pytest.mark.parametrize(
    ("workers", "alpha", "bound"), [(2, 0.025, 96), (2, 0.1, 24), (16, 0.025, 96), (64, 0.025, 96)]
)
def test_of_an_input_row_the_whole_team_holds_back_little(workers, alpha, bound):
    settings = Settings("skipgram", 4, 1, 1, False, private_rows=True)
    team = team_of(settings, tables_for(settings), workers, OLD)
    for kernel in team * 12:
        kernel.train(job_of([3, 4], alpha=alpha))
    tables = [kernel.worker.model.words for kernel in team]
    assert bound / 2 < sum(table.reviews["start"][3] for table in tables if table.places["offset"][3]) <= bound


@pytest.mark.parametrize(("window", "allowance"), [(5, 128), (11, 128), (47, 32), (191, 8)])
def test_a_wide_window_lowers_the_allowance_of_an_output_row(window, allowance):
    settings = Settings("skipgram", 4, window, 1, False, private_rows=True)
    kernel = team_of(settings, tables_for(settings), 2, OLD)[0]
    for turn in range(12):
        kernel.train(job_of([3, 4], seed=turn, alpha=0.02))
    table = kernel.worker.model.outputs
    assert table.places["offset"][3] and table.reviews["start"][3] == allowance


@pytest.mark.parametrize(("window", "private"), [(30, True), (60, False)])
def test_the_output_rows_of_dbow_with_words_are_common_at_a_wide_window(window, private):
    """Private ones cost the documents' vectors up to four points with 32 workers, as in the sweep's language."""
    settings = Settings("dbow_words", 4, window, 1, False, private_rows=True)
    kernel = team_of(settings, tables_for(settings), 2, OLD)[0]
    for turn in range(12):
        kernel.train(job_of([3, 4], [0], seed=turn, alpha=0.02))
    assert kernel.worker.model.outputs.places["offset"].any() == private


@pytest.mark.parametrize(("mode", "private"), [("subword_skipgram", False), ("subword_cbow", True)])
def test_the_output_rows_of_fasttexts_skipgram_are_common(mode, private):
    """Private ones end up the wrong length. That takes real text to show, as in the suite's `fasttext_sg_2`."""
    settings = Settings(mode, 4, 5, 1, False, private_rows=True)
    tables = tables_for(settings)._replace(subwords=Lists(np.arange(WORDS + 1), np.zeros(WORDS, np.uint32)))
    tables = with_weights(tables, ngrams=np.zeros((1, 4), np.float32))
    kernel = team_of(settings, tables._replace(locks=Locks(*np.ones((3, 1), np.float32))), 2, OLD)[0]
    for turn in range(12):
        kernel.train(job_of([3, 4], seed=turn, alpha=0.02))
    assert kernel.worker.model.outputs.places["offset"].any() == private


def test_workers_that_all_correct_one_error_do_so_at_most_twice():
    def score(workers):
        tables = counting_tables()
        tables.weights.docs[:, 0] = 2
        team = team_of(SETTINGS, tables, workers, OLD)
        for turn in range(32 * 60):
            team[turn % workers].train(job_of([3] * 2, [0]))
        for kernel in team:
            kernel.end()
        return 2 * tables.weights.outputs[3, 0]

    # Merges are damped to correct an error at most twice.
    assert 0.7 * score(1) < score(32) < 2 * score(1)


def test_workers_that_all_correct_a_node_of_the_tree_settle_at_its_goal():
    """The node sees both labels, and its goal is a score of log(3). With the usual damping it would swing about."""

    def swing(**changes):
        paths = Lists(np.arange(WORDS + 1), (np.arange(WORDS) > 0).astype(np.uint32))
        tables = with_weights(counting_tables()._replace(paths=paths), nodes=np.zeros((1, 4), np.float32))
        team, scores = team_of(dataclasses.replace(SETTINGS, hs=True, negative=0), tables, 16, OLD), []
        tables.weights.docs[:, 0] = 2
        for kernel in team * 400:
            kernel.worker.model.nodes.update(**changes)
            kernel.train(job_of([0, 1, 2, 3], [0]))
            scores.append(2 * tables.weights.nodes[0, 0])
        return np.abs(scores[-2000:] - np.log(3)).max()

    assert swing() < 1 < 3 < swing(overshoot=2)


def test_a_young_row_trains_in_the_common_table():
    assert most_held(2, 0, rounds=40) == 0
    assert 0 < most_held(2, 0, rounds=1500) <= 9000 / hot_rows.AGE_PER_HELD_UPDATE


def test_a_row_that_is_rarely_updated_now_is_common_however_old():
    tables = counting_tables()
    kernel = team_of(SETTINGS, tables, 2, OLD)[0]
    for turn in range(12):
        kernel.train(job_of([3] + [4] * 2 * INTERVAL * hot_rows.CONTENDED_WITHIN, [0]))
        assert updates(tables)[3] == turn + 1


@pytest.mark.parametrize(("alpha", "private"), [(0.025, True), (0.03, False)])
@pytest.mark.parametrize("table", ["outputs", "nodes"])
def test_skipgram_holds_back_no_output_row_above_the_default_alpha(table, alpha, private):
    settings = dataclasses.replace(SETTINGS, mode="skipgram", window=1, hs=True)
    tables = tables_for(settings)._replace(paths=Lists(np.arange(WORDS + 1), np.zeros(WORDS, np.uint32)))
    tables = with_weights(tables, nodes=np.zeros((1, 4), np.float32))
    kernel = team_of(settings, tables, 2, OLD)[0]
    kernel.train(job_of([3, 4, 5, 6] * 500, [], alpha))
    assert getattr(kernel.worker.model, table).reviews["merges"].any() == private


def test_the_option_turns_them_off():
    tables = counting_tables()
    team_of(dataclasses.replace(SETTINGS, private_rows=False), tables, 2, OLD)[0].train(job_of([3] * 500, [0]))
    assert updates(tables)[3] == pytest.approx(500, abs=0.5)


def test_a_merge_never_overlaps_another_and_never_waits_for_it():
    tables, counters = counting_tables(), np.full(CompiledKernel.outline(SETTINGS).counters, OLD << 20)
    kernel = CompiledKernel(SETTINGS, tables, Peers(size=2, counters=counters))
    kernel.train(job_of([3] * 100, [0]))
    held = 100 - updates(tables)[3]
    counters[3] += 1  # another worker is in the middle of a merge, and has been stopped
    kernel.train(job_of([3] * 1000, [0]))
    assert held > 0 and 1100 - updates(tables)[3] == pytest.approx(held + 1000, abs=0.5)
    ending = threading.Thread(target=kernel.end)
    ending.start()
    ending.join(0.1)
    assert ending.is_alive()
    counters[3] -= 1
    ending.join(60)
    assert updates(tables)[3] == pytest.approx(1100, abs=0.5) and counters[3] == (OLD + 1100) << 20


def test_simultaneous_merges_lose_nothing():
    """No update goes to the common table here but by a merge, so Hogwild's own races can lose none."""
    settings, rounds = dataclasses.replace(SETTINGS, size=1000), 3000
    tables = tables_for(settings, words=4)
    rows = tables.weights.outputs
    rows[:] = 0

    def work(kernel):
        table = kernel.worker.model.outputs
        for _ in range(rounds):
            table.places["offset"][:4] = 1
            table.copies.reshape(2, 4, -1)[0] += 1
            kernel.end()

    with ThreadPoolExecutor(2) as threads:
        for done in [threads.submit(work, kernel) for kernel in team_of(settings, tables, 2, OLD)]:
            done.result()
    assert (rows == 2 * rounds).all()


def test_a_negative_that_is_the_target_is_skipped_wherever_each_is_trained():
    tables = counting_tables()._replace(guide=guide_table(np.eye(1, WORDS, 3)[0]))
    kernel = team_of(SETTINGS, tables, 16, OLD)[0]
    kernel.train(job_of([3] * 500, [0]))
    kernel.end()
    assert updates(tables)[3] == pytest.approx(500, abs=0.5)
