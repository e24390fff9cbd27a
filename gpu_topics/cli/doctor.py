"""What this machine will run on, and what would make it faster."""

import os
import platform
from collections.abc import Iterator
from importlib import metadata

import gpu_topics
from gpu_topics.cli.jobs import default_work_dir
from gpu_topics.runtime.device import Device, DeviceError, select_engine
from gpu_topics.runtime.device.engine import INSTALL_CUML, cuml_problem, cuml_version
from gpu_topics.runtime.device.proof import list_kernels
from gpu_topics.runtime.device.selection import cuda_problem, has_driver, open_gpu

PACKAGES = ("numpy", "numba", "pyarrow", "torch", "sentence-transformers")


def diagnose() -> Iterator[tuple[str, str]]:
    yield "Version", f"gpu_topics {gpu_topics.__version__}, Python {platform.python_version()}"
    yield "Packages", ", ".join(map(_describe_package, PACKAGES))
    try:
        gpu = open_gpu(0, check_again=True)
    except DeviceError as problem:
        yield "Device", f"cpu, {os.cpu_count()} cores, {_describe_memory(Device())}"
        has_gpu = has_driver() or cuda_problem() is None
        yield "GPU", f"not used: {problem}" if has_gpu else "none: no NVIDIA driver is found"
        yield "Engine", "cpu"
    else:
        yield "Device", f"{gpu.describe()}, {_describe_memory(gpu)}"
        yield "Engine", _describe_engine(gpu)
        yield "Kernels", f"all {len(list_kernels())} compile, run and agree with the CPU"
        yield "Encoder", gpu.torch_problem() or "torch can use the GPU"
    yield from _cached_encoders()
    yield "Reruns", f"fit keeps embeddings in {default_work_dir()}, which is safe to delete"


def _describe_package(package: str) -> str:
    try:
        return f"{package} {metadata.version(package)}"
    except metadata.PackageNotFoundError:
        return f"{package} is missing (pip install {package})"


def _describe_memory(device: Device) -> str:
    total, free = device.total_memory() / 1e9, device.free_memory() / 1e9
    return f"{total:.0f} GB, {free:.1f} GB free" if free < total else f"{total:.0f} GB"


def _describe_engine(gpu: Device) -> str:
    if problem := cuml_problem():
        return f"builtin (our kernels). {problem}; to use it, {INSTALL_CUML}"
    return f"{select_engine('auto', gpu)} (cuML {cuml_version()})"


def _cached_encoders() -> Iterator[tuple[str, str]]:
    from huggingface_hub import try_to_load_from_cache

    from gpu_topics.embedding.loading import ENGLISH_MODEL, MULTILINGUAL_MODEL

    for subject, name in (("English", ENGLISH_MODEL), ("Others", MULTILINGUAL_MODEL)):
        is_cached = isinstance(try_to_load_from_cache(name, "config.json"), str)
        yield subject, f"{name}: {'on disk' if is_cached else 'downloads on first use'}"
