"""Turns the user's `device=` and `max_memory=` into a device."""

import re
import shutil
from functools import cache
from typing import Any

from gpu_topics.runtime.device.base import Device, DeviceError
from gpu_topics.runtime.device.compiler import import_cupy
from gpu_topics.runtime.device.cuda import CudaDevice
from gpu_topics.runtime.device.proof import prove_gpu
from gpu_topics.runtime.errors import ArgumentError, spell_argument
from gpu_topics.runtime.progress import log

INSTALL_CUPY = 'install the CUDA extra: pip install ".[cuda13]" (or ".[cuda12]") in the checkout'
LEAST_FREE_BYTES = 64 << 20  # with less, even the first-use check would run out


def select_device(name: str | Device = "auto", max_memory: int | str | None = None) -> Device:
    if isinstance(name, Device):
        return name
    budget = parse_bytes(max_memory)
    if name == "cpu":
        return Device(budget).fix_budget()
    if not re.fullmatch(r"auto|cuda(:\d+)?", str(name)):
        raise ArgumentError(
            "device", f'must be "auto", "cpu", "cuda" or like "cuda:1", not {name!r}'
        )
    index = int(str(name).partition(":")[2] or 0)
    try:
        return open_gpu(index, budget)
    except DeviceError as problem:
        if name != "auto":
            raise DeviceError(
                f"Cannot use {spell_argument('device', name)}: {problem}. "
                f"Or pass {spell_argument('device', 'cpu')}."
            ) from None
        if has_driver() or cuda_problem(index) is None:
            _warn_once(f"This machine has an NVIDIA driver, but the CPU is used: {problem}.")
    return Device(budget).fix_budget()


def open_gpu(index: int, budget: int | None = None, *, check_again: bool = False) -> CudaDevice:
    """A GPU whose kernels have passed their checks. Every entry point gets its GPU here.

    Raises:
        DeviceError: The reason why it cannot be used, with the fix.
    """
    if problem := cuda_problem(index):
        raise DeviceError(problem)
    try:
        device = CudaDevice(index, budget)
    except RuntimeError as error:  # it is full, or reserved for one process
        raise DeviceError(f"the GPU cannot be opened ({error}); see nvidia-smi") from None
    if device.free_memory() < LEAST_FREE_BYTES:
        raise DeviceError("the GPU's memory is full; nvidia-smi shows what is using it")
    if failure := prove_gpu(device, again=check_again):
        raise DeviceError(f"{failure}; `gpu-topics doctor` checks again after a repair")
    return device


def has_driver() -> bool:
    return shutil.which("nvidia-smi") is not None


def cuda_problem(index: int = 0) -> str | None:
    """Why GPU number `index` cannot be used, with the fix; None if it can."""
    try:
        cupy = import_cupy()
    except ImportError:
        return f"CuPy is missing; {INSTALL_CUPY}"
    try:
        count = cupy.cuda.runtime.getDeviceCount()
    except RuntimeError as error:
        return f"CUDA finds no usable GPU ({error}); check the driver with nvidia-smi"
    if index >= count:
        return f"there are {count} GPUs, numbered from 0"
    properties = cupy.cuda.runtime.getDeviceProperties(index)
    major, minor = properties["major"], properties["minor"]
    if (major, minor) < (7, 5):  # the oldest that the kernels are compiled for
        return f"the GPU has compute capability {major}.{minor}; use one with 7.5 or higher"
    return _compiler_problem(cupy.cuda)


def _compiler_problem(cuda: Any) -> str | None:
    """CuPy loads the newest NVRTC that it finds, and a driver rejects a later series' code."""
    driver = cuda.runtime.driverGetVersion() // 1000
    try:
        compiler = cuda.nvrtc.getVersion()[0]
    except (ImportError, OSError, RuntimeError):
        return f"CuPy cannot load NVRTC, which compiles the kernels; {INSTALL_CUPY}"
    if compiler > driver:
        return (
            f"the driver is for CUDA {driver}, but CuPy loads NVRTC {compiler}, which comes with a "
            f"torch for CUDA {compiler}; update the driver, or in a new environment install a "
            f'torch for CUDA {driver} and then ".[cuda{driver}]"'
        )
    return None


def parse_bytes(size: int | float | str | None) -> int | None:
    """Bytes from a number or from text such as "16GB" or "512 MiB"."""
    if size is None:
        return None
    match = re.fullmatch(r"(\d+(?:\.\d+)?)\s*(?:([kmgt])(i?))?b?", str(size).strip().lower())
    if not match or float(match[1]) < (1e-3 if match[2] else 1):
        raise ArgumentError("max_memory", f'must be a number of bytes or like "16GB", not {size!r}')
    power = "kmgt".index(match[2]) + 1 if match[2] else 0
    return int(float(match[1]) * (1024 if match[3] else 1000) ** power)


@cache
def _warn_once(message: str) -> None:
    log.warning(message)
