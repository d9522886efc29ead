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
#: A step draws this many arcs, and one more for each that it would have to weigh, before it weighs them.
_PATIENCE = 8
_TOKENS_AT_ONCE = 1 << 16


class Graph(NamedTuple):
    """The arcs of node `n` lead to `targets[bounds[n] : bounds[n + 1]]`, which rise."""

    bounds: Array  # int64
    targets: Array  # int32
    #: For each arc, the sum of its node's weights up to and including it. It is empty if all weights are equal.
    sums: Array  # float64


@Entry
def sum_weights(bounds: Array, weights: Array) -> None:
    """Replace weights by their running sums within each node. They are scaled by its largest, so none overflows."""
    for node in range(len(bounds) - 1):
        largest = total = 0.0
        for arc in range(bounds[node], bounds[node + 1]):
            largest = max(largest, weights[arc])
        for arc in range(bounds[node], bounds[node + 1]):
            total = weights[arc] = total + weights[arc] / largest


@inline
def _place(values: Any, low: int, high: int, wanted: Any) -> int:
    """Return the last place from `low` to before `high` whose value is at most the `wanted` one, or else `low`."""
    while high - low > 1:
        half = high - low >> 1
        low, high = (low + half, high) if values[low + half] <= wanted else (low, low + half)
    return low


@inline
def _weight(sums: Any, first: int, arc: int) -> Any:
    return 1.0 if len(sums) == 0 else sums[arc] - (sums[arc - 1] if arc > first else 0.0)


@inline
def _whole_weight(sums: Any, first: int, stop: int) -> Any:
    return sums[stop - 1] if len(sums) else float(stop - first)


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
    """Offer one more node to a choice by weight that is made in one pass. Return the choice, the total, the state."""
    state, at = _uniform(state)
    return node if at * (total + weight) < weight else chosen, total + weight, state


@inline
def _drawn(sums: Any, first: int, stop: int, at: float) -> int:
    """Return the arc that lies at that point of the sum of a node's weights."""
    return _place(sums, first - 1, stop - 1, at) + 1 if len(sums) else min(first + int(at), stop - 1)


@inline
def _by_rejection(graph: Any, previous: int, here: int, back: float, far: float, tries: int, state: Any) -> Any:
    """Draw arcs by weight, and accept one by its factor. Return its node, or -1 after that many refusals."""
    bounds, targets, sums = graph
    first = bounds[here]
    stop = bounds[here + 1]
    whole = _whole_weight(sums, first, stop)
    most = max(far, 1.0)
    # What the way back has beyond the other factors is drawn apart, so that it slows none of them.
    extra = (back - most) * _weight_to(graph, here, previous) if back > most else 0.0
    for _ in range(tries):
        state, at = _uniform(state)
        at *= whole + extra / most
        if at >= whole and extra > 0:
            return previous, state
        state, chance = _uniform(state)
        chance *= most
        node = targets[_drawn(sums, first, stop, at)]
        if node == previous:
            accepted = chance < back
        else:  # most draws are settled without the search
            accepted = chance < min(far, 1.0) or _is_near(graph, previous, node) == (far < 1)
        if accepted:
            return node, state
    return -1, state


@inline
def _from_a_hub(graph: Any, previous: int, here: int, back: float, far: float, state: Any) -> Any:
    """Choose by going through the arcs of `previous`, which are fewer. Return the node, or -1 if it is refused.

    Every arc has the factor `far`, which one draw stands for. The few that are near have the rest of theirs weighed.
    """
    bounds, targets, sums = graph
    whole = _whole_weight(sums, bounds[here], bounds[here + 1])
    state, at = _uniform(state)
    chosen = targets[_drawn(sums, bounds[here], bounds[here + 1], at * whole)]
    state, chance = _uniform(state)
    if chosen == previous and chance * far >= back:
        chosen = -1
    weight = max(back - far, 0.0) * _weight_to(graph, here, previous)
    chosen, total, state = _weigh(chosen, far * whole, previous, weight, state)
    for arc in range(bounds[previous], bounds[previous + 1]):
        node = targets[arc]
        weight = 0.0 if node == previous else (1 - far) * _weight_to(graph, here, node)
        chosen, total, state = _weigh(chosen, total, node, weight, state)
    return chosen, state


@inline
def _by_weighing(graph: Any, previous: int, here: int, back: float, far: float, state: Any) -> Any:
    """Choose among all the arcs of a node, each by its weight times its factor."""
    bounds, targets, sums = graph
    first = bounds[here]
    chosen = targets[first]
    total = 0.0
    for arc in range(first, bounds[here + 1]):
        if targets[arc] == previous:
            factor = back
        elif _is_near(graph, previous, targets[arc]):
            factor = 1.0
        else:
            factor = far
        chosen, total, state = _weigh(chosen, total, targets[arc], factor * _weight(sums, first, arc), state)
    return chosen, state


