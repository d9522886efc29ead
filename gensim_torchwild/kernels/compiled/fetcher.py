"""Prefetching the rows that a plan will need. A burst would stall, so it is a line for each line that is worked on."""

from __future__ import annotations

from typing import Any

from ...native.vectors import I64, Lanes, Record, item, least, variable, widest


class Fetcher:
    """Goes through `program.fetches` at an even pace, `fetch_lead` rows ahead of their use."""

    def __init__(self, builder: Any, program: Record, write: bool) -> None:
        self._builder, self._rows, self._count, self._write = builder, program.fetches, program.fetch_count, write
        self._pace = builder.udiv(builder.shl(self._count, I64(16)), builder.add(program.operation_count, I64(1)))
        self._lead, self._done = program.fetch_lead, variable(builder, program.fetch_lead)

    def keep_up_with(self, operation: Any) -> None:
        due = self._builder.add(self._builder.lshr(self._builder.mul(operation, self._pace), I64(16)), self._lead)
        self._due = least(self._builder, due, self._count)

    def _coming(self, number: Any) -> Any:
        return least(self._builder, self._builder.add(self._builder.load(self._done), number), self._due)

    def fetch(self, number: Any, chunk: list[Lanes]) -> None:
        """A part of the row with that number among those to come."""
        row = item(self._builder, self._rows, I64, self._coming(number))
        for lanes in chunk[:: 16 // widest()]:
            lanes.prefetch(row, write=self._write)

    def move_on(self, count: Any) -> None:
        """That many have been fetched whole."""
        done = self._coming(self._builder.zext(count, I64))
        further = self._builder.icmp_signed(">", done, self._builder.load(self._done))
        self._builder.store(self._builder.select(further, done, self._builder.load(self._done)), self._done)
