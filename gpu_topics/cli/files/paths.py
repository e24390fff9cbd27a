"""Turns the names that a user typed into sources."""

import glob
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import takewhile
from pathlib import Path

import pyarrow as pa

from gpu_topics.cli.files.columns import list_names
from gpu_topics.cli.files.options import ReadOptions
from gpu_topics.cli.files.source import Source, find_format
from gpu_topics.runtime.errors import InputError
from gpu_topics.runtime.progress import log

# What Office, Spark and their like leave beside the data.
LEFTOVER = re.compile(
    r"~\$.*|__MACOSX|_(SUCCESS|temporary|(common_|spark_)?metadata|(started|committed)_.*|delta_log)"
)


def find_sources(names: Sequence[str], options: ReadOptions, out: Path | None) -> list[Source]:
    """A source for each file and each folder of texts. Folders are searched around `out`."""
    sources: list[Source] = []
    for name in names:
        path = Path(os.path.expanduser(name))  # which leaves ~draft.csv alone
        if len(names) > 1 and LEFTOVER.fullmatch(path.name):  # from a glob that the shell filled
            continue
        root, matches = (path, [path]) if path.exists() else _match_glob(path, out)
        if not matches:
            raise InputError(f"There is no file or folder {name}. Check the path.")
        for match in matches:
            if not match.is_dir() and not match.is_file():
                raise InputError(f"{match} is no ordinary file. Save the input to a file first.")
            found = (
                _search_folder(match, options, out) if match.is_dir() else [Source(match, options)]
            )
            sources += (replace(s, partition=_read_partition(s.path, root)) for s in found)
    return list(_drop_repeats(sources))


def _match_glob(pattern: Path, out: Path | None) -> tuple[Path, list[Path]]:
    """The folder in which the pattern starts, and what it matches."""
    root = Path(*takewhile(lambda part: glob.escape(part) == part, pattern.parts))
    found = map(Path, sorted(glob.glob(str(pattern), recursive=True)))
    matches = dict.fromkeys(
        _drop_results([p for p in found if not _is_leftover(p, root)], root, out)
    )
    # ** matches folders and their files too.
    return root, [match for match in matches if matches.keys().isdisjoint(match.parents)]


def _is_leftover(path: Path, root: Path) -> bool:
    return any(map(LEFTOVER.fullmatch, path.parts[len(root.parts) :]))


def _drop_results(paths: list[Path], root: Path, out: Path | None) -> list[Path]:
    if not out or root.resolve() not in out.resolve().parents:
        return paths
    results = root / out.resolve().relative_to(root.resolve())
    return [path for path in paths if not path.is_relative_to(results)]


def _search_folder(folder: Path, options: ReadOptions, out: Path | None) -> list[Source]:
    """Its text files as one source, or its tables, whichever it has more of."""
    files = [
        path
        for path in sorted(folder.rglob("*"))
        if path.is_file()
        and not _is_leftover(path, folder)
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    ]
    files = _drop_results(files, folder, out)
    kinds = {
        path: options.input_format or (find_format(path) if path.suffix else "txt")
        for path in files
    }
    if "parquet" in kinds.values():  # whose writers start all that is no data with _
        kinds |= {path: None for path in files if _is_unlisted(path.relative_to(folder))}
    texts = [path for path in files if kinds[path] == "txt"]
    tables = [path for path in files if kinds[path] not in ("txt", None)]
    taken = texts if len(texts) > len(tables) else tables
    if not taken:
        raise InputError(
            f"{folder} holds no text files or tables. To read any file as text, give "
            "--input-format txt."
        )
    if left := [path.name for path in sorted(set(files) - set(taken))]:
        log.warning(
            f"{folder}: {len(left):,} files of other kinds are left out: {list_names(left)}."
        )
    if (folder / "_delta_log").is_dir():
        log.warning(f"{folder}: this Delta table's files may hold rows that it has deleted.")
    if taken is texts:
        return [Source(folder, options, tuple(texts))]
    return [Source(path, options) for path in tables]


def _is_unlisted(path: Path) -> bool:
    return any(part.startswith("_") and "=" not in part for part in path.parts)


def _read_partition(path: Path, root: Path) -> dict[str, str | None]:
    """The columns that folders such as year=2024 stand for."""
    folders = [part for part in path.parts[len(root.parts) : -1] if "=" in part]
    if not folders:
        return {}
    from urllib.parse import unquote

    import pyarrow.dataset as ds

    names = list(dict.fromkeys(unquote(part.partition("=")[0]) for part in folders))
    # As text, since Arrow's guess of a type would turn 007 into 7.
    scheme = ds.HivePartitioning(pa.schema(dict.fromkeys(names, pa.string())))
    values = ds.get_partition_keys(scheme.parse("/".join([*folders, path.name])))
    return {name: values.get(name) for name in names}


def _drop_repeats(sources: list[Source]) -> Iterator[Source]:
    seen: set[Path] = set()
    repeats: list[str] = []
    for source in sources:
        files = {path: path.resolve() for path in source.members or [source.path]}
        new = tuple(path for path, file in files.items() if file not in seen)
        repeats += (str(path) for path, file in files.items() if file in seen)
        seen.update(files.values())
        if new:
            yield replace(source, members=new) if source.members else source
    if repeats:
        log.warning(f"Files that are named more than once are read once: {list_names(repeats)}.")
