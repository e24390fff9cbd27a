"""The stand-ins for `cupy` and `cupyx`, by module name."""

from contextlib import AbstractContextManager

import cupy as real_cupy
import cupyx as real_cupyx
import cupyx.scipy

from tests.simulated.functions import Mirror, dense_module, linalg, random
from tests.simulated.memory import MemoryPool, OutOfMemoryError, counters, pool
from tests.simulated.raw_module import RawModule
from tests.simulated.sparse import sparse_module

PROPERTIES = {
    "name": b"Simulated GPU",
    "totalGlobalMem": 16 << 30,
    "major": 9,
    "minor": 0,
    "multiProcessorCount": 4,
    "maxThreadsPerBlock": 1024,
    "maxThreadsPerMultiProcessor": 2048,
    "sharedMemPerBlock": 48 << 10,
    "l2CacheSize": 50 << 20,
    "warpSize": 32,
}


class Device(AbstractContextManager):
    compute_capability = "90"

    def __init__(self, device=None):
        self.id = device or 0

    def __exit__(self, *error):
        return None

    def synchronize(self):
        counters.host_waits += 1


def _memory_info():
    total = PROPERTIES["totalGlobalMem"]
    return total - counters.live_bytes, total


runtime = Mirror(
    real_cupy.cuda.runtime,
    getDeviceCount=lambda: 1,
    getDevice=lambda: 0,
    getDeviceProperties=lambda device: dict(PROPERTIES),
    memGetInfo=_memory_info,
    deviceSynchronize=Device().synchronize,
    driverGetVersion=lambda: 13000,
    runtimeGetVersion=lambda: 13000,
)
memory = Mirror(real_cupy.cuda.memory, OutOfMemoryError=OutOfMemoryError)
cuda = Mirror(
    real_cupy.cuda,
    Device=Device,
    runtime=runtime,
    memory=memory,
    compiler=real_cupy.cuda.compiler,
    nvrtc=Mirror(real_cupy.cuda.nvrtc, getVersion=lambda: (13, 0)),
    get_current_stream=lambda device_id=-1: real_cupy.cuda.Stream.null,
    Stream=real_cupy.cuda.Stream,
    get_allocator=real_cupy.cuda.get_allocator,
    set_allocator=real_cupy.cuda.set_allocator,
)
cupy = dense_module(
    __version__=real_cupy.__version__,
    _core=real_cupy._core,
    cuda=cuda,
    RawModule=RawModule,
    get_default_memory_pool=lambda: pool,
    get_default_pinned_memory_pool=MemoryPool,
)
scipy = Mirror(real_cupyx.scipy, sparse=sparse_module)
cupyx = Mirror(real_cupyx, scipy=scipy)

MODULES = {
    module.__name__: module
    for module in (cupy, cuda, runtime, memory, linalg, random, cupyx, scipy, sparse_module)
}
