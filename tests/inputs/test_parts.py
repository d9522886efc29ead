"""`Corpus(records, tokenize=...)` and `Corpus.from_parts`, on worker processes."""

import itertools
import multiprocessing
import os
import signal
import threading
import time
import traceback

import numpy as np
import psutil
import pytest
from gensim.models.doc2vec import TaggedDocument
from helpers import gone, lee, program, start, wait_until

from gensim_torchwild import Corpus, WorkerError
from gensim_torchwild.inputs import parts
from gensim_torchwild.system import bars

pytestmark = pytest.mark.timeout(200)
LINES = [" ".join(text) for text in lee()]


@pytest.fixture
def at_once(monkeypatch):
    """Workers start after the first part, however small the input is."""
    monkeypatch.setattr(parts, "_TRIAL_SECONDS", 0)
    monkeypatch.setattr(parts, "_START_SECONDS", 0)


def readers():
    return [child for child in psutil.Process().children() if "LokyProcess" in " ".join(child.cmdline())]


def assert_equal(found, expected):
    np.testing.assert_equal(vars(found._recording), vars(expected._recording))
    assert list(map(type, found._recording.words)) == list(map(type, expected._recording.words))


TOKENISERS = {
    "words": lambda line: line.split(),
    "any token": lambda line: [
        (len(word), word) if len(word) > 7 else len(word) % 3 or word.encode() for word in line.split()
    ],
    "odd strings": lambda line: iter(["", "a\nb", "\ud800", *line.split()[:3]] * (len(line) % 2)),
    "arrays": lambda line: np.frombuffer(line.encode(), np.uint8),
    "documents": lambda line: TaggedDocument(line.split(), [len(line), line[:9]]),
}


@pytest.mark.parametrize("name", TOKENISERS)
def test_the_result_is_one_readers(at_once, name):
    tokenize = TOKENISERS[name]
    texts = [list(text) if name == "odd strings" else text for text in map(tokenize, LINES)]
    assert_equal(Corpus(iter(LINES), tokenize=tokenize, workers=3), Corpus(texts))
    assert not readers()


def test_parts_of_any_size_with_tags_beside_them(at_once):
    sizes = [(0, 40), (40, 40), (40, 290), (290, 291), (291, 300)]
    assert_equal(Corpus.from_parts(sizes, lambda part: map(str.split, LINES[slice(*part)]), workers=2), Corpus(lee()))
    assert_equal(Corpus(LINES, range(300), tokenize=str.split, workers=2), Corpus(lee(), tags=range(300)))


def test_each_worker_gets_the_function_once_and_has_one_thread(at_once):
    class Model:
        def __reduce__(self):
            return os.urandom, (8,)

    model = Model()

    def tokenize(_):
        time.sleep(0.01)
        return [(os.getpid(), model if type(model) is bytes else None, os.environ.get("OMP_NUM_THREADS"))]

    seen = {text[0] for text in Corpus(range(300), tokenize=tokenize, workers=2) if text[0][0] != os.getpid()}
    assert 1 <= len(seen) == len({pid for pid, _, _ in seen}) <= 2 and {threads for *_, threads in seen} == {"1"}


def test_records_are_taken_lazily_and_may_be_refilled(at_once, monkeypatch):
    def records():
        record = []
        for number in range(3000):
            record[:] = [number]
            ahead.append(number - sum(merged))
            yield record

    ahead, merged, add = [], [], parts._Merger.add
    monkeypatch.setattr(parts, "_MOST_RECORDS", 20)
    monkeypatch.setattr(parts._Merger, "add", lambda self, piece: merged.append(len(piece.ends)) or add(self, piece))
    assert list(Corpus(records(), tokenize=list, workers=2)) == [[number] for number in range(3000)]
    assert max(ahead) <= 100


def in_caller(**settings):
    return {text[0] for text in Corpus(range(50), tokenize=lambda _: [os.getpid()], **settings)} == {os.getpid()}


def test_a_small_input_is_read_in_the_caller():
    assert in_caller(workers=4)


def test_so_is_any_input_with_one_worker_or_in_a_daemon(at_once, monkeypatch):
    assert in_caller(workers=1) and not in_caller(workers=2)
    monkeypatch.setitem(multiprocessing.current_process()._config, "daemon", True)
    assert in_caller(workers=2)


@pytest.mark.parametrize("workers", [1, 2])
def test_an_exception_names_its_record_or_part(at_once, workers):
    def fragile(number):
        return [1 / (number - 77)]

    with pytest.raises(ZeroDivisionError, match=r"in record 77 \(counting") as raised:
        Corpus(range(999), tokenize=fragile, workers=workers)
    assert "in fragile" in "".join(traceback.format_exception(raised.value))
    with pytest.raises(FileNotFoundError) as raised:
        Corpus.from_parts([__file__, "missing.txt"], lambda path: map(str.split, open(path)), workers=workers)  # noqa: SIM115
    assert "part 1 (counting from 0), 'missing.txt'" in "".join(traceback.format_exception(raised.value))
    assert not readers()


def test_a_dead_worker_is_a_worker_error(at_once):
    caller = os.getpid()
    with pytest.raises(WorkerError, match="died while it read"):
        Corpus(range(99), tokenize=lambda _: [1] if os.getpid() == caller else os._exit(3), workers=2)
    assert not readers()


def test_each_mistake_gets_its_fix(at_once):
    lock = threading.Lock()
    with pytest.raises(TypeError, match="the function cannot be sent.*workers=1"):
        Corpus(LINES, tokenize=lambda line: lock and line.split(), workers=2)
    assert len(Corpus(LINES, tokenize=lambda line: lock and line.split(), workers=1)) == 300
    with pytest.raises(TypeError, match="record 5 .* cannot be sent"):
        Corpus([1, 2, 3, 4, 5, lock], tokenize=lambda record: [1], workers=2)
    with pytest.raises(TypeError, match=r"is the string.*text.split\(\)"):
        Corpus(LINES, tokenize=str.lower)
    with pytest.raises(TypeError, match="must be an iterable"):
        Corpus.from_parts("file.txt", open)
    with pytest.raises(TypeError, match="give all as TaggedDocument, or none"):
        Corpus([0, 1], tokenize=lambda number: TaggedDocument(["a"], [0]) if number else ["a"])


def test_a_long_read_shows_a_bar(monkeypatch, capsys):
    monkeypatch.setattr(bars, "_someone_is_watching", lambda: True)
    monkeypatch.setattr(bars, "_DELAY", 0)
    Corpus(LINES, tokenize=str.split, workers=1)
    assert "reading: 100%" in capsys.readouterr().err


def test_a_script_needs_no_main_guard():
    done = program("tokenises_slowly", 400)
    assert (done.stdout.count("began"), done.stdout.splitlines()[-1], done.stderr) == (1, "400 True", "")


@pytest.mark.parametrize("how", ["Ctrl-C", "kill"])
def test_no_process_is_left_behind(how):
    if how == "Ctrl-C" and not hasattr(os, "killpg"):
        pytest.skip("this system has no process groups to send it to")
    child = start("tokenises_slowly", 10**6, start_new_session=True)
    try:
        assert "in a worker\n" in itertools.islice(child.stdout, 2)
        others = psutil.Process(child.pid).children(recursive=True)
        if how == "Ctrl-C":
            os.killpg(child.pid, signal.SIGINT)
        else:
            child.kill()
        errors = child.communicate(timeout=30)[1]
    finally:
        child.kill()
    wait_until(lambda: all(map(gone, others)), seconds=10)
    assert len(others) >= 2 and (how == "kill" or errors.count("Traceback") == 1), errors
