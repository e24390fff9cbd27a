"""What every reader is given: one input, how to open it, and where to leave remarks."""

import io
import logging
import lzma
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import IO

import pyarrow as pa

from gpu_topics.cli.files.options import ReadOptions
from gpu_topics.runtime.errors import InputError
from gpu_topics.runtime.progress import log

COMPRESSED = (".gz", ".bz2", ".xz", ".zst")
BATCH_CHARACTERS = 1 << 23
BATCH_ROWS = 1 << 16
FIELD_LIMIT = 10_000_000  # characters in a cell
LINE_LIMIT = 5 * FIELD_LIMIT
SAMPLE_BYTES = 1 << 17
SAMPLES_SEARCHED = 512  # for one that is not plain ASCII, which would tell no encoding


@dataclass
class Source:
    """A file, or a folder whose `members` are a document each."""

    path: Path
    options: ReadOptions
    members: tuple[Path, ...] = ()
    _remarks: set[str] = field(default_factory=set)

    def error(self, problem: str, line: int | None = None) -> InputError:
        place = "" if line is None else f", line {line}"
        return InputError(f"{self.path}{place}: {problem}")

    def too_long(self, line: int | None = None) -> InputError:
        return self.error(
            f"a text is longer than the limit of {FIELD_LIMIT:,} characters. Split or shorten it.",
            line,
        )

    def remark(self, message: str, level: int = logging.WARNING) -> None:
        """Says it once, however often the file is read and however many of a folder's do so."""
        if message not in self._remarks:
            self._remarks.add(message)
            log.log(level, f"{self.path}: {message}")

    def remark_on_type(self, column: str) -> None:
        self.remark(f"{column!r} is kept as text: no one type holds it as written.", logging.INFO)

    def open_bytes(self) -> IO[bytes]:
        suffix = self.path.suffix.lower()
        if suffix == ".xz":
            return lzma.open(self.path)
        codec = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}.get(suffix)
        return io.BufferedReader(pa.input_stream(self.path, codec))

    def seekable(self) -> str | IO[bytes]:
        """For formats that keep their index at the end."""
        if self.path.suffix.lower() not in COMPRESSED:
            return str(self.path)
        with self.open_bytes() as stream:
            return io.BytesIO(stream.read())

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
        block, rest = stream.read(characters), stream.readline(LINE_LIMIT)
        if len(rest) == LINE_LIMIT:
            raise self.error(f"a line is longer than the limit of {LINE_LIMIT:,} characters.")
        return block + rest


def _is_mostly_utf8(sample: bytes) -> bool:
    letters = len(sample.decode(errors="ignore")) - len(sample.decode("ascii", "ignore"))
    return letters >= sample.decode(errors="replace").count("\ufffd")
