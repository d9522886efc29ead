"""Reads and writes of an int64, by address, that other threads and processes use at the same time."""

from __future__ import annotations

from typing import Any

from numba.types import int64

from .vectors import I64, primitive


@primitive(int64(int64))
def load(builder: Any, address: Any) -> Any:
    """Read a value, and see all that its writer wrote before it."""
    return builder.load_atomic(builder.inttoptr(address, I64.as_pointer()), "acquire", 8)


@primitive(int64(int64, int64))
def fetch_add(builder: Any, address: Any, amount: Any) -> Any:
    """Add to a value in one step, and return what it was."""
    return builder.atomic_rmw("add", builder.inttoptr(address, I64.as_pointer()), amount, "seq_cst")
