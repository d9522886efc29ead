"""Several ranks on loopback."""

import os
import socket

import numpy as np
import psutil
import pytest
from helpers import (
    PROGRAMS,
    assert_same,
    built,
    corpus_for,
    gone,
    lee,
    make,
    run,
    start,
    tagged,
    torchrun_command,
    wait_until,
    workers_of,
)

from gensim_torchwild import Doc2Vec, Torchwild
from gensim_torchwild.engine.distributed import ranks as wire
from gensim_torchwild.models.training import splitting


def start_ranks(tmp_path, name, *arguments, size=2):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    job = {"WORLD_SIZE": str(size), "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(port), "GLOO_SOCKET_IFNAME": "lo"}
    return [start(name, *arguments, cwd=tmp_path, variables={"RANK": str(rank), **job}) for rank in range(size)]


def finish(ranks):
    try:
        outputs = [rank.communicate(timeout=150) for rank in ranks]
    finally:
        for rank in ranks:
            rank.kill()
    assert not any(rank.returncode for rank in ranks), "\n".join(errors[-3000:] for _, errors in outputs)
    return [printed for printed, _ in outputs]


def test_without_a_job_the_error_shows_the_command():
    with pytest.raises(RuntimeError, match="torchrun --nnodes") as raised:
        make("cbow", lee(5), backend=Torchwild(distributed=True))
    assert "c10d" not in str(raised.value)


def torchrun(tmp_path, name):
    (tmp_path / "texts").write_text("".join(" ".join(text) + "\n" for text in lee() * 3))
    return run(*torchrun_command(2), PROGRAMS / f"{name}.py", cwd=tmp_path, GLOO_SOCKET_IFNAME="lo")


@pytest.mark.slow
def test_ranks_share_a_scan_and_one_may_scan_alone(tmp_path):
    torchrun(tmp_path, "ranks_share_a_scan")


def test_two_ranks_under_torchrun(tmp_path):
    torchrun(tmp_path, "two_ranks_under_torchrun")
    first, second = (Doc2Vec.load(str(tmp_path / f"model{rank}")) for rank in range(2))
    alone = make("dbow", tagged(lee() * 3), epochs=4, compute_loss=True)
    assert_same(first, second)
    assert first.comment == second.comment and len(first.comment) == 4
    for found, expected in zip(first.history, alone.history, strict=True):
        assert found["effective_words"] == expected["effective_words"]  # the same jobs with the same seeds
        assert found["loss"] == pytest.approx(expected["loss"], rel=0.1)
    assert first.history[-1]["loss"] == pytest.approx(alone.history[-1]["loss"], rel=0.05)
    assert first.get_latest_training_loss() == second.get_latest_training_loss()
    assert (np.linalg.norm(first.dv.vectors, axis=1) > 0.4 * np.linalg.norm(alone.dv.vectors, axis=1)).all()


def test_uneven_shares_shared_tags_and_an_existing_group(tmp_path):
    assert len(set(finish(start_ranks(tmp_path, "uneven_shares_shared_tags_and_an_existing_group", size=3)))) == 1


def test_ranks_name_what_differs(tmp_path):
    for printed in finish(start_ranks(tmp_path, "ranks_name_what_differs")):
        expected = ["total_words, vocabulary,", "in: window.", "in: initial weights.", "differ in their corpus"]
        expected += ["one seed on all ranks", "in: the contents of the corpus files"]
        assert [part in line for part, line in zip(expected, printed.splitlines(), strict=True)] == [True] * 6


@pytest.mark.slow
def test_resume_after_a_restart(tmp_path):
    finish(start_ranks(tmp_path, "resume_after_a_restart"))
    assert sorted(name for name in os.listdir(tmp_path) if "model" in name) == ["model0"]
    first, second = finish(start_ranks(tmp_path, "resume_after_a_restart"))
    assert first == second and first.startswith("[True, True, True, True]")


@pytest.mark.parametrize("how", ["split", "unsplit"])
@pytest.mark.parametrize("fate", ["killed", "raises and lives on"])
@pytest.mark.slow
def test_a_lost_rank_makes_the_others_raise(tmp_path, fate, how):
    survivor, victim = start_ranks(tmp_path, "a_lost_rank_makes_the_others_raise", fate, how)
    try:
        assert victim.stdout.readline() == "training\n", victim.communicate()
        workers = workers_of(psutil.Process(victim.pid))
        if fate == "killed":
            victim.kill()
        printed = survivor.communicate(timeout=20)[0]
        assert "lost contact with another rank" in printed and printed.endswith("[]\n")
        wait_until(lambda: all(map(gone, workers)), seconds=5)
    finally:
        for rank in (survivor, victim):
            rank.kill()
        victim.communicate()


@pytest.mark.parametrize("sg", [0, 1])
@pytest.mark.slow
def test_fasttext(tmp_path, sg):
    assert len(set(finish(start_ranks(tmp_path, "fasttext_across_ranks", sg)))) == 1


def test_a_run_that_is_not_split_gives_every_rank_one_machines_model_however_long_it_takes(tmp_path):
    assert len(set(finish(start_ranks(tmp_path, "unsplit")))) == 1
    assert (tmp_path / "log1").read_text().count("runs with alpha=0.1 are not split") == 1


@pytest.mark.parametrize(
    ("mode", "settings", "words", "solo", "reason"),
    [
        ("skipgram", {}, 4e7, 1e7, None),
        ("skipgram", {"sample": 1e-5}, 1e9, 0, None),
        ("skipgram", {"vector_size": 300}, 1e9, 0, "vector_size"),
        ("skipgram", {"negative": 15}, 1e9, 0, "negative"),
        ("dbow", {"window": 10, "vector_size": 300, "negative": 15}, 4e7, 0, None),
        ("dbow_words", {}, 1e9, 0, "dbow_words"),
        ("skipgram", {}, 4e7 - 1, 0, "40,000,000 words"),
        ("skipgram", {}, 4e7, 1e7 + 1, "so few words"),
        ("concat", {}, 1e9, 0, "PV-DM"),
        ("cbow", {}, 1e9, 0, "CBOW"),
        *(("skipgram", {name: value}, 1e9, 0, name) for name, value in {"hs": 1, "alpha": 0.03, "sample": 0}.items()),
        *(("skipgram", {name: value}, 1e9, 0, name) for name, value in {"window": 11, "negative": 1}.items()),
        ("skipgram", {"alpha": 0.01}, 1e9, 0, "alpha"),
        ("dbow", {"sample": 1e-5}, 1e9, 0, "sample"),
        ("skipgram", {"ns_exponent": 0}, 1e9, 0, "ns_exponent"),
    ],
)
def test_the_rule(mode, settings, words, solo, reason):
    found = splitting.obstacle(built(mode, corpus_for(mode, lee()), **settings), Torchwild(), words, solo, 5, ranks=4)
    assert reason in found if reason else found is None


def test_a_run_is_not_split_if_its_merges_would_take_longer_than_they_save(monkeypatch):
    monkeypatch.setattr(splitting, "thread_count", lambda model: 16)
    (model := make("skipgram", sample=0.001)).build_vocab_from_freq({f"w{n}": 400 for n in range(100_000)})
    short, long = (splitting.obstacle(model, Torchwild(), words, 0, 1, ranks=4) for words in (4e7, 4e9))
    assert "longer to merge" in short and long is None


def test_a_message_is_json_and_arrays():
    sent = {"a": [1, None, b"\0\xff", np.arange(6).reshape(2, 3), np.zeros((0, 3), np.int64)], "b": np.float32(0.5)}
    np.testing.assert_equal(wire._decoded(wire._encoded(sent)), sent)
    with pytest.raises(TypeError):
        wire._encoded(print)


def test_walks(tmp_path):
    (printed,) = set(finish(start_ranks(tmp_path, "walks_across_ranks")))
    assert "one seed on all ranks" in printed


def test_a_split_run_outlasts_the_timeout(tmp_path):
    assert len(set(finish(start_ranks(tmp_path, "a_slow_rank_is_waited_for")))) == 1
