"""The devices that tests run on. `pytest -m gpu` runs the same tests on a real GPU."""

import platform
from contextlib import contextmanager

import pytest

from gpu_topics.device import select_device
from tests.simulated import simulated_cuda

CAN_SIMULATE = (platform.system(), platform.machine()) == ("Linux", "x86_64")
CUDA_KINDS = [
    pytest.param("simulated", marks=pytest.mark.skipif(not CAN_SIMULATE, reason="needs x86 Linux")),
    pytest.param("gpu", marks=pytest.mark.gpu),
]


@contextmanager
def open_device(kind):
    if kind == "simulated":
        with simulated_cuda() as device:
            yield device
    else:
        device = select_device("cuda" if kind == "gpu" else "cpu")  # no GPU is a failure
        with device.active():
            yield device
            device.end_stage()  # a kernel's fault shows at the next wait: keep it in this test


@pytest.fixture(params=CUDA_KINDS)
def cuda(request):
    with open_device(request.param) as device:
        yield device


@pytest.fixture(params=["cpu", *CUDA_KINDS])
def device(request):
    with open_device(request.param) as device:
        yield device
