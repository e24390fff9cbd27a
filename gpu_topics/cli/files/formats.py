"""Turns the names that a user typed into sources, and a source into tables."""

import glob
import lzma
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from gpu_topics.cli.files.cells import TEXT, as_text
from gpu_topics.cli.files.columns import listed
from gpu_topics.cli.files.delimited import read_delimited
from gpu_topics.cli.files.options import ReadOptions
from gpu_topics.cli.files.records import read_json
from gpu_topics.cli.files.source import (
    BATCH_CHARACTERS,
    BATCH_ROWS,
    COMPRESSED,
    FIELD_LIMIT,
    Source,
)
from gpu_topics.cli.files.workbook import read_workbook
from gpu_topics.runtime.errors import InputError
from gpu_topics.runtime.progress import log

SUFFIXES = {
    ".csv": "csv",
    **dict.fromkeys([".tsv", ".tab"], "tsv"),
    **dict.fromkeys([".jsonl", ".ndjson"], "jsonl"),
    ".json": "json",
    **dict.fromkeys([".parquet", ".pq"], "parquet"),
    **dict.fromkeys([".xlsx", ".xlsm", ".xls", ".ods"], "xlsx"),
    **dict.fromkeys([".txt", ".text", ".md", ".rst"], "txt"),
}
GRIDS = ("csv", "tsv", "xlsx")
FILES_PER_BATCH = 1024


def find_sources(names: Sequence[str], options: ReadOptions, out: Path | None) -> list[Source]:
    """A source for each file and each folder of texts. Folders are searched around `out`."""
    paths: list[Path] = []
    for name in names:
        path = Path(name).expanduser()
        found = [str(path)] if path.exists() else sorted(glob.glob(str(path), recursive=True))
        if not found:
            raise InputError(f"There is no file or folder {name}. Check the path.")
        matches = dict.fromkeys(map(Path, found))  # ** matches folders and their files too
        paths += (match for match in matches if matches.keys().isdisjoint(match.parents))
    sources = []
    for path in paths:
        if not path.is_dir() and not path.is_file():
            raise InputError(f"{path} is no ordinary file. Save the input to a file first.")
        sources += _in_folder(path, options, out) if path.is_dir() else [Source(path, options)]
    return sources


def read_source(source: Source) -> Iterator[pa.Table]:
    """The rows in order, in batches whose columns may differ."""
    kind = source.options.input_format or _format_of(source.path)
    if kind is None and not source.members:
        raise source.error(f"unknown kind of file. Give --input-format: {', '.join(READERS)}.")
    empty_rows = 0
    try:
        for table in (_read_members if source.members else READERS[str(kind)])(source):
            if any(map(_is_too_long, table.columns)):
                raise source.too_long()
            # In a single column, an empty row is a blank document.
            is_grid = kind in GRIDS and table.num_columns > 1 and not source.members
            filled = _without_empty_rows(table) if is_grid else table
            empty_rows += len(table) - len(filled)
            yield filled
    except PermissionError:
        raise
    except (OSError, EOFError, lzma.LZMAError, pa.ArrowInvalid) as error:
        raise source.error(
            f"it is cut short, damaged or not what its name says ({error}). Export it again."
        ) from None
    if empty_rows:
        source.remark(f"rows with no cell filled are not counted: {empty_rows:,}.")


def _without_empty_rows(table: pa.Table) -> pa.Table:
    is_empty = np.ones(len(table), bool)
    for column in table.columns:
        blank = pc.match_substring_regex(as_text(column), r"^\s*$").fill_null(True)
        is_empty &= blank.to_numpy()
        if not is_empty.any():
            return table
    return table.filter(~is_empty)


def _format_of(path: Path) -> str | None:
    plain = path.with_suffix("") if path.suffix.lower() in COMPRESSED else path
    return SUFFIXES.get(plain.suffix.lower())


def _in_folder(folder: Path, options: ReadOptions, out: Path | None) -> list[Source]:
    """Its text files as one source, or its tables, whichever it has more of."""
    files = [
        path
        for path in sorted(folder.rglob("*"))
        if path.is_file()
        and path.name != "_SUCCESS"
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    ]
    if out and folder.resolve() in out.resolve().parents:
        results = folder / out.resolve().relative_to(folder.resolve())
        files = [path for path in files if not path.is_relative_to(results)]
    kinds = {
        path: options.input_format or (_format_of(path) if path.suffix else "txt") for path in files
    }
    texts = [path for path in files if kinds[path] == "txt"]
    tables = [path for path in files if kinds[path] not in ("txt", None)]
    taken = texts if len(texts) > len(tables) else tables
    if not taken:
        raise InputError(
            f"{folder} holds no text files or tables. To read any file as text, give "
            "--input-format txt."
        )
    if left := [path.name for path in sorted(set(files) - set(taken))]:
        log.warning(f"{folder}: {len(left):,} files of other kinds are left out: {listed(left)}.")
    if taken is texts:
        return [Source(folder, options, tuple(texts))]
    return [Source(path, options) for path in tables]


def _read_members(source: Source) -> Iterator[pa.Table]:
    for start in range(0, len(source.members), FILES_PER_BATCH):
        paths = source.members[start : start + FILES_PER_BATCH]
        names = [path.relative_to(source.path).as_posix() for path in paths]
        names = [name.encode(errors="backslashreplace").decode() for name in names]
        texts = [_read_whole(replace(source, path=path, members=())) for path in paths]
        yield pa.table({"file": pa.array(names, TEXT), "text": pa.array(texts, TEXT)})


def _read_whole(source: Source) -> str:
    with source.open_text() as stream:
        text = stream.read(FIELD_LIMIT + 1)
    if len(text) > FIELD_LIMIT:
        raise source.too_long()
    return text


def _read_lines(source: Source) -> Iterator[pa.Table]:
    with source.open_text(newline=None) as stream:
        while block := source.read_block(stream, BATCH_CHARACTERS):
            lines = pc.split_pattern(pa.array([block.removesuffix("\n")], TEXT), "\n")
            yield pa.table({"text": lines.flatten()})


def _read_parquet(source: Source) -> Iterator[pa.Table]:
    with pq.ParquetFile(source.seekable(), buffer_size=1 << 20, pre_buffer=False) as file:
        yield file.schema_arrow.empty_table()
        for batch in file.iter_batches(BATCH_ROWS):
            yield pa.table(batch)


def _is_too_long(column: pa.ChunkedArray) -> bool:
    is_large_text = column.type in (pa.string(), TEXT) and column.nbytes > FIELD_LIMIT
    return is_large_text and (pc.max(pc.utf8_length(column)).as_py() or 0) > FIELD_LIMIT


READERS: dict[str, Callable[[Source], Iterator[pa.Table]]] = {
    "csv": read_delimited,
    "tsv": partial(read_delimited, delimiter="\t"),
    "jsonl": partial(read_json, has_lines=True),
    "json": read_json,
    "parquet": _read_parquet,
    "xlsx": read_workbook,
    "txt": _read_lines,
}
