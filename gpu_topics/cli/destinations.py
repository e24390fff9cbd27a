"""Checks that results can go where they are meant to, before there are any."""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from gpu_topics.runtime.atomic import locking
from gpu_topics.runtime.errors import InputError


@contextmanager
def reserving(path: Path, overwrite: bool) -> Iterator[None]:
    """Checks that a file can go there, and keeps other commands from it meanwhile."""
    check_writable(path)
    with locking(path, wait=False):
        check_free([path], overwrite)
        yield


def check_free(paths: Sequence[Path], overwrite: bool, folder: Path | None = None) -> None:
    """Nothing is at these paths unless it may be replaced.

    Args:
        folder: The one path that may be a folder.
    """
    for path in paths:
        if path.is_dir() and path != folder:
            raise InputError(f"{path} is a folder, where a file is to go. Choose another --out.")
        if path.exists() and not overwrite:
            raise InputError(f"{path} exists. Choose another --out, or pass --overwrite.")


def check_writable(path: Path) -> None:
    nearest = next(parent for parent in path.absolute().parents if parent.exists())
    try:
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise InputError(
            f"Cannot write in {nearest} ({error.strerror}). Choose another --out."
        ) from None


def check_not_inputs(paths: Iterable[Path], inputs: Sequence[Path]) -> None:
    for path in filter(Path.exists, paths):
        if any(map(path.samefile, inputs)):
            raise InputError(f"{path} is an input and would be replaced. Choose another --out.")
