"""Turns the user's `device=`, `engine=` and `max_memory=` into a device and an engine."""

import re
import shutil
from functools import cache
from importlib.util import find_spec
from typing import Literal

from gpu_topics.runtime.device.base import Device
from gpu_topics.runtime.device.cuda import CudaDevice
from gpu_topics.runtime.errors import ArgumentError, spell_argument
from gpu_topics.runtime.progress import log

Engine = Literal["cpu", "builtin", "cuml"]

INSTALL_CUPY = 'install the CUDA extra: pip install ".[cuda13]" (or ".[cuda12]") in the checkout'
INSTALL_CUML = 'install the cuML extra: pip install ".[cuml]" in the checkout'


class DeviceError(RuntimeError):
    """The device or engine that was asked for cannot be used."""


def select_device(name: str | Device = "auto", max_memory: int | str | None = None) -> Device:
    if isinstance(name, Device):
        return name
    budget = parse_bytes(max_memory)
    if name == "cpu":
        return Device(budget)
    if not re.fullmatch(r"auto|cuda(:\d+)?", str(name)):
        raise ArgumentError(
            "device", f'must be "auto", "cpu", "cuda" or like "cuda:1", not {name!r}'
        )
    index = int(str(name).partition(":")[2] or 0)
    problem = cuda_problem(index)
    if problem is None:
        return CudaDevice(index, budget)
    if name != "auto":
        raise DeviceError(
            f"Cannot use {spell_argument('device', name)}: {problem}. "
            f"Or pass {spell_argument('device', 'cpu')}."
        )
    if has_driver():
        _warn_once(f"This machine has an NVIDIA driver, but the CPU is used: {problem}.")
    return Device(budget)


def select_engine(name: str, device: Device) -> Engine:
    """Which code runs UMAP and HDBSCAN."""
    if name not in ("auto", "builtin", "cuml"):
        raise ArgumentError("engine", f'must be "auto", "builtin" or "cuml", not {name!r}')
    on_gpu = isinstance(device, CudaDevice)
    if name == "cuml" and not on_gpu:
        raise DeviceError(
            f"{spell_argument('engine', name)} needs a CUDA device. "
            f"On a CPU, leave {spell_argument('engine', 'auto')}."
        )
    if not on_gpu:
        return "cpu"
    has_cuml = find_spec("cuml") is not None  # importing it would replace CuPy's allocator
    if name == "cuml" and not has_cuml:
        raise DeviceError(
            f"cuML is not installed: {INSTALL_CUML}, or pass {spell_argument('engine', 'builtin')}."
        )
    return "cuml" if has_cuml and name != "builtin" else "builtin"


def has_driver() -> bool:
    return shutil.which("nvidia-smi") is not None


def cuda_problem(index: int = 0) -> str | None:
    """Why GPU number `index` cannot be used, with the fix; None if it can."""
    try:
        import cupy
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
