"""Writes a file all or nothing."""

import os
import stat
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

DRAFT_PREFIX = ".saving-"


@contextmanager
def replacing(path: Path, *, mode: int = 0o666, durable: bool = True) -> Iterator[Path]:
    """An empty file to write to, which takes the place of `path` if the block ends well.

    Args:
        mode: The permissions of a new file, before the umask. A replaced file keeps its own.
        durable: Wait until the content is on the disk.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f"{DRAFT_PREFIX}{uuid.uuid4().hex[:12]}{path.suffix}")
    kept_mode = stat.S_IMODE(path.stat().st_mode) if path.exists() else None
    try:
        draft.touch(mode if kept_mode is None else 0o600, exist_ok=False)
        yield draft
        if durable:
            with open(draft, "rb+") as file:
                os.fsync(file.fileno())
        if kept_mode is not None:
            draft.chmod(kept_mode)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
