"""JSON and JSON Lines. Numbers keep their digits, and nested values stay JSON."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import chain, repeat
from typing import IO, Any

import pyarrow as pa

from gpu_topics.cli.files.cells import TEXT, narrow_type
from gpu_topics.cli.files.columns import list_names
from gpu_topics.cli.files.source import BATCH_CHARACTERS, BATCH_ROWS, LINE_LIMIT, Source
from gpu_topics.runtime.errors import InputError

NESTING_LIMIT = 100
CELLS_PER_VALUE = 200
ONE_LINE_RECORDS = re.compile(r'\s*[{"].*[}"][ \t]*\n\s*[{"]')
NOTHING = type(None)

# A number becomes the bytes that spell it and an object a tuple of pairs, so nothing is lost.
_decoder = json.JSONDecoder(
    object_pairs_hook=tuple,
    parse_float=str.encode,
    parse_int=str.encode,
    parse_constant=str.encode,
    strict=False,
)


def read_json(source: Source, has_lines: bool = False) -> Iterator[pa.Table]:
    """Either layout is taken under either name, since tools mix them up."""
    with source.open_text(newline=None) as stream:
        block = stream.read(BATCH_CHARACTERS)
        is_list = block.lstrip().startswith("[")
        if is_list or not (has_lines or ONE_LINE_RECORDS.match(block) or not block.strip()):
            records = _find_records(_decode(_read_rest(block, stream, source), source), source)
            for start in range(0, len(records), BATCH_ROWS):
                yield _build_table(records[start : start + BATCH_ROWS], source)
            return
        lines_read = blank = 0
        block += source.read_block(stream, 0)
        while block:
            lines = block.removesuffix("\n").split("\n")
            records = _decode_lines(lines, source, lines_read)
            yield _build_table(records, source)
            lines_read, blank = lines_read + len(lines), blank + len(lines) - len(records)
            block = source.read_block(stream, BATCH_CHARACTERS)
    if blank:
        source.remark(f"blank lines are not counted as rows: {blank:,}.")


def _read_rest(start: str, stream: IO[str], source: Source) -> str:
    """Stops early at a string that is far too long."""
    blocks, unquoted = [start], 0
    while block := stream.read(BATCH_CHARACTERS):
        unquoted = 0 if '"' in block.replace('\\"', "") else unquoted + len(block)
        if unquoted > LINE_LIMIT:
            raise source.too_long()
        blocks.append(block)
    return "".join(blocks)


def _decode_lines(lines: list[str], source: Source, lines_read: int) -> list[Any]:
    filled = list(filter(str.strip, lines))
    try:
        records = _decoder.decode(f"[{','.join(filled)}]")
        if len(records) == len(filled):
            return records
    except (ValueError, RecursionError):
        pass
    numbered = enumerate(lines, lines_read + 1)  # one by one, to name the line
    return [_decode(line, source, number) for number, line in numbered if line.strip()]


def _decode(text: str, source: Source, line: int | None = None) -> Any:
    try:
        return _decoder.decode(text)
    except json.JSONDecodeError as error:
        raise source.error(
            f"not valid JSON at column {error.colno} ({error.msg}). The file must hold a list of "
            "objects, or a whole object on each line.",
            line or error.lineno,
        ) from None
    except RecursionError:
        raise _make_depth_error(source, line) from None


def _find_records(value: Any, source: Source) -> list[Any]:
    if isinstance(value, list):
        return value
    members = value if isinstance(value, tuple) else ()
    lists = [(key, item) for key, item in members if item and isinstance(item, list)]
    if any(isinstance(item, str) and key == source.options.text_column for key, item in members):
        return [value]
    lists = [(key, item) for key, item in lists if isinstance(item[0], tuple)] or lists
    if len(lists) != 1:
        raise source.error(
            "this JSON has no single list of records. Save a list of objects, one for each "
            'document (in pandas, orient="records").'
        )
    key, records = lists[0]
    if others := [other for other, _ in members if other != key]:
        source.remark(
            f"the rows are those under {key!r}; left out beside it: {list_names(others)}."
        )
    return records


def _build_table(records: list[Any], source: Source) -> pa.Table:
    kinds = set(map(type, records))
    if kinds <= {str, NOTHING} and records:
        return pa.table({"text": _build_column(records, "text", source)})
    if kinds - {tuple, NOTHING}:
        odd = next(record for record in records if not isinstance(record, tuple | NOTHING))
        raise source.error(
            'a record must be an object like {"text": "..."}, '
            f"not {_spell_json(odd, source):.40}."
        )
    records = [record or () for record in records] if NOTHING in kinds else records
    rows = list(map(dict, records))
    if sum(map(len, rows)) < sum(map(len, records)):
        keys = next([key for key, _ in pairs] for pairs in records if len(dict(pairs)) < len(pairs))
        raise source.error(
            f"a record has a key twice, among {list_names(keys)}. Rename one of them."
        )
    names = list(dict.fromkeys(chain.from_iterable(rows))) or ["text"]
    source.check_density(
        len(rows) * len(names),
        CELLS_PER_VALUE * sum(map(len, rows)),
        f"{len(rows):,} records have {len(names):,} different keys, and each key is a column. "
        "Move the keys that vary into one nested object.",
    )
    source.check_width(len(names))
    columns = [
        _build_column(list(map(dict.get, rows, repeat(name))), name, source) for name in names
    ]
    return pa.table(columns, names)


def _build_column(values: Sequence[Any], name: str, source: Source) -> pa.Array:
    kinds = set(map(type, values)) - {NOTHING}
    if kinds <= {bool}:
        return pa.array(values)
    if kinds == {bytes}:
        numbers = narrow_type(pa.array(values, TEXT), pa.int64(), pa.float64())
        if numbers.type == TEXT:
            source.remark_on_type(name)
        return numbers
    if len(kinds) > 1:
        source.remark_on_type(name)
    if kinds != {str}:
        values = [v if isinstance(v, str | NOTHING) else _spell_json(v, source) for v in values]
    try:
        return pa.array(values, TEXT)
    except UnicodeEncodeError:
        source.remark(f"{name!r} has halves of cut characters, kept as escapes such as \\ud83d.")
        return pa.array([v and v.encode(errors="backslashreplace") for v in values], TEXT)


def _spell_json(value: Any, source: Source, depth: int = 1) -> str:
    if isinstance(value, bytes):
        return value.decode()
    if not isinstance(value, list | tuple):
        return json.dumps(value, ensure_ascii=False)
    if depth > NESTING_LIMIT:
        raise _make_depth_error(source)
    if isinstance(value, list):
        return f"[{', '.join(_spell_json(item, source, depth + 1) for item in value)}]"
    pairs = (
        f"{_spell_json(key, source)}: {_spell_json(item, source, depth + 1)}" for key, item in value
    )
    return f"{{{', '.join(pairs)}}}"


def _make_depth_error(source: Source, line: int | None = None) -> InputError:
    return source.error(
        f"a value is nested deeper than the limit of {NESTING_LIMIT} levels. Flatten it.", line
    )
