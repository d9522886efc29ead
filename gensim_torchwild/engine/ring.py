"""The queue of jobs: a ring of slots in shared memory, with one writer and many readers.

    caller:  wait until slot n % slots is free -> write job n -> PUBLISHED += 1
    worker:  wait until CLAIMED < PUBLISHED -> n = CLAIMED++ -> copy the job out -> free its slot

A run must end on its small steps. But near its end, the time for which a worker can lose its core spans much of what is
left of the learning rate. So no job begins while one with over twice its rate is under way, and a worker claims a job
only when it is awake to train it.

Nothing is pickled, and the stop flag ends every wait, so a process that dies can hang no other. Waiting is polling,
and happens only inside an epoch. Every counter has two cache lines to itself, as CPUs fetch them in pairs.
"""

from __future__ import annotations

import itertools
import struct
import sys
import time
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..kernels.interface import Job, Tally
from ..native.jit import BriefEntry
from ..native.primitives import atomic_load, replace_if
from ..system.arrays import Array

#: The int64 between two counters.
_STRIDE = 16
#: The pauses between two looks at the ring, in seconds. The caller watches the workers between its own.
_SHORTEST_PAUSE = 50e-6
_LONGEST_WORKER_PAUSE = 0.002
_LONGEST_CALLER_PAUSE = 0.02
#: A slot holds a job's numbers, the type of its words and the bytes of its four arrays; and then those arrays.
_HEADER = struct.Struct("=qqqdq8s4q")
_STOP, _CLOSED, _PUBLISHED, _CLAIMED, _FIRST_SLOT = range(5)


class Shape(NamedTuple):
    workers: int
    job_bytes: int

    @property
    def slot_bytes(self) -> int:
        return self.job_bytes + _HEADER.size

    @property
    def slots(self) -> int:
        return 12 + 4 * self.workers

    @property
    def header_bytes(self) -> int:
        return 8 * _STRIDE * (_FIRST_SLOT + self.slots + self.workers)

    @property
    def size(self) -> int:
        return self.header_bytes + self.slots * self.slot_bytes


@BriefEntry
def _tick(counters: Array, line: int, most: int) -> int:
    """Add one to a counter, unless it has reached `most`. Return what it was."""
    while True:
        found: int = atomic_load(counters, _STRIDE * line)
        if found >= most or replace_if(counters, _STRIDE * line, found, found + 1):
            return found


def _read(slot: memoryview) -> Job:
    """Return a copy of the job in a slot. It is made with `bytearray`, since NumPy would give up the GIL."""
    lead, trail, number, texts_before, words_before, kind, *sizes = _HEADER.unpack_from(slot)
    ends = itertools.accumulate(sizes, initial=_HEADER.size)
    kinds = [np.int64] * 3 + [kind.rstrip(b"\0").decode()]
    parts = [bytearray(slot[start:stop]) for start, stop in itertools.pairwise(ends)]
    word_ends, tags, tag_ends, words = map(np.frombuffer, parts, kinds)
    job = Job(words, word_ends, tags, tag_ends, lead, trail)
    return job._replace(number=number, texts_before=texts_before, words_before=words_before)


class Ring:
    def __init__(self, memory: Array, shape: Shape) -> None:
        self._shape = shape
        self._counters = memory[: shape.header_bytes].view(np.int64)
        of_workers = self._counters.view(np.float64).reshape(-1, _STRIDE)[-shape.workers :]
        self._totals = of_workers[:, : len(Tally._fields)]
        self._rates = of_workers[:, -1]
        self._slots = memory[shape.header_bytes : shape.size].reshape(shape.slots, shape.slot_bytes)
        self.stop_flag = self._counters[:1]

    def _get(self, line: int) -> int:
        return int(_tick(self._counters, line, 0))

    def _raise(self, line: int, most: int = sys.maxsize) -> int:
        return int(_tick(self._counters, line, most))

    def reset(self) -> None:
        """Empty the ring. Call this only between epochs, when no worker is looking."""
        self._counters[:] = 0
        self._get(_STOP)

    def offer(self, job: Job) -> bool:
        """Publish a job, unless the ring is full."""
        turn, slot = divmod(self._get(_PUBLISHED), self._shape.slots)
        if self._get(_FIRST_SLOT + slot) < turn:
            return False
        parts = [each.data.cast("B") for each in (job.word_ends, job.tags, job.tag_ends, job.words)]
        numbers = job.lead, job.trail, job.number, job.texts_before, job.words_before
        at = 0
        memory = self._slots[slot].data
        for part in (_HEADER.pack(*numbers, job.words.dtype.str.encode(), *map(len, parts)), *parts):
            memory[at : at + len(part)] = part
            at += len(part)
        self._raise(_PUBLISHED)
        return True

    def close(self) -> None:
        """Say that no more jobs will come."""
        self._raise(_CLOSED)

    def stop(self) -> None:
        """Abandon the epoch, even in the middle of a job."""
        self.stop_flag[0] = 1

    def _looks(self) -> Iterator[None]:
        """Yield to a waiting worker at longer and longer intervals, until the epoch is abandoned."""
        pause = _SHORTEST_PAUSE
        while not self.stop_flag[0]:
            yield
            time.sleep(pause)
            pause = min(2 * pause, _LONGEST_WORKER_PAUSE)

    def take(self) -> Job | None:
        for _ in self._looks():
            closed = self._get(_CLOSED)  # this is read first, since the last job may come between the two
            published = self._get(_PUBLISHED)
            if (ticket := self._raise(_CLAIMED, published)) < published:
                slot = ticket % self._shape.slots
                job = _read(self._slots[slot].data)
                self._raise(_FIRST_SLOT + slot)
                return job
            if closed:
                break
        return None

    def begin(self, worker: int, rate: float) -> None:
        """Wait until a job of this learning rate may begin. It is under way until the worker's next `record`."""
        self._rates[worker] = rate = abs(rate)
        for _ in self._looks():
            if not self._rates.max() > 2 * rate:
                break

    def slack(self) -> float:
        """Return how long the caller may sleep, which is until about a third of the queue is done.

        Every time it wakes it takes a core, and part of its cache, from a worker.
        """
        done = self.totals()
        seconds_a_job = done.busy_seconds / max(done.jobs, 1) / self._shape.workers
        return min(max(self.waiting() * seconds_a_job / 3, _SHORTEST_PAUSE), _LONGEST_CALLER_PAUSE)

    def waiting(self) -> int:
        return self._get(_PUBLISHED) - self._get(_CLAIMED)

    def record(self, worker: int, done: Tally) -> None:
        self._totals[worker] = done
        self._rates[worker] = 0

    def totals(self) -> Tally:
        return Tally.of(self._totals.tolist())
