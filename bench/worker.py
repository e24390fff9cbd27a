"""Runs a case in a process of its own, so that its cold start and its peak memory are its own."""

import logging
import resource
import sys
import threading
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from importlib.util import find_spec
from typing import Any


class Absent(Exception):
    """A system cannot run on this machine."""


@dataclass
class Case:
    """Only `run` is timed. `reset` comes before each run, and `score` takes the last result."""

    run: Callable[[], Any]
    score: Callable[[Any], dict[str, Any]] = lambda result: {}
    reset: Callable[[], Any] = lambda: None
    result: Any = field(default=None, init=False)


def require(*modules: str, gpu: bool = False) -> None:
    from gpu_topics.runtime.device.selection import cuda_problem, has_driver

    if gpu and (not has_driver() or cuda_problem()):
        raise Absent("no GPU")
    for module in modules:
        if find_spec(module) is None:
            raise Absent(f"{module} is not installed")


_case: Case
_device_peak = 0


def start() -> None:
    warnings.simplefilter("ignore")
    logging.getLogger("gpu_topics").setLevel(logging.ERROR)
    threading.Thread(target=_watch_device, daemon=True).start()


def prepare(make: Callable[..., Case], *arguments: Any) -> None:
    global _case
    _case = make(*arguments)


def reset() -> None:
    _case.result = None
    _case.reset()


def run() -> float:
    started = time.perf_counter()
    _case.result = _case.run()
    return time.perf_counter() - started


def finish() -> dict[str, Any]:
    unit = 1 if sys.platform == "darwin" else 1024
    host = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
    peaks = {"host MB": round(host / 1e6), "device MB": round(_device_peak / 1e6) or None}
    return {**peaks, "quality": _case.score(_case.result)}


def _watch_device() -> None:
    """Asks the driver, which sees torch's, CuPy's and cuML's memory alike."""
    global _device_peak
    try:
        require(gpu=True)
    except Absent:
        return
    import cupy

    while True:
        free, total = cupy.cuda.runtime.memGetInfo()
        _device_peak = max(_device_peak, total - free)
        time.sleep(0.005)
