"""Messages and progress bars, on standard error."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar

from gpu_topics.runtime.terminal import escape_controls

BAR_DELAY = 0.5  # seconds; quicker work never shows a bar

log = logging.getLogger("gpu_topics")
_verbose: ContextVar[bool] = ContextVar("verbose", default=True)


class _DefaultHandler(logging.Handler):
    """Prints our messages until the application configures logging itself."""

    def emit(self, record: logging.LogRecord) -> None:
        if not logging.getLogger().handlers:
            print(record.getMessage(), file=sys.stderr)


def _escape_message(record: logging.LogRecord) -> bool:
    """Messages quote file names and documents."""
    record.msg, record.args = escape_controls(record.getMessage()), ()
    return True


log.setLevel(logging.INFO)
log.addFilter(_escape_message)
log.addHandler(_DefaultHandler())
log.addFilter(lambda record: record.levelno > logging.INFO or _verbose.get())


@contextmanager
def verbosity(verbose: bool) -> Iterator[None]:
    """Within this context, `verbose=False` hides bars and notes. Warnings always show."""
    token = _verbose.set(verbose)
    try:
        yield
    finally:
        _verbose.reset(token)


def is_verbose() -> bool:
    return _verbose.get()


class StageTimer:
    """`with timer("reduce"):` adds the seconds that pass to `timer.seconds["reduce"]`."""

    def __init__(self, end_stage: Callable[[], None] = lambda: None) -> None:
        self.seconds: dict[str, float] = {}
        self._end_stage = end_stage

    @contextmanager
    def __call__(self, stage: str) -> Iterator[None]:
        started = time.perf_counter()
        yield
        self._end_stage()
        self.seconds[stage] = self.seconds.get(stage, 0) + time.perf_counter() - started


@contextmanager
def progress_bar(description: str, total: int | None) -> Iterator[Callable[[int], None]]:
    """Yields `advance(steps)`. The bar shows on a terminal or in a notebook."""
    started = time.monotonic()
    done = 0
    update: Callable[[int], None] | None = None

    with ExitStack() as stack:

        def advance(steps: int) -> None:
            nonlocal done, update
            done += steps
            if update is None and _verbose.get() and time.monotonic() - started > BAR_DELAY:
                update = stack.enter_context(_visible_bar(description, total))
            if update is not None:
                update(done)

        yield advance


@contextmanager
def _visible_bar(description: str, total: int | None) -> Iterator[Callable[[int], None]]:
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    hidden = not (console.is_terminal or console.is_jupyter)
    with Progress(console=console, transient=True, disable=hidden, redirect_stdout=False) as bar:
        task = bar.add_task(description, total=total)
        yield lambda done: bar.update(task, completed=done)
