"""The ranks of a `torch.distributed` job, and what they send each other: tensors and JSON, and never a pickle.

A rank may have to wait long for another, and a machine that vanishes must still be noticed. So every exchange begins
with a roll call, which is repeated until all ranks have arrived. A rank that is busy answers it from a thread, every
second, that it is still working. No single wait is then long, unless a rank has really gone.
"""

from __future__ import annotations

import atexit
import contextlib
import datetime
import io
import itertools
import json
import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import torch
import torch.distributed as dist

from ...corpus.job import Mapper
from ...system import threads
from ...system.arrays import Array
from ..errors import WorkerError

#: A dead process is noticed at once, by its closed connections. This bounds the wait for a machine that vanishes.
TIMEOUT = datetime.timedelta(minutes=10)
#: The seconds between a busy rank's answers to the roll call.
_HEARTBEAT = 1.0
#: A position in the corpus is a stage, a job, the words before it, and a checksum so far. This one stands for none.
_NOWHERE = (-1, 0, 0, 0)
#: In a message's JSON, this key marks a value whose bytes follow the JSON.
_BYTES = "__bytes__"


def _join_job() -> None:
    if dist.is_available() and dist.is_initialized():
        return
    if not dist.is_available() or not {"RANK", "WORLD_SIZE", "MASTER_ADDR", "MASTER_PORT"} <= set(os.environ):
        script = os.path.basename(sys.argv[0]) if sys.argv[:1] and sys.argv[0].endswith(".py") else "script.py"
        raise RuntimeError(
            "distributed=True needs a torch.distributed job. Start the script on each machine with\n"
            f"    torchrun --nnodes=N --nproc-per-node=1 --node-rank=NUMBER --master-addr=FIRST_HOST {script}\n"
            "or call torch.distributed.init_process_group() before training."
        )
    dist.init_process_group("gloo", timeout=TIMEOUT)
    atexit.register(lambda: dist.is_initialized() and dist.destroy_process_group())


@contextlib.contextmanager
def _contact() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        raise WorkerError(
            f"rank {dist.get_rank()} lost contact with another rank, which probably died or raised an error of its "
            f"own; see that rank's output, then restart the job and resume from a checkpoint ({error})"
        ) from None


def _encoded(value: Any) -> Array:
    """Return a message: JSON, a zero byte, and then the arrays that the JSON names."""
    parts: list[bytes] = []

    def set_aside(item: Any) -> Any:
        if isinstance(item, np.generic):
            return item.item()
        parts.append(item if isinstance(item, bytes) else np.asarray(item, np.int64).tobytes())
        return {_BYTES: len(parts[-1]), "shape": getattr(item, "shape", None)}

    message = json.dumps(value, default=set_aside).encode() + b"\0" + b"".join(parts)
    return np.frombuffer(bytearray(message) + bytes(-len(message) % 4), np.int32)


def _decoded(message: Array) -> Any:
    text, _, parts = message.tobytes().partition(b"\0")
    rest = io.BytesIO(parts)

    def put_back(found: dict[str, Any]) -> Any:
        if _BYTES not in found:
            return found
        data = rest.read(found[_BYTES])
        return data if found["shape"] is None else np.frombuffer(data, np.int64).reshape(found["shape"]).copy()

    return json.loads(text, object_hook=put_back)


class Ranks:
    """A gloo group of our own, whatever the job's is. Closing it tells the other ranks that this one has left."""

    def __init__(self) -> None:
        _join_job()
        self.rank = dist.get_rank()
        self.size = dist.get_world_size()
        self.bytes_sent = 0
        with _contact():
            self._group: Any = dist.new_group(backend="gloo", timeout=TIMEOUT)
        self._speaking = threading.Lock()
        self._closed = threading.Event()
        self._heart = threading.Thread(target=self._beat, daemon=True)
        threads.start(self._heart)

    def _roll_call(self, working: bool) -> bool:
        """Return whether any rank is still working."""
        answer = torch.from_numpy(np.array([working], np.int32))
        with _contact():
            dist.all_reduce(answer, dist.ReduceOp.MAX, self._group)
        return bool(answer.item())

    def _beat(self) -> None:
        with contextlib.suppress(WorkerError):  # the calling thread will meet the same failure
            while not self._closed.wait(_HEARTBEAT):
                with self._speaking:
                    self._roll_call(working=True)

    @contextlib.contextmanager
    def _together(self) -> Iterator[None]:
        """Wait until all ranks are here, and keep the heartbeat out of the block's own exchanges."""
        with self._speaking:
            while self._roll_call(working=False):
                pass
            with _contact():
                yield

    def gather(self, value: Any) -> list[Any]:
        """Return every rank's value: what JSON can hold, bytes, and arrays of int64. Tuples come back as lists."""
        return list(map(_decoded, self.swap(_NOWHERE, [_encoded(value)] * self.size)))

    def from_first(self, array: Array) -> None:
        """Fill a contiguous array with rank 0's."""
        with self._together():
            dist.broadcast(torch.from_numpy(array), 0, self._group)

    def widened(self, mapper: Mapper, cores: int) -> Mapper:
        """Turn a `map` over one machine's cores into one over all machines."""

        def across_ranks(function: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
            waiting = iter(items)
            while batch := list(itertools.islice(waiting, self.size * cores)):
                found = self.gather(list(mapper(function, batch[self.rank :: self.size])))
                yield from (found[k % self.size][k // self.size] for k in range(len(batch)))

        return across_ranks

    def _agree_on(self, position: Sequence[int], sizes: Sequence[int]) -> list[int]:
        """Check that all ranks are at the same place in the corpus. Return how much each is about to send here."""
        mine = torch.from_numpy(np.array([[size, *position] for size in sizes], np.int64))
        theirs = torch.empty_like(mine)
        dist.all_to_all_single(theirs, mine, group=self._group)
        if not torch.equal(theirs[:, 1:], mine[:, 1:]):
            raise ValueError(
                "the ranks differ in their corpus, so some texts would train twice and others never. Every rank must "
                "read the same texts in the same order: give any shuffle or random walk one seed on all ranks"
            )
        coming: list[int] = theirs[:, 0].tolist()
        return coming

    def swap(self, position: Sequence[int], messages: Sequence[Array]) -> list[Array]:
        """Send the int32 `messages[r]` to rank `r`, and return what each rank sent to this one."""
        sizes = [0 if rank == self.rank else len(message) for rank, message in enumerate(messages)]
        outgoing = np.concatenate([message[:size] for message, size in zip(messages, sizes, strict=True)])
        with self._together():
            coming = self._agree_on(position, sizes)
            incoming = np.empty(sum(coming), np.int32)
            dist.all_to_all_single(torch.from_numpy(incoming), torch.from_numpy(outgoing), coming, sizes, self._group)
        self.bytes_sent += outgoing.nbytes
        received = np.split(incoming, np.cumsum(coming)[:-1])
        received[self.rank] = messages[self.rank]
        return received

    def close(self) -> None:
        self._closed.set()
        self._heart.join()
        group = self._group
        self._group = None
        if group is not None and dist.is_initialized():
            dist.destroy_process_group(group)
