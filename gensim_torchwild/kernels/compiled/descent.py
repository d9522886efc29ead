"""The arithmetic of SGD (Mikolov et al. 2013), as vector code for one length of row. One step is

    for each of its output rows:
        gain = alpha * (label - sigmoid(hidden . row));  error += gain * row;  row += gain * hidden

A lone step mostly waits for its own sigmoid. So steps that meet the same rows, be they negatives or a path in the
tree, run as a *block*: first all their gains, then all their updates. Step j would have moved a row by
`gain_j * hidden_j` before step i scored it, so that score follows from the row as it was before the block:

    score_i = hidden_i . row + sum over j < i of gain_j * (hidden_j . hidden_i)

That makes a block equal to its steps in turn, provided that they have nothing else in common. `plan` sees to that.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from ...native.vectors import F32, I32, I64, Lanes, Record, chunks, dots, item, least, loop, variable, widest
from .fetcher import Fetcher
from .sigmoid import Sigmoid, loss_of, misses_of

#: The most steps in a block. Each more needs its product with all the others, and 8 were no faster.
BLOCK = 4
#: The rows whose scores fill one vector.
LANES = 8


class Shape(NamedTuple):
    """The constants of the code."""

    size: int  # of an input row
    hidden: int  # of an output row
    group: int  # the rows that are scored together, up to `LANES`
    block: int  # the most steps in a block
    pools: bool  # whether a step first gathers its hidden vector, and then scatters its error
    concatenates: bool
    subwords: bool  # whether most of the rows to be prefetched are inputs
    takes_turns: bool  # whether steps may have to: see `native.turnstile`
    sigmoid: Sigmoid
    learns: bool  # whether output rows change
    compute_loss: bool


def rows_in(builder: Any, rows: Any, count: Any) -> Iterator[tuple[Any, Any]]:
    """A loop over a list: the place and the address of each row."""
    with loop(builder, I64(0), builder.zext(count, I64)) as k:
        yield k, builder.and_(item(builder, rows, I64, k), I64(-2))


class Block:
    """Emits the code of some steps. They all meet the rows that the first lists, and each may have a target too."""

    def __init__(self, builder: Any, shape: Shape, program: Record, steps: Sequence[Record], sizes: Any) -> None:
        """`sizes` is a variable that sums the sizes of scores, lane by lane."""
        self._builder, self._shape, self._program, self._steps, self._sizes = builder, shape, program, steps, sizes
        self._hidden, self._rows, self._count = [step.vector for step in steps], steps[0].rows, steps[0].count
        self._has_targets = builder.icmp_signed("!=", steps[0].target, I64(0))
        #: For each step, the address of its gains: the target's, and then one for each listed row.
        self._gains = [builder.add(program.gains, builder.mul(program.gain_bytes, I64(n))) for n in range(len(steps))]

    def _misses(self, scores: Any, labels: Any, used: int, real: Any) -> Any:
        """`label - sigmoid(score)` in the `used` lanes, of which the first `real` count."""
        builder, lanes = self._builder, Lanes(self._builder, LANES)
        builder.store(builder.fadd(builder.load(self._sizes), lanes.call("fabs", scores)), self._sizes)
        if self._shape.compute_loss:
            self._program.add("loss", loss_of(lanes, scores, labels, real))
        return misses_of(lanes, self._shape.sigmoid, self._steps[0].numbers, scores, labels, used)

    def find_gains(self) -> None:
        builder, shape, hidden, lanes = self._builder, self._shape, self._hidden, Lanes(self._builder, LANES)
        numbers, count = Lanes(builder, LANES, kind=I32), builder.zext(self._count, I64)
        with builder.if_then(self._has_targets):
            pairs = [(step.vector, step.target) for step in self._steps]
            (scores,) = dots(builder, shape.hidden, [pairs])
            misses = self._misses(scores, numbers.constant(1), len(pairs), I32(len(pairs)))
            for n, step in enumerate(self._steps):
                gain = builder.fmul(builder.extract_element(misses, I32(n)), step.alpha)
                builder.store(gain, builder.inttoptr(self._gains[n], F32.as_pointer()))
        earlier = list(itertools.combinations(range(len(hidden)), 2))
        overlaps = earlier and next(dots(builder, shape.hidden, [[(hidden[j], hidden[i]) for j, i in earlier]]))
        with loop(builder, I64(0), count, shape.group) as first:
            last = builder.sub(count, I64(1))  # it stands in for those that a group lacks
            places = [least(builder, builder.add(first, I64(k)), last) for k in range(shape.group)]
            rows = [builder.and_(item(builder, self._rows, I64, place), I64(-2)) for place in places]
            labels = builder.trunc(Lanes(builder, LANES, first, I64).load(self._rows), numbers.type)
            labels = builder.and_(labels, numbers.constant(1))
            gains: list[Any] = []
            real = builder.trunc(least(builder, builder.sub(count, first), I64(shape.group)), I32)
            for i, scores in enumerate(dots(builder, shape.hidden, [[(h, r) for r in rows] for h in hidden])):
                for j, gain in enumerate(gains):
                    overlap = builder.extract_element(overlaps, I32(earlier.index((j, i))))
                    scores = lanes.fma(gain, lanes.splat(overlap), scores)
                misses = self._misses(scores, labels, shape.group, real)
                gains.append(builder.fmul(misses, lanes.splat(self._steps[i].alpha)))
                Lanes(builder, LANES, builder.add(first, I64(1))).store(self._gains[i], gains[-1])

    def update(self, fetcher: Fetcher) -> None:
        """A part of each hidden vector and each error stays in registers, while the rows go by."""
        builder, steps = self._builder, range(len(self._steps))
        for chunk in chunks(builder, 0, self._shape.hidden, max((2 * widest() - 3) // (2 * len(steps)), 2)):
            hidden = [[lanes.load(vector) for lanes in chunk] for vector in self._hidden]
            errors = [[variable(builder, lanes.constant(0)) for lanes in chunk] for _ in steps]
            with builder.if_then(self._has_targets):
                for n in steps:
                    fetcher.fetch(builder.add(builder.zext(self._count, I64), I64(n)), chunk)
                    self._meet(chunk, self._steps[n].target, I64(0), [(self._gains[n], hidden[n], errors[n])])
            for k, row in rows_in(builder, self._rows, self._count):
                fetcher.fetch(k, chunk)
                self._meet(chunk, row, builder.add(k, I64(1)), list(zip(self._gains, hidden, errors, strict=True)))
            for step, parts in zip(self._steps, errors, strict=True):
                result, base, factor = step.result, step.base, step.factor
                for lanes, error in zip(chunk, parts, strict=True):
                    lanes.store(result, lanes.fma(lanes.splat(factor), builder.load(error), lanes.load(base)))
        fetcher.move_on(builder.add(self._count, builder.select(self._has_targets, I32(len(steps)), I32(0))))

    def _meet(self, chunk: list[Lanes], row: Any, place: Any, steps: list[tuple[Any, list[Any], list[Any]]]) -> None:
        """For each step in turn: `error += gain * row;  row += gain * hidden`"""
        builder, values = self._builder, [lanes.load(row) for lanes in chunk]
        for gains, hidden, errors in steps:
            gain = item(builder, gains, F32, place)
            for n, lanes in enumerate(chunk):
                builder.store(lanes.fma(lanes.splat(gain), values[n], builder.load(errors[n])), errors[n])
                values[n] = lanes.fma(lanes.splat(gain), hidden[n], values[n])
        if self._shape.learns:
            for lanes, value in zip(chunk, values, strict=True):
                lanes.store(row, value)
