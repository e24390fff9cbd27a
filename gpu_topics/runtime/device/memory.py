"""A container's limit on the host's memory, which the system's own figures leave out."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import psutil

MEMBERSHIP = Path("/proc/self/cgroup")
MOUNT = Path("/sys/fs/cgroup")
# By controller, which version 2 leaves blank: its folder, its limit, and the counts of memory that
# the kernel cannot take back. Cached files are not among them.
FILES = {
    "": ("", "memory.max", ("anon", "shmem")),
    "memory": ("memory", "memory.limit_in_bytes", ("total_rss", "total_shmem")),
}


class Allowance(NamedTuple):
    limit: int
    free: int


def container_allowance() -> Allowance | None:
    """The tightest limit on this process's control group and those above it, if there is one."""
    limits = list(_read_limits())
    return Allowance(*map(min, zip(*limits, strict=True))) if limits else None


def _read_limits() -> Iterator[Allowance]:
    groups = MEMBERSHIP.read_text().splitlines() if MEMBERSHIP.exists() else []
    for _, controller, group in (line.split(":", 2) for line in groups):
        if controller not in FILES:
            continue
        folder, limit_file, held = FILES[controller]
        own = PurePosixPath(group.lstrip("/"))
        for path in (MOUNT / folder / level for level in (own, *own.parents)):
            with suppress(OSError, ValueError):  # not mounted here, or the limit is "max"
                limit = int((path / limit_file).read_text())
                if limit < psutil.virtual_memory().total:
                    counts = dict(map(str.split, (path / "memory.stat").read_text().splitlines()))
                    used = sum(int(counts.get(name, 0)) for name in held)
                    yield Allowance(limit, max(0, limit - used))
