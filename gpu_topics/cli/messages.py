"""Says the library's messages in the command line's terms."""

import io
import logging
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gpu_topics.runtime.progress import log

OPTION_OF_ARGUMENT = {
    "device": "--device",
    "engine": "--engine",
    "language": "--language",
    "embeddings": "--embeddings",
    "embedding_model": "--embedding-model",
    "max_memory": "--max-memory",
    "max_windows": "--max-windows",
    "min_topic_size": "--min-topic-size",
    "n_topics": "--topics",
    "nr_topics": "--topics",
    "random_state": "--seed",
    "work_dir": "--work-dir",
    "datetime_format": "--time-format",
}
# Plain words such as "device" are arguments only where they are given a value.
ARGUMENT = re.compile(
    r"""(?<![\w'/-])(\w+_\w+|\w+(?==| must be))(?![\w'/])(?:=("[^"]*"|'[^']*'|\d+)?)?"""
)


def with_options(message: str) -> str:
    """Turns `device="cpu"` into `--device cpu`."""

    def as_option(match: re.Match[str]) -> str:
        if match[1] not in OPTION_OF_ARGUMENT:
            return match[0]
        value = re.sub(r'^"([\w:]+)"$', r"\1", match[2] or "")
        return f"{OPTION_OF_ARGUMENT[match[1]]} {value}".rstrip()

    return ARGUMENT.sub(as_option, message)


def one_line(error: Exception) -> str | None:
    """What to tell the user; None for a fault of ours, which keeps its traceback."""
    from gpu_topics.cli.files.source import InputError
    from gpu_topics.runtime.device import DeviceError

    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, MemoryError) or type(error).__name__ == "OutOfMemoryError":
        return "Out of memory. Give a lower --max-memory, or fit a sample and transform the rest."
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename or 'Cannot read or write'}: {error.strerror}."
    return (
        with_options(str(error)) if isinstance(error, ValueError | OSError | DeviceError) else None
    )


def _rewrite(record: logging.LogRecord) -> bool:
    if Path(record.pathname).parent.name != "files":  # theirs quote the user's words
        record.msg, record.args = with_options(record.getMessage()), ()
    return True


@contextmanager
def command_line_messages() -> Iterator[None]:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a console may lack Chinese
    log.addFilter(_rewrite)
    try:
        yield
    finally:
        log.removeFilter(_rewrite)
