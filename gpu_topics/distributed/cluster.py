"""A cluster on this machine that nobody else can reach: loopback, TLS and no HTTP."""

import logging
import signal
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from itertools import count
from typing import Any

import dask
from dask.system import CPU_COUNT
from distributed import Client, LocalCluster, Nanny, Worker

from gpu_topics.runtime.device import DeviceError
from gpu_topics.runtime.device.selection import cuda_problem
from gpu_topics.runtime.errors import ArgumentError

LOOPBACK = "127.0.0.1"
CORES_PER_CPU_WORKER = 4
THREAD_VARIABLES = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS")


class OwnWorker(Worker):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # on Ctrl-C, the client's process ends it
        super().__init__(*arguments, **options)

    def start_http_server(self, *arguments: Any, **options: Any) -> None:
        """Dask would open a port for metrics even with no dashboard."""


class OwnNanny(Nanny):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        options["worker_class"] = OwnWorker
        super().__init__(*arguments, **options)


@contextmanager
def local_client(workers: int | None = None, device: str = "auto") -> Iterator[Client]:
    """A client of new worker processes, which share out the cores and end with the context.

    Args:
        workers: By default one for each GPU, or with no GPU one for every four cores.
        device: "auto", "cuda" or "cpu".
    """
    if device not in ("auto", "cuda", "cpu"):
        raise ArgumentError(
            "device",
            f"must be auto, cuda or cpu for several workers, not {device!r}. "
            "CUDA_VISIBLE_DEVICES chooses among GPUs.",
        )
    problem = None if device == "cpu" else cuda_problem((workers or 1) - 1)
    on_gpus = device != "cpu" and cuda_problem() is None
    if problem and (on_gpus or device != "auto"):
        raise DeviceError(f"Cannot start a worker for each GPU: {problem}.")
    if on_gpus:
        start, workers = _cuda_cluster(), workers or _gpu_count()
    else:
        start, workers = LocalCluster, workers or max(1, CPU_COUNT // CORES_PER_CPU_WORKER)
    cores = max(1, CPU_COUNT // workers)
    threads = {f"distributed.nanny.pre-spawn-environ.{name}": cores for name in THREAD_VARIABLES}
    with (
        dask.config.set(threads),
        tempfile.TemporaryDirectory(prefix="gpu-topics-") as spilled,  # private, as texts go there
        start(
            n_workers=workers,
            threads_per_worker=1 if on_gpus else cores,
            processes=True,
            worker_class=OwnNanny,
            host=LOOPBACK,
            security=True,  # a scheduler runs any code, and other users share the loopback
            dashboard_address=f"{LOOPBACK}:0",
            scheduler_kwargs={"dashboard": False},
            local_directory=spilled,
            silence_logs=logging.CRITICAL,
        ) as cluster,
    ):
        cluster.sync(_close_http, cluster.scheduler)
        with Client(cluster) as client:
            client.wait_for_workers(workers)
            yield client


async def _close_http(scheduler: Any) -> None:
    scheduler.http_server.stop()


def _cuda_cluster() -> Any:
    if find_spec("dask_cuda") is None:
        raise DeviceError(
            'dask-cuda is missing. Install its extra: pip install ".[dask-cuda]" in the checkout.'
        )
    from dask_cuda import LocalCUDACluster

    return LocalCUDACluster


def _gpu_count() -> int:
    return next(index for index in count() if cuda_problem(index))
