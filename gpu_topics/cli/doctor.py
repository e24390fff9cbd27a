"""What this machine will run on, and what would make it faster."""

import os
import platform
from collections.abc import Iterator
from importlib import metadata

import gpu_topics
from gpu_topics.cli.jobs import default_work_dir
from gpu_topics.runtime.device import CudaDevice, Device, select_device, select_engine
from gpu_topics.runtime.device.selection import INSTALL_CUML, cuda_problem, has_driver

PACKAGES = ("numpy", "numba", "pyarrow", "torch", "sentence-transformers")
ENGINES = {
    "cpu": "cpu",
    "builtin": f"builtin (our kernels). To use cuML instead, {INSTALL_CUML}",
    "cuml": "cuml",
}


def diagnose() -> Iterator[tuple[str, str]]:
    yield "Version", f"gpu_topics {gpu_topics.__version__}, Python {platform.python_version()}"
    yield "Packages", ", ".join(map(_versioned, PACKAGES))
    problem = cuda_problem()
    device = select_device("cpu" if problem else "cuda")
    cores = "" if problem is None else f", {os.cpu_count()} cores"
    yield "Device", f"{device.describe()}{cores}, {device.total_memory() / 1e9:.0f} GB"
    if problem:
        yield "GPU", f"not used: {problem}" if has_driver() else "none: no NVIDIA driver is found"
    yield "Engine", ENGINES[select_engine("auto", device)]
    if isinstance(device, CudaDevice):
        yield "Kernels", _try_a_kernel(device)
        yield "Encoder", device.torch_problem() or "torch can use the GPU"
    yield from _cached_encoders()
    yield "Reruns", f"fit keeps embeddings in {default_work_dir()}, which is safe to delete"


def _versioned(package: str) -> str:
    try:
        return f"{package} {metadata.version(package)}"
    except metadata.PackageNotFoundError:
        return f"{package} is missing (pip install {package})"


def _try_a_kernel(device: Device) -> str:
    import numpy as np

    ones = np.ones((2, 2), np.float32)
    try:
        with device.active():
            device.to_host(device.sparse_dense(device.csr(ones), device.asarray(ones)))
    except Exception as error:  # NVRTC, the driver and CuPy each have their own
        reason = str(error).strip().partition("\n")[0]
        return f"do not run ({reason}); install the CUDA extra that matches the driver"
    return "compile and run"


def _cached_encoders() -> Iterator[tuple[str, str]]:
    from huggingface_hub import try_to_load_from_cache

    from gpu_topics.embedding.loading import ENGLISH_MODEL, MULTILINGUAL_MODEL

    for subject, name in (("English", ENGLISH_MODEL), ("Others", MULTILINGUAL_MODEL)):
        is_cached = isinstance(try_to_load_from_cache(name, "config.json"), str)
        yield subject, f"{name}: {'on disk' if is_cached else 'downloads on first use'}"
