"""Commands and replies over a socket pair, with file descriptors attached. Texts never come this way."""

from __future__ import annotations

import pickle
import socket
import struct
from collections.abc import Sequence
from typing import Any

_MOST_DESCRIPTORS = 64


def send(end: socket.socket, message: Any, descriptors: Sequence[int] = ()) -> None:
    body = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    # A script may have restored SIGPIPE's default, and a dead worker must not kill it.
    flags = getattr(socket, "MSG_NOSIGNAL", 0)
    rights = (
        [(socket.SOL_SOCKET, socket.SCM_RIGHTS, struct.pack(f"{len(descriptors)}i", *descriptors))]
        if descriptors
        else []
    )
    end.sendmsg([b"\0"], rights, flags)
    end.sendall(len(body).to_bytes(8, "little") + body, flags)


def receive(end: socket.socket) -> tuple[Any, list[int]]:
    """Raises EOFError once the other side has gone."""
    mark, descriptors, _, _ = socket.recv_fds(end, 1, _MOST_DESCRIPTORS)
    if not mark:
        raise EOFError
    return pickle.loads(_exactly(end, int.from_bytes(_exactly(end, 8), "little"))), descriptors


def _exactly(end: socket.socket, size: int) -> bytearray:
    data = bytearray(size)
    rest = memoryview(data)
    while rest:
        if not (count := end.recv_into(rest)):
            raise EOFError
        rest = rest[count:]
    return data
