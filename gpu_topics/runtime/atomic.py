"""Writes files all or nothing, one writer at a time.

A draft lies beside the path that it is for, under a name that starts with `.saving-`.
"""

import hashlib
import os
import shutil
import stat
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from gpu_topics.runtime.errors import InputError
from gpu_topics.runtime.progress import log

DRAFT_PREFIX = ".saving-"


@contextmanager
def replacing(path: Path, *, mode: int = 0o666, durable: bool = True) -> Iterator[Path]:
    """An empty file to write to, which takes the place of `path` if the block ends well.

    Args:
        mode: The permissions of a new file, before the umask. A replaced file keeps its own.
        durable: Wait until the content is on the disk.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = _name_draft(path)
    try:
        draft.touch(0o600 if path.exists() else mode, exist_ok=False)
        yield draft
        if durable:
            flush_file(draft)
        copy_access(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def drafting(path: Path) -> Iterator[Path]:
    """A private folder beside `path`, for files that are moved out of it once all are whole."""
    draft = _name_draft(path)
    draft.mkdir(0o700)
    try:
        yield draft
    finally:
        remove_draft(draft)


@contextmanager
def locking(path: Path, *, wait: bool = True) -> Iterator[None]:
    """Keeps out others who lock `path`, and removes the drafts for it that a killed one left.

    Args:
        wait: For another holder to finish. Otherwise that is an `InputError`.
    """
    from filelock import FileLock, Timeout

    made = [folder for folder in path.absolute().parents if not folder.exists()]
    file = path.with_name(f"{_tag_drafts(path)}.lock")
    lock = FileLock(file)  # which makes the folders
    try:
        lock.acquire(timeout=1)
    except Timeout:
        if not wait:
            raise InputError(
                f"Another command is writing {path}. Wait for it, or choose another place."
            ) from None
        log.info(f"Waiting for another process that is writing {path}.")
        lock.acquire()
    try:
        for draft in path.parent.glob(f"{_tag_drafts(path)}-*"):
            remove_draft(draft)
        yield
    finally:
        with suppress(OSError):  # filelock notices if this happens while it waits
            file.unlink()
        lock.release()
        with suppress(OSError):
            for folder in made:
                folder.rmdir()  # only if nothing was written


def flush_file(path: Path) -> None:
    with open(path, "rb+") as file:
        os.fsync(file.fileno())


def copy_access(old: Path, new: Path) -> None:
    """Gives `new` the permissions and the group of `old`, if that exists."""
    try:
        status = old.stat()
    except FileNotFoundError:
        return
    mode = stat.S_IMODE(status.st_mode)
    if new.stat().st_gid != status.st_gid:
        try:
            os.chown(new, -1, status.st_gid)
        except OSError:
            mode &= ~stat.S_IRWXG  # those rights were meant for another group
    new.chmod(mode)


def remove_draft(draft: Path) -> None:
    if draft.is_dir():
        shutil.rmtree(draft, ignore_errors=True)
    else:
        draft.unlink(missing_ok=True)


def _name_draft(path: Path) -> Path:
    return path.with_name(f"{_tag_drafts(path)}-{uuid.uuid4().hex[:12]}{path.suffix}")


def _tag_drafts(path: Path) -> str:
    return DRAFT_PREFIX + hashlib.sha256(os.fsencode(path.name)).hexdigest()[:8]
