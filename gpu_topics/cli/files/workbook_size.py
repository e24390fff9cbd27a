"""Measures a zipped workbook before it is loaded.

The reader holds a sheet as a full grid, and a failure to allocate that ends the process.
"""

import re
import zipfile
from collections.abc import Iterator
from typing import IO
from xml.etree import ElementTree

from gpu_topics.cli.files.source import BATCH_CHARACTERS, LINE_LIMIT, Source

CELLS_PER_FILLED = 20
XLSX_CELL = re.compile(rb'<(?:\w+:)?c\s[^>]*?\br=["\']([A-Z]+)(\d+)["\'][^>]*(?<!/)>(?!</)')
ODS_TAG = re.compile(rb"<table:(table|table-row|(?:covered-)?table-cell)(\s[^>]*)?>")
ODS_REPEATS = re.compile(rb'-repeated="(\d+)"')


def check_workbook_size(source: Source, file: IO[bytes]) -> dict[str, tuple[int, int, int]]:
    """Refuses a workbook that cannot be opened safely.

    Returns:
        For each sheet of an xlsx file, the arguments of `check_sheet_size`.
    """
    if not zipfile.is_zipfile(file):
        return {}
    with zipfile.ZipFile(file) as archive:
        parts = [part for part in archive.infolist() if part.filename.endswith(("xml", "rels"))]
        source.check_growth(sum(p.compress_size for p in parts), sum(p.file_size for p in parts))
        if "content.xml" in archive.namelist():  # all its sheets are loaded at once
            for size in _measure_ods(_read_tags(source, archive, "content.xml")):
                check_sheet_size(source, *size)
            return {}
        sizes = {
            part.filename: _measure_xlsx(_read_tags(source, archive, part.filename))
            for part in parts
        }
        return {name: sizes[part] for name, part in _list_sheets(archive) if part in sizes}


def check_sheet_size(source: Source, rows: int, columns: int, filled: int) -> None:
    source.check_density(
        rows * columns,
        CELLS_PER_FILLED * filled,
        f"a sheet's cells reach to row {rows:,} and column {columns:,}, and nearly all are empty. "
        "Delete the stray cells (Ctrl+End finds them), or save the table as CSV.",
    )


def _list_sheets(archive: zipfile.ZipFile) -> Iterator[tuple[str, str]]:
    """Each sheet's name and part."""
    if not {"xl/workbook.xml", "xl/_rels/workbook.xml.rels"} <= set(archive.namelist()):
        return
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {link.get("Id"): link.get("Target", "") for link in links}
    for sheet in ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet"):
        link = next((value for key, value in sheet.items() if key.endswith("}id")), None)
        target = targets.get(link, "").removeprefix("/").removeprefix("xl/")
        yield sheet.get("name", ""), f"xl/{target}"


def _read_tags(source: Source, archive: zipfile.ZipFile, name: str) -> Iterator[bytes]:
    """The part in blocks that end before a tag."""
    rest = b""
    with archive.open(name) as stream:
        while block := stream.read(BATCH_CHARACTERS):
            whole, mark, last = (rest + block).rpartition(b"<")
            if len(rest := mark + last) > LINE_LIMIT:
                raise source.too_long()
            yield whole


def _measure_xlsx(blocks: Iterator[bytes]) -> tuple[int, int, int]:
    rows = columns = filled = 0
    for cells in filter(None, map(XLSX_CELL.findall, blocks)):
        letters, numbers = zip(*cells, strict=True)
        last = max(set(letters), key=lambda name: (len(name), name))
        columns = max(columns, sum((c - 64) * 26**at for at, c in enumerate(reversed(last))))
        rows, filled = max(rows, *map(int, set(numbers))), filled + len(cells)
    return rows, columns, filled


def _measure_ods(blocks: Iterator[bytes]) -> list[list[int]]:
    """A row or a cell there may stand for many equal ones."""
    sizes, row, column = [[0, 0, 0]], 0, 0
    for tag, attributes in (match for block in blocks for match in ODS_TAG.findall(block)):
        repeats = int(found[1]) if (found := ODS_REPEATS.search(attributes)) else 1
        if tag == b"table":
            sizes.append([0, 0, 0])
            row = 0
        elif tag == b"table-row":
            row, column = row + repeats, 0
        else:
            column += repeats
            if b"value-type" in attributes:
                sizes[-1] = [row, max(sizes[-1][1], column), sizes[-1][2] + 1]
    return sizes
