"""The devices that tests run on. `pytest -m gpu` runs the same tests on a real GPU."""

import platform
from contextlib import contextmanager
from unittest import mock

import pytest

from gpu_topics.runtime.device import select_device, selection
from tests.simulated import simulated_cuda

needs_cupy = pytest.mark.skipif(
    (platform.system(), platform.machine()) != ("Linux", "x86_64"),
    reason="the simulated device and NVRTC need x86-64 Linux",
)
CUDA_KINDS = [
    pytest.param("simulated", marks=[needs_cupy, pytest.mark.simulated]),
    pytest.param("gpu", marks=pytest.mark.gpu),
]


@contextmanager
def open_device(kind):
    if kind == "simulated":
        # test_proof.py covers the first-use check, whose launches would upset every count.
        with (
            simulated_cuda() as device,
            mock.patch.object(selection, "prove_gpu", return_value=None),
        ):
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
