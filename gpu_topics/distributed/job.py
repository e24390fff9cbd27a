"""What a worker needs in order to embed, and how the client waits for it."""

import logging
import sys
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from threading import Lock
from typing import Any
from weakref import WeakSet

import pyarrow as pa
from distributed import Client, Future, as_completed, get_worker

from gpu_topics.corpus.lines import (
    NO_LINES,
    RecurringLines,
)
from gpu_topics.embedding import Encoder, EncoderOptions, Provenance, load_encoder
from gpu_topics.runtime.device import Device, select_device
from gpu_topics.runtime.progress import log, progress_bar, verbosity

# Of a CPU worker's memory limit. It also holds its own vectors, and the sample's as they arrive.
WORKER_SHARE = 0.35

_one_at_a_time = Lock()  # a device's budget is for one task, and encoders are not thread-safe
_encoders: dict[str, Encoder] = {}  # the last job's
_submitted: ContextVar[WeakSet[Future] | None] = ContextVar("submitted", default=None)


@dataclass(frozen=True)
class Job:
    """`BERTopic`'s arguments. Each worker reads them for its own machine."""

    model: Any
    max_windows: int
    device: Any
    max_memory: int | str | None
    work_dir: Path | None = None
    lines: RecurringLines = NO_LINES  # those that are never embedded
    options: EncoderOptions = field(default_factory=EncoderOptions)
    fitted: Provenance | None = None
    token: str = field(default_factory=lambda: uuid.uuid4().hex)

    def encoder(self, device: Device) -> Encoder:
        if self.token not in _encoders:
            _encoders.clear()
            _encoders[self.token] = load_encoder(self.model, device, self.options, self.fitted)
        return _encoders[self.token]

    @contextmanager
    def running(self) -> Iterator[Device]:
        """The worker's device, made current, for this task alone."""
        device = select_device(self.device, self.max_memory)
        if device.name == "cpu":
            with suppress(ValueError):  # no worker: a lazy result is computed on threads
                _fit_to_worker(device, self.max_memory is None)
        with _one_at_a_time, verbosity(False), device.active():
            yield device
            device.end_stage()


def _fit_to_worker(device: Device, has_no_budget: bool) -> None:
    worker = get_worker()
    if has_no_budget and (limit := worker.memory_manager.memory_limit):
        device.memory_budget = min(device.memory_budget, int(WORKER_SHARE * limit))
    pa.set_cpu_count(worker.state.nthreads)  # Dask starts a worker's libraries with one thread
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(worker.state.nthreads)


def submit(client: Client, task: Callable[..., Any], *arguments: Any) -> Future:
    """Spares Dask from hashing the arguments."""
    future = client.submit(task, *arguments, pure=False)
    if (submitted := _submitted.get()) is not None:
        submitted.add(future)
    return future


@contextmanager
def released_on_failure() -> Iterator[None]:
    """After Ctrl-C or an error, a notebook's traceback would keep the tasks alive and running."""
    submitted: WeakSet[Future] = WeakSet()
    token = _submitted.set(submitted)
    try:
        yield
    except BaseException:
        for future in list(submitted):
            future.release()  # `Client.cancel` trips the scheduler on long chains of futures
        raise
    finally:
        _submitted.reset(token)


def share(client: Client, value: Any) -> Future:
    """Sends a value once. Unlike a scattered one, it outlives the worker that holds it."""
    return submit(client, lambda: value)


def wait_with_bar(description: str, futures: Sequence[Future], sizes: Sequence[int]) -> None:
    """Raises the first error at once."""
    size_of = {future.key: size for future, size in zip(futures, sizes, strict=True)}
    with progress_bar(description, sum(sizes)) as advance:
        for future in as_completed(futures, loop=futures[0].client.loop):
            if future.status in ("error", "cancelled"):
                future.result()
            advance(size_of.pop(future.key, 0))


@contextmanager
def held_warnings() -> Iterator[list[str]]:
    """Keeps our warnings for the client, since nobody watches a worker's log."""
    messages: list[str] = []

    def hold(record: logging.LogRecord) -> bool:
        if record.levelno >= logging.WARNING:
            messages.append(record.getMessage())
        return False

    log.addFilter(hold)
    try:
        yield messages
    finally:
        log.removeFilter(hold)
