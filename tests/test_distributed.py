"""Several ranks on loopback."""

import os
import socket
import subprocess
import sys

import numpy as np
import psutil
import pytest
from helpers import assert_same, environment, gone, lee, make, run, script, tagged, wait_until, workers_of

from gensim_torchwild import Doc2Vec, Torchwild
from gensim_torchwild.engine.damping import Curvature
from gensim_torchwild.engine.merging import Replica, Rows, combine

HEADER = """
        from helpers import *
        from gensim_torchwild import *
        rank, spread = int(os.environ["RANK"]), Torchwild(distributed=True)
"""


def start(tmp_path, code, size=2):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    job = {"WORLD_SIZE": str(size), "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(port), "GLOO_SOCKET_IFNAME": "lo"}
    command, pipes = (
        [sys.executable, script(tmp_path, HEADER + code)],
        dict.fromkeys(("stdout", "stderr"), subprocess.PIPE),
    )
    return [
        subprocess.Popen(command, env=environment(RANK=str(r), **job), cwd=tmp_path, text=True, **pipes)
        for r in range(size)
    ]


def finish(ranks):
    try:
        outputs = [rank.communicate(timeout=150) for rank in ranks]
    finally:
        for rank in ranks:
            rank.kill()
    assert not any(rank.returncode for rank in ranks), "\n".join(errors[-3000:] for _, errors in outputs)
    return [printed for printed, _ in outputs]


def test_deltas_are_averaged_where_a_row_has_settled_and_summed_elsewhere():
    replica = Replica(np.zeros((6, 2), np.float32))
    replica.updates[:] = [1e6, 0, 1e6, 0, 0, 1e6]
    replica.curvature = Curvature(np.float32([1, 0]), np.float32([[0, 1], [1, 0]]))  # stiff along the second axis
    first = Rows(np.array([0, 1, 5]), np.float32([[1, 4], [2, 2], [3, 4]]))
    second = Rows(np.array([0, 1, 2]), np.float32([[1, 2], [2, 2], [7, 8]]))
    ids, values = combine([first, Rows(np.zeros(0, int), np.zeros((0, 2), np.float32)), second], replica, 0.025)
    assert ids.tolist() == [0, 1, 2, 5]
    np.testing.assert_allclose(values, [[2, 3], [4, 4], [7, 8], [3, 4]], rtol=1e-5)


def test_a_merge_keeps_what_workers_add_meanwhile():
    replica = Replica(np.ones((4, 3), np.float32))
    replica.weights[2] = [1, 1, 4]
    snapshot, deltas = replica.changes(np.array([0, 2, 3]))
    assert (snapshot.ids.tolist(), snapshot.values.tolist(), deltas.values.tolist()) == ([2], [[1, 1, 4]], [[0, 0, 3]])
    replica.adopt(Rows(np.array([1, 2]), np.full((2, 3), 7, np.float32)))
    assert replica.weights[1:].tolist() == [[7, 7, 7], [7, 7, 10], [1, 1, 1]] and (replica.base[1:3] == 7).all()
    for ids, width in (([4], 3), ([-1], 3), ([0], 2)):
        with pytest.raises(ValueError, match="refusing"):
            replica.adopt(Rows(np.array(ids), np.zeros((1, width), np.float32)))


def test_without_a_job_the_error_shows_the_command():
    with pytest.raises(RuntimeError, match="torchrun --nnodes"):
        make("cbow", lee(5), backend=Torchwild(distributed=True))


def test_two_ranks_under_torchrun(tmp_path):
    (tmp_path / "texts").write_text("".join(" ".join(text) + "\n" for text in lee() * 3))
    code = """
        import zlib
        sums = []
        note = Hook(on_epoch_end=lambda model: sums.append([zlib.crc32(table) for table in weights(model).values()]))
        backend = Torchwild(distributed=True, processes="always")
        model = make("dm", corpus_file="texts", epochs=4, compute_loss=True, backend=backend, callbacks=[note])
        model.comment = sums
        model.save(f"model{rank}")
    """
    launch = [
        "-m",
        "torch.distributed.run",
        "--rdzv-backend=c10d",
        "--rdzv-endpoint=127.0.0.1:0",
        "--local-addr=127.0.0.1",
    ]
    run(*launch, "--nproc-per-node=2", script(tmp_path, HEADER + code), cwd=tmp_path, GLOO_SOCKET_IFNAME="lo")
    first, second = (Doc2Vec.load(str(tmp_path / f"model{rank}")) for rank in range(2))
    alone = make("dm", tagged(lee() * 3), epochs=4, compute_loss=True)
    assert_same(first, second)
    assert first.comment == second.comment and len(first.comment) == 4
    for found, expected in zip(first.history, alone.history, strict=True):
        assert found["effective_words"] == expected["effective_words"]  # the same jobs with the same seeds
        assert found["loss"] == pytest.approx(expected["loss"], rel=0.1)
    assert first.history[-1]["loss"] == pytest.approx(alone.history[-1]["loss"], rel=0.05)
    assert first.get_latest_training_loss() == second.get_latest_training_loss()
    assert (np.linalg.norm(first.dv.vectors, axis=1) > 0.4 * np.linalg.norm(alone.dv.vectors, axis=1)).all()


def test_uneven_shares_shared_tags_and_an_existing_group(tmp_path):
    code = """
        import torch.distributed
        torch.distributed.init_process_group("gloo")
        tiny = make("cbow", lee(3), backend=spread)  # one job, so two ranks have nothing
        np.testing.assert_allclose(tiny.wv.vectors, make("cbow", lee(3)).wv.vectors, atol=1e-6)
        corpus = [TaggedDocument(words, [n, f"label {n % 2}"]) for n, words in enumerate(lee() * 3 + [sum(lee(), [])])]
        model = make("dbow", corpus, hs=1, workers=rank + 1, backend=spread)
        assert model.history[0]["raw_words"] == model.corpus_total_words
        assert model.dv.similarity("label 0", "label 1") < 0.999 and np.linalg.norm(model.dv["label 0"]) > 0.1
        print(model.dv.vectors.tobytes().hex()[-9999:], model.syn1.sum())
        torch.distributed.barrier()
    """
    assert len(set(finish(start(tmp_path, code, size=3)))) == 1


def test_ranks_name_what_differs(tmp_path):
    code = """
        def shifted(model):
            model.wv.vectors[0] += rank
        def on(corpus):
            train(built("cbow", lee(), backend=spread), corpus)
        for attempt in (
            lambda: make("cbow", lee(9 + rank), backend=spread),
            lambda: make("cbow", lee(9), window=3 + rank, backend=spread),
            lambda: make("cbow", lee(9), backend=spread, callbacks=[Hook(on_train_begin=shifted)]),
            lambda: on(lee() * (1 + 3 * rank)),
        ):
            try:
                attempt()
            except ValueError as error:
                print(error)
    """
    for printed in finish(start(tmp_path, code)):
        expected = ["in: vocabulary", "in: window.", "in: initial weights.", "differ in their corpus"]
        assert [part in line for part, line in zip(expected, printed.splitlines(), strict=True)] == [True] * 4


def test_resume_after_a_restart(tmp_path):
    code = """
        if os.path.exists("model0"):
            model = Doc2Vec.load("model0")
            model.backend = spread
            model.resume(tagged(lee()))
            print([epoch["raw_words"] == model.corpus_total_words for epoch in model.history], model.syn1neg.sum())
        else:
            quit = Hook(on_epoch_begin=lambda model: len(model.history) == 2 and sys.exit())
            make("dm", tagged(lee()), epochs=4, backend=spread, callbacks=[Checkpoint(f"model{rank}"), quit])
    """
    finish(start(tmp_path, code))
    assert sorted(name for name in os.listdir(tmp_path) if "model" in name) == ["model0"]
    first, second = finish(start(tmp_path, code))
    assert first == second and first.startswith("[True, True, True, True]")


@pytest.mark.parametrize("fate", ["killed", "raises and lives on"])
def test_a_lost_rank_makes_the_others_raise(tmp_path, fate):
    code = f"""
        def second_epoch(model):
            if len(model.history) == 1:
                print("training", flush=True)
                if rank == 1 and {fate != "killed"}:
                    raise ZeroDivisionError
        try:
            backend = Torchwild(distributed=True, processes="always")
            make("skipgram", lee() * 3, epochs=500, backend=backend, callbacks=[Hook(on_epoch_end=second_epoch)])
        except ZeroDivisionError:
            time.sleep(100)
        except WorkerError as error:
            print(error, workers_of())
    """
    survivor, victim = start(tmp_path, code)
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