@inline
def _step(graph: Any, previous: int, here: int, back: float, far: float, state: Any) -> Any:
    """Return the next node and the generator's state. `back` and `far` are 1/p and 1/q. Each way is exact."""
    bounds = graph[0]
    arcs = bounds[here + 1] - bounds[here]
    fewer = min(arcs, bounds[previous + 1] - bounds[previous]) if previous >= 0 else 0
    node, state = _by_rejection(graph, previous, here, back, far, _PATIENCE + fewer, state)
    if node < 0 and far < 1 and fewer < arcs:
        node, state = _from_a_hub(graph, previous, here, back, far, state)
    if node < 0:
        node, state = _by_weighing(graph, previous, here, back, far, state)
    return node, state


@Entry
def _walk(graph: Graph, starts: Array, number: int, seed: int, p: float, q: float, out: Array, lengths: Array) -> int:
    """Write the walks from that number on, end to end, and return how many nodes that is.

    `lengths` comes holding the greatest length, and gets that of each walk.
    """
    bounds = span(graph.bounds)
    count = 0
    most = lengths[0]
    spans = bounds, span(graph.targets), span(graph.sums)
    for walk in range(len(starts)):
        state = scramble(scramble(_U(seed)) + GOLDEN * _U(number + walk))
        previous = -1
        here = span(starts)[walk]
        begin = count
        out[count] = here
        count += 1
        while count - begin < most and bounds[here] < bounds[here + 1]:
            back, far = (1 / p, 1 / q) if previous >= 0 else (1.0, 1.0)
            node, state = _step(spans, previous, here, back, far, state)
            previous = here
            here = out[count] = node
            count += 1
        lengths[walk] = count - begin
    return count


def _stride(round_number: int, nodes: int) -> int:
    """Return a stride that visits every node. The golden ratio spreads those of consecutive rounds apart."""
    least = int(0.618034 * round_number % 1 * nodes) + 1
    return next(stride for stride in itertools.count(least) if math.gcd(stride, nodes) == 1)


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
        nodes = len(self.order)
        rising = (np.diff(bounds) >= 0).all()
        require(len(bounds) == nodes + 1 and rising and bounds[0] == 0 and bounds[-1] == len(targets), "a bad graph")
        require(within(targets, 0, nodes) and within(self.order, 0, nodes), "node out of range")
        require(len(sums) in (0, len(targets)) and self.length > 0, "a bad graph")

    def _starts(self, first: int, stop: int) -> Array:
        """Return where those walks start. Each round visits every node, going through `order` at its own stride."""
        nodes = len(self.order)
        rounds, places = np.divmod(np.arange(first, stop, dtype=np.int64), nodes)
        strides = np.array([_stride(number, nodes) for number in range(rounds[0], rounds[-1] + 1)], np.int64)
        return self.order[(places * strides[rounds - rounds[0]] + rounds) % nodes]

    def walks(self, first: int, stop: int) -> tuple[Array, Array]:
        """Return the nodes of the walks with those numbers, end to end, and the length of each walk."""
        out = np.empty((stop - first) * self.length, np.int32)
        lengths = np.full(stop - first, self.length, np.int64)
        count = _walk(self.graph, self._starts(first, stop), first, self.seed, self.p, self.q, out, lengths)
        return out[:count], lengths


def _rows(walker: Walker, rows: Array, wanted: Array) -> Array:
    """Return the model's rows for a job, which names a range of walks and a range of their nodes."""
    first_walk, stop_walk, first_node, stop_node = wanted.tolist()
    nodes, _ = walker.walks(first_walk, stop_walk)
    return rows.take(nodes[first_node:stop_node])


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
        firsts = range(0, self.count, step)
        threads = machine.usable_cpus()
        return threaded_map(lambda first: self.walker.walks(first, min(first + step, self.count)), firsts, threads)

    def __iter__(self) -> Iterator[list[Any]]:
        for visited, lengths in self._parts():
            names = iter(list(map(self.nodes.__getitem__, visited.tolist())))
            yield from (list(itertools.islice(names, length)) for length in lengths.tolist())

    @functools.cached_property
    def counted(self) -> Recording:
        """The counts and the lengths of the walks, as a recording without texts."""
        counter = IntegerCounter()
        lengths = [np.zeros(0, np.int32)]
        for visited, own in self._parts():
            counter.add(visited)
            lengths.append(own.astype(np.int32))
        words = list(map(self.nodes.__getitem__, counter.tokens.tolist()))
        return Recording(words, counter.counts.copy(), bounds_of(np.concatenate(lengths)), np.zeros(0, np.int32))


class Walked(Texts):
    """Walks as a kind of corpus. Each worker makes the walks of its own jobs."""

    def __init__(self, walks: WalkedTexts) -> None:
        self._walks = walks
        self.size = int(walks.counted.word_bounds[-1])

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
        walks = self._walks
        bounds = self._walks.counted.word_bounds
        stops = job_stops(bounds, NOTHING, how.limits)

        def epoch() -> Iterator[Job]:
            for job in cut(bounds, stops, how.limits):
                first = int(job.texts_before)
                yield job._replace(words=np.r_[first, first + len(job.word_ends), job.words - bounds[first]])

        rows = how.vocabulary.word_rows(walks.nodes, len(walks.nodes))
        return Decoder(functools.partial(_rows, walks.walker, rows)), epoch
