"""node2vec's walks (Grover and Leskovec 2016), made from a seed and their numbers whenever they are wanted.

From `previous` a walk came to `here`. It goes on along an arc in proportion to the arc's weight, times 1/p if that
leads back, 1 if it leads to a neighbour of `previous`, and 1/q otherwise. A step draws an arc by weight and accepts it
by that factor, so nothing is stored for pairs of arcs. A step that is refused too often weighs the arcs instead.
"""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..kernels.interface import Job
from ..kernels.sampling import GOLDEN, advance, scramble
from ..kernels.tables import require, within
from ..native.jit import Entry, inline
from ..native.primitives import span
from ..system import machine
from ..system.arrays import NOTHING, Array, bounds_of
from ..system.threads import threaded_map
from .integers import IntegerCounter
from .job import Counting, Decoder, Jobs, Reading, Texts, cut, job_stops
from .recording import Coded, Recording
from .streamed import Streamed

_U = np.uint64
#: Draws that a step makes before it weighs arcs, beyond one for each that it would weigh.
_PATIENCE = 8
_TOKENS_AT_ONCE = 1 << 16


class Graph(NamedTuple):
    """The arcs of node `n` lead to `targets[bounds[n] : bounds[n + 1]]`, which rise."""

    bounds: Array  # int64
    targets: Array  # int32
    sums: Array  # float64: of the weights of a node's arcs, up to each one. Empty if all weights are equal.


@Entry
def sum_weights(bounds: Array, weights: Array) -> None:
    """In place. Each node's are scaled by its largest, so that no sum overflows."""
    for node in range(len(bounds) - 1):
        largest = total = 0.0
        for arc in range(bounds[node], bounds[node + 1]):
            largest = max(largest, weights[arc])
        for arc in range(bounds[node], bounds[node + 1]):
            total = weights[arc] = total + weights[arc] / largest


@inline
def _place(values: Any, low: int, high: int, wanted: Any) -> int:
    """The last place from `low` to before `high` whose value is at most that, or `low`."""
    while high - low > 1:
        half = high - low >> 1
        low, high = (low + half, high) if values[low + half] <= wanted else (low, low + half)
    return low


@inline
def _weight(sums: Any, first: int, arc: int) -> Any:
    return 1.0 if len(sums) == 0 else sums[arc] - (sums[arc - 1] if arc > first else 0.0)


@inline
def _is_near(graph: Any, source: int, node: int) -> Any:
    bounds, targets, _ = graph
    return targets[_place(targets, bounds[source], bounds[source + 1], node)] == node


@inline
def _weight_to(graph: Any, source: int, node: int) -> Any:
    bounds, targets, sums = graph
    arc = _place(targets, bounds[source], bounds[source + 1], node)
    return _weight(sums, bounds[source], arc) * (targets[arc] == node)


@inline
def _uniform(state: Any) -> tuple[Any, Any]:
    state = advance(state)
    return state, np.int64(state >> _U(11)) / 2.0**53


@inline
def _weigh(chosen: int, total: float, node: int, weight: float, state: Any) -> Any:
    """One more candidate, in a choice by weight that is made in one pass."""
    state, at = _uniform(state)
    return node if at * (total + weight) < weight else chosen, total + weight, state


@inline
def _drawn(sums: Any, first: int, stop: int, at: float) -> int:
    """The arc at that point of the sum of a node's weights."""
    return _place(sums, first - 1, stop - 1, at) + 1 if len(sums) else min(first + int(at), stop - 1)


@inline
def _step(graph: Any, previous: int, here: int, back: float, far: float, state: Any) -> Any:
    """The next node, and the generator's state. `back` and `far` are 1/p and 1/q. Each of three ways is exact."""
    bounds, targets, sums = graph
    first, stop, most, extra = bounds[here], bounds[here + 1], max(far, 1.0), 0.0
    whole = sums[stop - 1] if len(sums) else float(stop - first)
    if back > most:  # what the way back has beyond the others is drawn apart, so that it slows none of them
        extra = (back - most) * _weight_to(graph, here, previous)
    fewer = min(stop - first, bounds[previous + 1] - bounds[previous]) if previous >= 0 else 0
    for _ in range(_PATIENCE + fewer):
        state, at = _uniform(state)
        at *= whole + extra / most
        if at >= whole and extra > 0:
            return previous, state
        state, chance = _uniform(state)
        node, chance = targets[_drawn(sums, first, stop, at)], chance * most
        if node == previous:
            accepted = chance < back
        else:  # most are settled without the search
            accepted = chance < min(far, 1.0) or _is_near(graph, previous, node) == (far < 1)
        if accepted:
            return node, state
    if far < 1 and fewer < stop - first:  # at a hub: every arc has `far`, and the few that are near have the rest
        state, at = _uniform(state)
        chosen, total = targets[_drawn(sums, first, stop, at * whole)], far * whole
        state, chance = _uniform(state)
        chosen = -1 if chosen == previous and chance * far >= back else chosen
        for arc in range(bounds[previous] - 1, bounds[previous + 1]):
            node = targets[arc] if arc >= bounds[previous] else previous
            factor = (1 - far) * (node != previous) if arc >= bounds[previous] else max(back - far, 0.0)
            chosen, total, state = _weigh(chosen, total, node, factor * _weight_to(graph, here, node), state)
        if chosen >= 0:
            return chosen, state
    chosen, total = targets[first], 0.0
    for arc in range(first, stop):
        factor = back if targets[arc] == previous else 1.0 if _is_near(graph, previous, targets[arc]) else far
        chosen, total, state = _weigh(chosen, total, targets[arc], factor * _weight(sums, first, arc), state)
    return chosen, state


