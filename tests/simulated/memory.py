"""Device memory as aligned, guarded host buffers, and the counters of what the device did."""

import weakref
from collections import Counter
from dataclasses import dataclass, field

import numpy as np

ALIGNMENT = 256
GUARD_BYTES = 256
POISON = np.uint16(0x7FF7)  # NaN at every width, and a wild index; -1 would pass for "empty"
_GUARD = np.full(GUARD_BYTES, 0xFD, np.uint8)


class OutOfMemoryError(MemoryError):
    def __init__(self, size, total, limit=0):
        super().__init__(f"Out of memory allocating {size:,} bytes ({total:,} of {limit:,} in use)")


@dataclass
class Counters:
    launches: Counter = field(default_factory=Counter)  # of our own kernels, by name
    read_only_loads: Counter = field(default_factory=Counter)  # their threads' calls of __ldg
    tile_products: Counter = field(default_factory=Counter)  # their 16 x 16 x 16 wmma products
    host_waits: int = 0
    bytes_to_host: int = 0
    bytes_to_device: int = 0
    live_bytes: int = 0
    peak_bytes: int = 0

    def reset(self):
        for by_kernel in (self.launches, self.read_only_loads, self.tile_products):
            by_kernel.clear()
        self.host_waits = self.bytes_to_host = self.bytes_to_device = 0
        self.peak_bytes = self.live_bytes


counters = Counters()
_guarded_spans = {}  # id of a live buffer -> (start, stop) of its data, or None if torch owns it


class MemoryPool:
    limit = 0

    def set_limit(self, size=None):
        self.limit = size or 0

    def get_limit(self):
        return self.limit

    def used_bytes(self):
        return counters.live_bytes

    total_bytes = used_bytes

    def free_all_blocks(self):
        """Nothing is cached here."""


pool = MemoryPool()


def allocate(shape, dtype, order="C"):
    """A poisoned array in device memory."""
    dtype = np.dtype(dtype)
    if dtype.kind not in "biufc" or dtype.char in "gG":
        raise ValueError(f"Unsupported dtype {dtype}")
    size = int(np.prod(shape, dtype=np.int64)) * dtype.itemsize
    borrow(size)
    buffer = np.full((size + 2 * GUARD_BYTES + ALIGNMENT) // 2 + 1, POISON)
    start = GUARD_BYTES + -buffer.ctypes.data % ALIGNMENT
    _register(buffer, size, (start, start + size))
    array = np.ndarray(shape, dtype, buffer, start, order=order)
    for guard in guards(array):
        guard[:] = _GUARD
    return array


def borrow(size):
    """Count memory that CuPy holds only during a call, its result included."""
    if pool.limit and counters.live_bytes + size > pool.limit:
        raise OutOfMemoryError(size, counters.live_bytes, pool.limit)
    counters.peak_bytes = max(counters.peak_bytes, counters.live_bytes + size)


def share(array):
    """Count another library's memory as device memory."""
    _register(array, array.nbytes, None)
    return array


def on_device(array):
    """The array if it is a view of device memory, else a copy there."""
    if id(_buffer(array)) in _guarded_spans:
        return array
    copy = allocate(array.shape, array.dtype, "F" if np.isfortran(array) else "C")
    copy[...] = array
    return copy


def guards(array):
    """The bytes on either side of the allocation that `array` is a view of."""
    buffer = _buffer(array)
    if (span := _guarded_spans[id(buffer)]) is None:
        return []
    return [buffer.view(np.uint8)[at : at + GUARD_BYTES] for at in (span[0] - GUARD_BYTES, span[1])]


def guards_intact(array):
    return all(guard.tobytes() == _GUARD.tobytes() for guard in guards(array))


def _buffer(array):
    while isinstance(array.base, np.ndarray):
        array = array.base
    return array


def _register(buffer, size, span):
    _guarded_spans[id(buffer)] = span
    counters.live_bytes += size
    counters.peak_bytes = max(counters.peak_bytes, counters.live_bytes)
    weakref.finalize(buffer, _release, id(buffer), size)


def _release(key, size):
    del _guarded_spans[key]
    counters.live_bytes -= size
