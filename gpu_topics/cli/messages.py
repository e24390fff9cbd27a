"""Says the library's messages in the command line's terms."""

import io
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any

from gpu_topics.runtime.errors import InputError, spelling_arguments
from gpu_topics.runtime.terminal import guard_terminal

# Every other argument has the option of its own name.
OPTION_OF_ARGUMENT = {
    "n_topics": "--topics",
    "nr_topics": "--topics",
    "random_state": "--seed",
    "datetime_format": "--time-format",
}


def spell_option(name: str, value: Any) -> str:
    option = OPTION_OF_ARGUMENT.get(name, f"--{name.replace('_', '-')}")
    return (
        option if value is True or value in (None, ...) else f"{option} {shlex.quote(str(value))}"
    )


def explain_error(error: Exception) -> str | None:
    """What to tell the user; None for a fault of ours, which keeps its traceback."""
    from gpu_topics.runtime.device import DeviceError

    if isinstance(error, MemoryError) or type(error).__name__ == "OutOfMemoryError":
        return "Out of memory. Give a lower --max-memory, or fit a sample and transform the rest."
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename or 'Cannot read or write'}: {error.strerror}."
    return str(error) if isinstance(error, InputError | OSError | DeviceError) else None


@contextmanager
def command_line_messages() -> Iterator[None]:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a console may lack Chinese
    with spelling_arguments(spell_option), redirect_stdout(guard_terminal(sys.stdout)):
        yield
