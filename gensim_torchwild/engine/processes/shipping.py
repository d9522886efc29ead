"""Sending an epoch's arguments to worker processes: a pickle, with each array in shared memory beside it."""

from __future__ import annotations

import io
import pickle
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...system.arrays import Array
from ...system.memory import Layout, Region, Shared, map_array
from ..epoch import WorkerArgs

#: A smaller array that is only read goes inside the pickle.
_INLINE_BYTES = 4096


class Shipment(NamedTuple):
    settings: bytes  # apart, since an objective needs cloudpickle, and its arrays are its own
    args: bytes
    layouts: list[Layout]


class _Pickler(pickle.Pickler):
    def __init__(self, file: io.BytesIO, region_of: Callable[[Array], Shared | None]) -> None:
        super().__init__(file, protocol=4)  # in which arrays come back writable
        self._region_of = region_of
        self.regions: list[Shared] = []

    def persistent_id(self, value: Any) -> int | None:
        if not (isinstance(value, np.ndarray) and (region := self._region_of(value))):
            return None
        self.regions.append(region)
        return len(self.regions) - 1


class Shipper:
    """The caller's side. It keeps the regions that it makes, for the next epoch."""

    def __init__(self) -> None:
        self._copies: dict[int, tuple[Array, Region]] = {}

    def pack(self, args: WorkerArgs, shared: Mapping[int, Shared]) -> tuple[Shipment, list[int]]:
        """Return the shipment for an epoch, and the descriptors to send along with it."""
        import cloudpickle

        earlier = self._copies
        self._copies = {}
        file = io.BytesIO()

        def region_of(array: Array) -> Shared | None:
            if id(array) in shared or array.nbytes <= _INLINE_BYTES:
                return shared.get(id(array))
            known = self._copies.get(id(array)) or earlier.pop(id(array), None)
            region = known[1] if known else Region(array.shape, array.dtype)
            region.shared()[...] = array  # again in each epoch: a callback may have changed it in place
            self._copies[id(array)] = array, region
            return region

        pickler = _Pickler(file, region_of)
        pickler.dump(args._replace(config=args.config._replace(settings=None)))  # type: ignore[arg-type]
        layouts = [each.layout for each in pickler.regions]
        descriptors = [each.descriptor for each in pickler.regions]
        return Shipment(cloudpickle.dumps(args.config.settings), file.getvalue(), layouts), descriptors

    def close(self) -> None:
        self._copies = {}


def unpack(shipment: Shipment, descriptors: Sequence[int], mapped: dict[int, Array]) -> WorkerArgs:
    """Rebuild the arguments in a worker. `mapped` holds its regions by serial number, from one epoch to the next."""
    earlier = dict(mapped)
    mapped.clear()
    for layout, descriptor in zip(shipment.layouts, descriptors, strict=True):
        mapped[layout.serial] = earlier[layout.serial] if layout.serial in earlier else map_array(descriptor, layout)

    class Unpickler(pickle.Unpickler):
        def persistent_load(self, number: int) -> Array:
            return mapped[shipment.layouts[number].serial]

    args: WorkerArgs = Unpickler(io.BytesIO(shipment.args)).load()
    return args._replace(config=args.config._replace(settings=pickle.loads(shipment.settings)))
