"""Switches a run's folder from one run to the next.

The new run is written in full to a hidden folder, and one rename makes that the pending run. The
old tables then go, the model changes, and the new tables come. So a table never lies beside the
model of another run, and the next command finishes a switch that was killed.
"""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from gpu_topics.runtime.atomic import DRAFT_PREFIX, copy_access, flush_file, locking, remove_draft
from gpu_topics.topics.storage.folder import move_model

MODEL = "model"  # its folder within a run
PENDING = f"{DRAFT_PREFIX}pending"
OUTDATED = "outdated.json"


@contextmanager
def locking_run(folder: Path, wait: bool) -> Iterator[None]:
    with locking(folder / MODEL, wait=wait):
        _finish_switch(folder)
        yield


def recover_run(folder: Path) -> None:
    if (folder / PENDING).exists():
        with locking_run(folder, wait=True):
            pass


def switch_run(draft: Path, folder: Path, old_files: Iterable[Path]) -> None:
    """Puts the tables and the model of `draft` in the place of `old_files` and the old model."""
    old = [path for path in old_files if path.exists()]
    for table in filter(Path.is_file, draft.iterdir()):
        flush_file(table)
        # A kind of table that is new may quote documents too.
        copy_access(
            next((path for path in old if path.stem == table.stem), [*old, table][0]), table
        )
    (draft / OUTDATED).write_text(json.dumps([path.name for path in old]))
    flush_file(draft / OUTDATED)
    try:
        draft.rename(folder / PENDING)
        _finish_switch(folder)
    except KeyboardInterrupt:
        _finish_switch(folder)
        raise


def _finish_switch(folder: Path) -> None:
    pending = folder / PENDING
    if not pending.is_dir():
        return
    if (pending / OUTDATED).exists():
        for name in json.loads((pending / OUTDATED).read_text()):
            (folder / Path(name).name).unlink(missing_ok=True)
        (pending / OUTDATED).unlink()
    move_model(pending / MODEL, folder / MODEL)
    for table in filter(Path.is_file, pending.iterdir()):
        table.replace(folder / table.name)
    remove_draft(pending)
