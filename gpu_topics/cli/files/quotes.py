"""Finds rows that two stray quotes have joined, such as `"my card` and, further down, `15"`."""

import re
from functools import cache

import pyarrow as pa
import pyarrow.compute as pc

from gpu_topics.cli.files.header import find_shape

LINE_ENDS = r"[\r\n]+"
WIDEST = 200  # columns; the pattern grows with them


def find_joined_rows(table: pa.Table, delimiter: str) -> str | None:
    """A cell of several lines, each of which would be a row of this table without the quotes."""
    width = table.num_columns

    @cache
    def list_values(at: int) -> set[str]:
        return set(table[at].unique().to_pylist())

    def is_alike(cell: str, real: str, at: int) -> bool:
        if "9" in find_shape(real):
            return find_shape(cell) == find_shape(real) or len(cell) == len(real) > 7
        is_word = delimiter == "\t" and cell.split() == [cell] and real.split() == [real]
        return is_word or cell in list_values(at)

    mark = f"\\x{{{ord(delimiter):x}}}"
    plain = f'[^"{mark}\r\n]*'  # a doubled quote inside shows that the outer ones were meant
    for at, column in enumerate(table.columns if 1 < width <= WIDEST else ()):
        first, middle, last = (
            f"{plain}(?:{mark}{plain}){{{marks}}}" for marks in (width - 1 - at, width - 1, at)
        )
        pattern = f"^{first}{LINE_ENDS}(?:{middle}{LINE_ENDS})*{last}$"
        suspects = table.filter(pc.match_substring_regex(column, pattern))
        for row in zip(*(cells.to_pylist() for cells in suspects.columns), strict=True):
            lines = (line.split(delimiter) for line in re.split(LINE_ENDS, delimiter.join(row)))
            if all(
                len(cells) == width
                and all(is_alike(cells[n], row[n], n) for n in range(width) if n != at)
                for cells in lines
            ):
                return row[at]
    return None
