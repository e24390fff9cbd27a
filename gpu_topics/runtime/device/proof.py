"""The first use of a GPU: every kernel runs on a tiny input and is compared with the host's answer.

A kernel names its check on the line above it, as `// check: module:function`. The function takes
the device, launches the kernel as its stage does, and raises if the result is wrong. Each check
lives with its stage, so that this folder needs to know none of them.
"""

import hashlib
import os
import re
from collections import defaultdict
from contextlib import suppress
from functools import cache
from pathlib import Path
from pkgutil import resolve_name
from threading import Lock
from typing import NamedTuple

import gpu_topics
from gpu_topics.runtime.device.compiler import KERNELS
from gpu_topics.runtime.device.cuda import CudaDevice
from gpu_topics.runtime.progress import log

DECLARATION = re.compile(
    r'(?:^// check: (\S+)\n)?^extern "C"\s+__global__\s+void\s+'
    r"(?:__launch_bounds__\s*\([^{;]*?\)\s*)?(\w+)\s*\(",
    re.MULTILINE,
)

_failures: dict[Path, str | None] = {}  # of this process's proofs
_proving = Lock()  # NVRTC can fail if two threads make its first call at once


class Kernel(NamedTuple):
    file: str
    name: str
    check: str


def list_kernels() -> list[Kernel]:
    return [
        Kernel(path.name, name, check)
        for path in sorted(KERNELS.glob("*.cu"))
        for check, name in DECLARATION.findall(path.read_text("utf-8"))
    ]


def prove_gpu(device: CudaDevice, *, again: bool = False) -> str | None:
    """Which kernel fails on this GPU and how; None if all pass, or have passed before.

    Args:
        again: Run the checks whatever is remembered.
    """
    record = _record_path(device)
    with _proving:
        if again or (record not in _failures and not os.path.exists(record)):
            gpu = device.describe()
            log.info(f"Compiling and checking the kernels for {gpu}. This happens once.")
            _failures[record] = _run_checks(device)
            with suppress(OSError):  # with a read-only home, each process checks for itself
                record.unlink(missing_ok=True)
                if _failures[record] is None:
                    record.parent.mkdir(parents=True, exist_ok=True)
                    record.touch()
        return _failures.get(record)


def _run_checks(device: CudaDevice) -> str | None:
    """Stops at the first failure, since after a fault every later launch fails too."""
    names: dict[tuple[str, str], list[str]] = defaultdict(list)
    for kernel in list_kernels():
        names[kernel.file, kernel.check].append(kernel.name)
    for (file, check), kernels in names.items():
        try:
            with device.active():
                resolve_name(check)(device)
                device.end_stage()
        except Exception as error:  # NVRTC, the driver and CuPy each have their own
            lines = [line.strip() for line in str(error).splitlines() if line.strip()]
            reason = "; ".join(lines[:2]) or type(error).__name__
            return f"the kernel {' or '.join(kernels)} in {file} fails its check ({reason})"
    return None


def _record_path(device: CudaDevice) -> Path:
    """An empty file, whose name stands for everything that a pass depends on."""
    cuda = device.xp.cuda
    identity = (
        (device.properties["name"], device.properties.get("uuid") or device.index),
        (cuda.runtime.driverGetVersion(), _driver_build()),
        (device.xp.__version__, cuda.nvrtc.getVersion()),
        (gpu_topics.__version__, _hash_sources()),
    )
    folder = Path(os.path.expanduser(os.environ.get("XDG_CACHE_HOME") or "~/.cache"))
    name = hashlib.sha256(repr(identity).encode()).hexdigest()[:32]
    return folder / "gpu_topics" / "checked_gpus" / name


def _driver_build() -> str:
    """CUDA's own driver version stays the same across updates of one series."""
    with suppress(OSError):
        return Path("/proc/driver/nvidia/version").read_text("utf-8")
    return ""


@cache
def _hash_sources() -> str:
    return hashlib.sha256(b"".join(map(Path.read_bytes, sorted(KERNELS.glob("*.cu*"))))).hexdigest()
