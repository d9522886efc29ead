"""An array that grows by appending: in memory at first, and in an unnamed temporary file once it is large."""

from __future__ import annotations

import io
import mmap
import tempfile
from typing import Any

import numpy as np

from ..system.arrays import Array

#: More than this goes to a file, which the system keeps in memory only while it has room.
IN_MEMORY_BYTES = 256 << 20


class NoRoomError(OSError):
    """The temporary folder is full, or cannot be written."""


class Spool:
    def __init__(self, dtype: Any) -> None:
        self._dtype, self._file = np.dtype(dtype), io.BytesIO()
        self._on_disk = False
        self.length = 0

    def append(self, values: Any) -> None:
        values = np.ascontiguousarray(values, self._dtype)
        self.length += len(values)
        try:
            if not self._on_disk and self.length * self._dtype.itemsize > IN_MEMORY_BYTES:
                held, self._on_disk = self._file.getbuffer(), True
                self._file = tempfile.TemporaryFile(buffering=0)  # type: ignore[assignment]  # noqa: SIM115
                self._write(held)
            self._write(values.data.cast("B"))
        except OSError as error:
            if error.errno is None:  # not the system's: a signal handler raised it
                raise
            self._file.close()
            raise NoRoomError(
                error.errno,
                f"no room for the corpus's word ids in {tempfile.gettempdir()} after {self.length:,} of them "
                f"({error.strerror}); they take 4 bytes a word. Point TMPDIR at a larger disk, "
                "or pass the texts themselves, without Corpus or cache_corpus",
            ) from error

    def _write(self, data: memoryview) -> None:
        while data:
            data = data[self._file.write(data) :]

    def finish(self) -> Array:
        with self._file as file:
            held = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if self._on_disk else file.getvalue()
        return np.frombuffer(held, self._dtype)
