"""A CUDA device simulated on the CPU. docs/testing.md says what it catches and what it cannot."""

import sys
from contextlib import contextmanager
from unittest import mock

from gpu_topics.runtime.device import CudaDevice
from tests.simulated.memory import counters, pool

__all__ = ["counters", "simulated_cuda"]


@contextmanager
def simulated_cuda(max_memory=None):
    """Yield a `CudaDevice` whose CuPy is the stand-in, with `counters` at zero."""
    # These import the real CuPy, which tests on the CPU alone do not need.
    from tests.simulated.modules import MODULES
    from tests.simulated.raw_module import restart_schedules

    hidden = _remove_cupy()
    sys.modules.update(MODULES)
    counters.reset()
    restart_schedules()
    try:
        with mock.patch.object(CudaDevice, "torch_device", "cpu"):
            yield CudaDevice(0, max_memory)
    finally:
        pool.set_limit(0)
        _remove_cupy()
        sys.modules.update(hidden)


def _remove_cupy():
    names = [name for name in sys.modules if name.partition(".")[0] in ("cupy", "cupyx")]
    return {name: sys.modules.pop(name) for name in names}
