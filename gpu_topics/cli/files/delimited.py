"""CSV and TSV. Every cell is text.

Arrow parses the blocks that are plainly regular. From the first that is not, Python's strict
parser takes over: it names the line of a stray quote, where Arrow would swallow it.
"""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from gpu_topics.cli.files.cells import TEXT
from gpu_topics.cli.files.columns import has_name
from gpu_topics.cli.files.header import HEAD_ROWS, find_header, measure_width
from gpu_topics.cli.files.quotes import find_joined_rows
from gpu_topics.cli.files.source import BATCH_CHARACTERS, BATCH_ROWS, FIELD_LIMIT, Source

DELIMITERS = [",", ";", "\t", "|"]
NO_DELIMITER = "\x1f"  # for one column, whose texts may hold any punctuation
CONTENT = re.compile(r' ?"(?:[^"]+|"")*+"?|[^,;\t|\r\n]+')  # of a cell, quoted or not
SAMPLE_CHARACTERS = 1 << 18
SAMPLE_LINES, SAMPLE_WIDTH = 100, 500
HEAD_CHARACTERS = 1 << 20
BLOCK_EXTENSIONS = 10_000  # lines read to close a quote that is open at a block's end
CELLS_PER_CHARACTER = 4
DECLARED = re.compile(r'(?i)"?sep=([ -~\t])"?[,;\t|]*(?:\r\n?|\n)')  # Excel's way to name it


def read_delimited(source: Source, delimiter: str | None = None) -> Iterator[pa.Table]:
    csv.field_size_limit(FIELD_LIMIT)
    with source.open_text() as stream:
        start = source.read_block(stream, HEAD_CHARACTERS)
        if declared := DECLARED.match(start):
            delimiter, start = declared[1], start[declared.end() :]
        parser = _Parser(source, source.options.delimiter or delimiter or _sniff_delimiter(start))
        block = parser.read_header(start)
        parser.lines_read += bool(declared)
        is_regular = not parser.is_spaced
        yield pa.table([pa.array([], TEXT)] * len(parser.names), parser.names)
        while block := block + source.read_block(stream, BATCH_CHARACTERS):
            lines = _count_lines(block)
            source.check_density(
                lines * len(parser.names),
                CELLS_PER_CHARACTER * (len(block) - lines),
                "most of its lines are blank or far shorter than the header. Remove them.",
            )
            table = None
            if is_regular:
                block += _close_quote(block, stream, source)
                table = parser.parse_regular(block)
                is_regular = table is not None
            for part in parser.parse_any(block, stream) if table is None else [table]:
                if '"' in block and source.options.no_quotes is None:
                    parser.check_quotes(part)
                yield part
            block = ""
    if count := parser.short_rows:
        source.remark(f"rows shorter than the header were filled with empty cells: {count:,}.")


def _count_lines(block: str) -> int:
    return block.count("\n") or block.count("\r")


def _sniff_delimiter(start: str) -> str:
    from clevercsv import Detector

    # The sniffer sees the layout alone. Long texts mislead it, and some take it minutes.
    lines = CONTENT.sub("x", start[:SAMPLE_CHARACTERS]).splitlines()[:SAMPLE_LINES]
    layout = "\n".join(line[:SAMPLE_WIDTH] for line in lines)
    dialect = Detector().detect(layout, DELIMITERS) if any(lines) else None
    return (dialect and dialect.delimiter) or ","


def _close_quote(block: str, stream: IO[str], source: Source) -> str:
    lines: list[str] = []
    is_open, length = block.count('"') % 2, 0
    while is_open and len(lines) < BLOCK_EXTENSIONS and length < FIELD_LIMIT:
        if not (line := source.read_line(stream)):
            break
        lines.append(line)
        is_open, length = is_open ^ line.count('"') % 2, length + len(line)
    return "".join(lines)


def _is_spaced(names: list[str]) -> bool:
    return {name[:1] for name in names[1:]} == {" "}


