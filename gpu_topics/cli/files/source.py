"""What every reader is given: one input, how to open it, and where to leave remarks."""

import io
import logging
import lzma
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from gpu_topics.cli.files.options import ReadOptions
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
COMPRESSED = (".gz", ".bz2", ".xz", ".zst")
BATCH_CHARACTERS = 1 << 23
BATCH_ROWS = 1 << 16
FIELD_LIMIT = 10_000_000  # characters in a cell
LINE_LIMIT = 5 * FIELD_LIMIT
COLUMN_LIMIT = 16_384  # as in a spreadsheet
SPARSE_CELLS = 8_000_000  # a table of more must not be nearly empty
GROWTH_LIMIT, GROWTH_ALLOWANCE = 100, 32 << 20  # real text unpacks to 3 to 20 times its size
SAMPLE_BYTES = 1 << 17
SAMPLES_SEARCHED = 512  # for one that is not plain ASCII, which would tell no encoding


def find_format(path: Path) -> str | None:
    plain = path.with_suffix("") if path.suffix.lower() in COMPRESSED else path
    return SUFFIXES.get(plain.suffix.lower())


@dataclass
class Source:
    """A file, or a folder whose `members` are a document each."""

    path: Path
    options: ReadOptions
    members: tuple[Path, ...] = ()
    partition: dict[str, str | None] = field(default_factory=dict)  # columns in folders' names
    _remarks: set[str] = field(default_factory=set)

    def error(self, problem: str, line: int | None = None) -> InputError:
        place = "" if line is None else f", line {line}"
        return InputError(f"{self.path}{place}: {problem}")

    def too_long(self, line: int | None = None) -> InputError:
        return self.error(
            f"a text is longer than the limit of {FIELD_LIMIT:,} characters. Split or shorten it.",
            line,
        )

    def check_width(self, columns: int) -> None:
        if columns > COLUMN_LIMIT:
            raise self.error(
                f"it has more columns than the limit of {COLUMN_LIMIT:,}. Save those that you need."
            )

    def check_density(self, cells: int, allowed: int, problem: str) -> None:
        """Empty cells take no room in many files, but do in a table."""
        if cells > max(SPARSE_CELLS, allowed):
            raise self.error(problem)

    def check_growth(self, packed: int, unpacked: int) -> None:
        if unpacked > GROWTH_ALLOWANCE + GROWTH_LIMIT * packed:
            raise self.error(
                f"it unpacks to more than {GROWTH_LIMIT} times its size, which documents do not. "
                "If it is sound, save it without compression, or as CSV."
            )

    def remark(self, message: str, level: int = logging.WARNING) -> None:
        """Says it once, however often the file is read and however many of a folder's do so."""
        if message not in self._remarks:
            self._remarks.add(message)
            log.log(level, f"{self.path}: {message}")

    def remark_on_type(self, column: str) -> None:
        self.remark(f"{column!r} is kept as text: no one type holds it as written.", logging.INFO)

    def open_bytes(self) -> IO[bytes]:
        if self.path.suffix.lower() in COMPRESSED:
            return io.BufferedReader(_Unpacker(self), SAMPLE_BYTES)
        return open(self.path, "rb")

    @contextmanager
    def open_seekable(self) -> Iterator[IO[bytes]]:
        """For formats that keep their index at the end."""
        with self.open_bytes() as stream:
            if stream.seekable():
                yield stream
                return
            with tempfile.TemporaryFile() as file:
                shutil.copyfileobj(stream, file)
                file.seek(0)
                yield file

    @contextmanager
    def open_text(self, newline: str | None = "") -> Iterator[IO[str]]:
        encoding = self.options.encoding or self._detect_encoding()
        try:
            with io.TextIOWrapper(self.open_bytes(), encoding, newline=newline) as stream:
                mark_length = int(stream.read(1) == "\ufeff")  # few codecs drop a BOM
            with io.TextIOWrapper(self.open_bytes(), encoding, newline=newline) as stream:
                stream.read(mark_length)
                yield stream
        except UnicodeDecodeError as error:
            near = error.object[max(0, error.start - 20) : error.end + 20]
            raise self.error(
                f"this is not {encoding} text near {near!r}. Save it as UTF-8, or name its "
                "encoding, as in --encoding cp1252 or --encoding gb18030."
            ) from None
        except UnicodeError as error:
            raise self.error(f"it cannot be read as {encoding} text ({error}).") from None

    def _detect_encoding(self) -> str:
        import chardet

        with self.open_bytes() as stream:
            samples = iter(lambda: stream.read(SAMPLE_BYTES) + stream.readline(SAMPLE_BYTES), b"")
            first = next(samples, b"")
            later = (sample for sample in islice(samples, SAMPLES_SEARCHED) if not sample.isascii())
            sample = next(later, first) if first.isascii() else first
        guess = chardet.detect(
            sample,
            max_bytes=len(sample) + 1,
            encoding_era=chardet.EncodingEra.MODERN_WEB,
            compat_names=False,
            prefer_superset=True,
        )["encoding"]
        if guess and guess.startswith("utf"):
            return guess
        # One bad byte must stop the reading, and not turn all other letters into another script's.
        if guess is None or _is_mostly_utf8(sample):
            return "utf-8"
        self.remark(f"read as {guess}. If letters look wrong, give --encoding.")
        return guess

    def read_block(self, stream: IO[str], characters: int) -> str:
        """About that many characters, up to the end of a line."""
        return stream.read(characters) + self.read_line(stream)

    def read_line(self, stream: IO[str]) -> str:
        line = stream.readline(LINE_LIMIT)
        if len(line) == LINE_LIMIT:
            raise self.error(f"a line is longer than the limit of {LINE_LIMIT:,} characters.")
        return line


class _Unpacker(io.RawIOBase):
    """A compressed file's content, which stops as soon as it has grown past belief."""

    def __init__(self, source: Source) -> None:
        self.source, self.unpacked = source, 0
        self.file = source.path.open("rb")
        codec = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}.get(source.path.suffix.lower())
        unpack = partial(pa.CompressedInputStream, compression=codec) if codec else lzma.LZMAFile
        self.stream = unpack(self.file)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count = self.stream.readinto(memoryview(buffer)[:BATCH_CHARACTERS])
        self.unpacked += count
        self.source.check_growth(self.file.tell(), self.unpacked)
        return count

    def close(self) -> None:
        if hasattr(self, "file"):  # not if opening it failed
            self.file.close()
        super().close()


def _is_mostly_utf8(sample: bytes) -> bool:
    letters = len(sample.decode(errors="ignore")) - len(sample.decode("ascii", "ignore"))
    return letters >= sample.decode(errors="replace").count("\ufffd")