@Entry
def _walk(graph: Graph, starts: Array, number: int, seed: int, p: float, q: float, out: Array, lengths: Array) -> int:
    """Write the walks from that number on, end to end, and give how many nodes that is. `lengths[0]` is the most."""
    bounds, count, most = span(graph.bounds), 0, lengths[0]
    spans = bounds, span(graph.targets), span(graph.sums)
    for walk in range(len(starts)):
        state, previous, here = scramble(scramble(_U(seed)) + GOLDEN * _U(number + walk)), -1, span(starts)[walk]
        begin, out[count] = count, here
        count += 1
        while count - begin < most and bounds[here] < bounds[here + 1]:
            back, far = (1 / p, 1 / q) if previous >= 0 else (1.0, 1.0)
            node, state = _step(spans, previous, here, back, far, state)
            previous, here, out[count] = here, node, node
            count += 1
        lengths[walk] = count - begin
    return count


@dataclass(frozen=True, eq=False)
class Walker:
    """All that makes the walks. It is checked once, when it is made."""

    graph: Graph
    order: Array  # int32: the nodes, shuffled
    length: int
    p: float
    q: float
    seed: int

    def __post_init__(self) -> None:
        bounds, targets, sums = self.graph
        nodes, rising = len(self.order), (np.diff(bounds) >= 0).all()
        require(len(bounds) == nodes + 1 and rising and bounds[0] == 0 and bounds[-1] == len(targets), "a bad graph")
        require(within(targets, 0, nodes) and within(self.order, 0, nodes), "node out of range")
        require(len(sums) in (0, len(targets)) and self.length > 0, "a bad graph")

    def _starts(self, first: int, stop: int) -> Array:
        """Each round has a walk from every node. It goes through `order` at a stride of its own."""
        nodes = len(self.order)
        rounds, places = np.divmod(np.arange(first, stop, dtype=np.int64), nodes)
        strides = [
            next(s for s in itertools.count(int(0.618034 * n % 1 * nodes) + 1) if math.gcd(s, nodes) == 1)
            for n in range(rounds[0], rounds[-1] + 1)
        ]
        return self.order[(places * np.array(strides, np.int64)[rounds - rounds[0]] + rounds) % nodes]

    def walks(self, first: int, stop: int) -> tuple[Array, Array]:
        """The nodes of the walks with those numbers, end to end, and each one's length."""
        out, lengths = np.empty((stop - first) * self.length, np.int32), np.full(stop - first, self.length, np.int64)
        count = _walk(self.graph, self._starts(first, stop), first, self.seed, self.p, self.q, out, lengths)
        return out[:count], lengths


def _rows(walker: Walker, rows: Array, wanted: Array) -> Array:
    """Of some walks, and within those of some nodes: the first and the stop of each."""
    return rows.take(walker.walks(*wanted[:2].tolist())[0][slice(*wanted[2:])])


@dataclass(frozen=True, eq=False)
class WalkedTexts:
    """The walks as a corpus. Only their lengths and the nodes' counts are kept."""

    walker: Walker
    nodes: list[Any]
    count: int

    def __len__(self) -> int:
        return self.count

    def _parts(self) -> Iterator[tuple[Array, Array]]:
        step = max(_TOKENS_AT_ONCE // self.walker.length, 1)
        firsts, threads = range(0, self.count, step), machine.usable_cpus()
        return threaded_map(lambda first: self.walker.walks(first, min(first + step, self.count)), firsts, threads)

    def __iter__(self) -> Iterator[list[Any]]:
        for visited, lengths in self._parts():
            names = iter(list(map(self.nodes.__getitem__, visited.tolist())))
            yield from (list(itertools.islice(names, length)) for length in lengths.tolist())

    @functools.cached_property
    def counted(self) -> Recording:
        """A recording without its texts."""
        counter, lengths = IntegerCounter(), [np.zeros(0, np.int32)]
        for visited, own in self._parts():
            counter.add(visited)
            lengths.append(own.astype(np.int32))
        words = list(map(self.nodes.__getitem__, counter.tokens.tolist()))
        return Recording(words, counter.counts.copy(), bounds_of(np.concatenate(lengths)), np.zeros(0, np.int32))


class Walked(Texts):
    """Workers make the walks of their jobs."""

    def __init__(self, walks: WalkedTexts) -> None:
        self._walks, self.size = walks, int(walks.counted.word_bounds[-1])

    def __iter__(self) -> Iterator[list[Any]]:
        return iter(self._walks)

    def count(self, how: Counting) -> Recording:
        how.seen(len(self._walks), int(self._walks.counted.word_bounds[-1]))
        return self._walks.counted

    def record(self, how: Counting) -> Recording:
        return Streamed(self._walks).record(how)

    def coded(self) -> Iterator[Coded]:
        return Streamed(self._walks).coded()

    def jobs(self, how: Reading) -> Jobs:
        walks, bounds = self._walks, self._walks.counted.word_bounds
        stops = job_stops(bounds, NOTHING, how.limits)

        def epoch() -> Iterator[Job]:
            for job in cut(bounds, stops, how.limits):
                first = int(job.texts_before)
                yield job._replace(words=np.r_[first, first + len(job.word_ends), job.words - bounds[first]])

        rows = how.vocabulary.word_rows(walks.nodes, len(walks.nodes))
        return Decoder(functools.partial(_rows, walks.walker, rows)), epoch