class _Parser:
    def __init__(self, source: Source, delimiter: str) -> None:
        self.source, self.delimiter = source, delimiter
        self.is_tsv = delimiter == "\t"
        self.has_quotes = not source.options.no_quotes
        self.names: list[str] = []
        self.lines_read = 0
        self.short_rows = 0
        self.is_spaced = False  # as in "id, text"

    def read_header(self, start: str) -> str:
        """Sets `names`, and returns what follows them."""
        head: list[list[str]] = []
        ends = [(0, 0)]
        lines = io.StringIO(start, newline="")
        reader = self._make_reader(lines, strict=False)
        with suppress(csv.Error):  # a cell past the limit, which the rows' parser reports
            for row in islice(reader, HEAD_ROWS):
                head.append(row)
                ends.append((lines.tell(), reader.line_num))
        header = find_header(self.source, head)
        if header is None:
            raise self.source.error("there are no rows in it.")
        self.names, at = header
        if self.source.options.no_header:
            self._check_first_row(next(filter(measure_width, head)))
        else:
            self._check_header(head[: at - 1], head[at:])
        if _is_spaced(self.names) and not self.is_spaced:
            self.is_spaced = True
            self.source.remark(f"spaces after {self.delimiter!r} count as part of the delimiter.")
            return self.read_header(start)
        if len(self.names) == 1 and not self.source.options.delimiter:
            self.delimiter = NO_DELIMITER
        offset, self.lines_read = ends[at]
        return start[offset:]

    def _check_first_row(self, row: list[str]) -> None:
        if _is_spaced(row) and not self.source.options.delimiter:
            raise self.source.error(
                f"cannot tell whether {self.delimiter!r} separates columns. If it does, give "
                f"--delimiter {self.delimiter!r}; if each line is a document, --input-format txt."
            )

    def _check_header(self, above: list[list[str]], below: list[list[str]]) -> None:
        """Refuses readings that the file itself does not bear out."""
        options, names = self.source.options, self.names
        if options.delimiter or has_name(names, options.text_column):
            return
        if len(names) == 1 and (marks := [mark for mark in DELIMITERS if mark in names[0]]):
            raise self.source.error(
                f"cannot tell what separates the columns of {names[0][:60]!r}. "
                f"Name it, as in --delimiter {marks[0]!r}."
            )
        title = next((row[0] for row in above if measure_width(row)), None)
        if title and (_is_spaced(names) or any(row and len(row) != len(names) for row in below)):
            raise self.source.error(
                f"cannot tell whether {title[:60]!r} is a title or the header. "
                "Name the documents' column with --text-column."
            )

    def check_quotes(self, table: pa.Table) -> None:
        if cell := find_joined_rows(table, self.delimiter):
            raise self.source.error(
                f"the quote before {cell[:40]!r} joins lines that look like rows into one cell. "
                "Give --no-quotes if quotes are plain text here, or --quotes if that is one cell."
            )
        # Many programs write TSV without regard for quotes.
        if self.is_tsv and any(pc.any(pc.match_substring(c, "\n")).as_py() for c in table.columns):
            self.source.remark(
                "quotes join several lines into one cell. If they are plain text, give --no-quotes."
            )

    def parse_regular(self, block: str) -> pa.Table | None:
        """None unless each quote is in its place and each row has the header's width."""
        mark = f"\\x{{{ord(self.delimiter):x}}}"
        cell = f'(?:"(?:[^"]|"")*"|[^"{mark}\r\n][^{mark}\r\n]*)?'
        text = pa.array([block], TEXT)
        pattern = f"^(?:{cell}[{mark}\r\n])*{cell}$"
        if self.has_quotes and not pc.match_substring_regex(text, pattern)[0].as_py():
            return None
        if block.startswith("\ufeff") or len(block) > FIELD_LIMIT:
            return None
        positions = list(map(str, range(len(self.names))))
        content = text[0].as_buffer()
        try:
            table = pyarrow.csv.read_csv(
                content,
                pyarrow.csv.ReadOptions(column_names=positions, block_size=len(content) + 1),
                pyarrow.csv.ParseOptions(
                    delimiter=self.delimiter,
                    quote_char=self.has_quotes and '"',
                    newlines_in_values=True,
                    ignore_empty_lines=False,
                ),
                pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(positions, TEXT)),
            )
        except pa.ArrowInvalid:
            return None
        self.lines_read += _count_lines(block)
        return table.rename_columns(self.names)

    def parse_any(self, block: str, stream: IO[str]) -> Iterator[pa.Table]:
        """The rows that start in `block`. The last may end further on in the stream."""
        lines = io.StringIO(block, newline="")
        later = iter(lambda: self.source.read_line(stream), "")
        reader = self._make_reader(chain(lines, later), strict=True)
        rows, width, done = [], len(self.names), 0
        try:
            for row in reader:
                rows.append(row if len(row) == width else self._fit_row(row, done))
                done = reader.line_num
                if lines.tell() == len(block):
                    break
                if len(rows) == BATCH_ROWS:
                    yield self._build_table(rows)
                    rows = []
        except csv.Error as error:
            line = self.lines_read + done + 1
            if "field limit" in str(error):
                raise self.source.too_long(line) from None
            raise self.source.error(
                "a cell starts with a quote but does not end with one. Quote the whole cell and "
                'double the quotes in it (""), or pass --no-quotes if quotes are plain text here.',
                line,
            ) from None
        self.lines_read += done
        yield self._build_table(rows)

    def _build_table(self, rows: list[list[str]]) -> pa.Table:
        width = len(self.names)
        cells = pa.array(rows, pa.list_(TEXT)).flatten()
        columns = [cells.take(np.arange(at, len(cells), width)) for at in range(width)]
        return pa.table(columns, self.names)

    def _fit_row(self, row: list[str], lines_before: int) -> list[str]:
        width, filled = len(self.names), measure_width(row)
        if filled > width:
            raise self.source.error(
                f"this row has {len(row)} cells but the header has {width}. Put quotes around "
                f"texts that hold {self.delimiter!r}, or name another --delimiter.",
                self.lines_read + lines_before + 1,
            )
        self.short_rows += filled > 0 and len(row) < width
        return row[:width] + [""] * (width - len(row))

    def _make_reader(self, lines: Iterable[str], strict: bool) -> Any:
        return csv.reader(
            lines,
            delimiter=self.delimiter,
            quoting=csv.QUOTE_MINIMAL if self.has_quotes else csv.QUOTE_NONE,
            strict=strict,
            skipinitialspace=self.is_spaced,
        )
