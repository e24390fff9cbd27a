"""One sheet of a spreadsheet."""

import zlib
from collections.abc import Iterator, Sequence
from datetime import date, datetime
from typing import Any
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile

import pyarrow as pa

from gpu_topics.cli.files.cells import TEXT, as_text, narrow_type
from gpu_topics.cli.files.columns import fold_name, has_name, list_names
from gpu_topics.cli.files.header import HEAD_ROWS, find_header
from gpu_topics.cli.files.source import Source
from gpu_topics.cli.files.workbook_size import check_sheet_size, check_workbook_size

WHOLE_LIMIT = 1e21  # above it, a number is written with an exponent


def read_workbook(source: Source) -> Iterator[pa.Table]:
    from python_calamine import CalamineError, load_workbook

    try:
        with source.open_seekable() as file:
            sizes = check_workbook_size(source, file)
            file.seek(0)
            with load_workbook(file) as book:
                sheet = _choose_sheet(book, source, sizes)
                rows = _read_rows(sheet)
    except (CalamineError, BadZipFile, ParseError, zlib.error, RuntimeError) as error:
        raise source.error(
            f"cannot open it as a workbook ({error}). Save it again as xlsx, with no password."
        ) from None
    header = find_header(source, _read_head(sheet))
    if header is None:
        raise source.error(f"there are no rows in the sheet {sheet.name!r}.")
    names, start = header
    columns = zip(*rows[start:], strict=True) if rows[start:] else [()] * len(names)
    yield pa.table(list(map(_build_column, columns)), names)


def _choose_sheet(book: Any, source: Source, sizes: dict[str, tuple[int, int, int]]) -> Any:
    names, wanted, column = book.sheet_names, source.options.sheet, source.options.text_column
    chosen = [name for name in names if wanted is None or fold_name(name) == fold_name(wanted)]
    if not chosen:
        raise source.error(
            f"there is no sheet {wanted!r}. Give --sheet one of {list_names(names)}."
        )
    for name in sizes.keys() & chosen:
        check_sheet_size(source, *sizes[name])
    sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in chosen]
    filled = [sheet for sheet in sheets if sheet.height] or sheets[:1]
    if len(filled) == 1:
        return filled[0]
    fitting = [sheet for sheet in filled if any(has_name(row, column) for row in _read_head(sheet))]
    if len(fitting) != 1:
        options = list_names([sheet.name for sheet in filled])
        raise source.error(f"it has several sheets. Give --sheet one of {options}.")
    source.remark(f"read the sheet {fitting[0].name!r}, the only one with a column {column!r}.")
    return fitting[0]


def _read_head(sheet: Any) -> list[list[str]]:
    return [[_spell_cell(cell) or "" for cell in row] for row in _read_rows(sheet, HEAD_ROWS)]


def _read_rows(sheet: Any, count: int | None = None) -> list[list[Any]]:
    return sheet.to_python(nrows=count, preserve_errors=True, empty_as_none=True)


def _build_column(values: Sequence[Any]) -> pa.Array:
    """Typed if all the filled cells are of one kind, else each as text."""
    kinds = set(map(type, values)) - {type(None)}
    if kinds == {date, datetime}:  # midnight is read as a date
        values = [datetime(*v.timetuple()[:3]) if type(v) is date else v for v in values]
    if kinds in ({str}, {bool}, {date}, {datetime}, {date, datetime}, set()):
        column = pa.array(values)
        return as_text(column) if kinds == {str} else column
    texts = pa.array(map(_spell_cell, values), TEXT)
    if not kinds <= {int, float}:
        return texts
    whole = narrow_type(texts, pa.int64())
    return pa.array(values, pa.float64()) if whole is texts else whole


def _spell_cell(cell: Any) -> str | None:
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < WHOLE_LIMIT:
        return f"{cell:.0f}"
    if isinstance(cell, bool):
        return str(cell).lower()
    return None if cell is None else str(getattr(cell, "value", cell))  # that of an error: #N/A
