"""A command's documents, with all that goes with them, read and checked."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from gpu_topics.analysis.timestamps import parse_timestamps
from gpu_topics.cli.files.cells import as_text
from gpu_topics.cli.files.inputs import Inputs
from gpu_topics.cli.files.options import ReadOptions
from gpu_topics.cli.options import ReportOptions
from gpu_topics.corpus import as_texts
from gpu_topics.runtime.errors import InputError
from gpu_topics.runtime.progress import log

PARQUET = (".parquet", ".pq")
REPORTED_ROWS = 50_000  # of an input that this process never holds


@dataclass(frozen=True)
class Documents:
    table: pa.Table
    texts: pa.LargeStringArray
    title: str
    paths: Sequence[Path] = ()  # every file that was read
    embeddings: np.ndarray | None = None
    timestamps: Any = None
    classes: Any = None
    include_text: bool = True
    streamed: Inputs | None = None  # Parquet that workers read; the rest is then a sample of it

    def to_fit(self) -> Any:
        if self.streamed is None:
            return self.texts
        from gpu_topics.cli.files.partitions import parquet_texts

        inputs = self.streamed
        return parquet_texts(inputs.paths, inputs.schema.names[inputs.text_column])


def read(
    names: Sequence[str],
    reading: ReadOptions,
    embeddings: Path | None,
    reporting: ReportOptions,
    out: Path,
    has_workers: bool = False,
) -> Documents:
    time_column, class_column = reporting.time_column, reporting.class_column
    if reporting.time_format and not time_column:
        raise InputError("--time-format needs a --time-column to apply to.")
    not_text = [*filter(None, (time_column, class_column))]
    inputs = Inputs(names, reading, keep=not has_workers, out=out, not_text=not_text)
    is_streamed = has_workers and all(path.suffix.lower() in PARQUET for path in inputs.paths)
    if has_workers and not is_streamed:
        log.info("This process holds the rows and sends out their texts. Workers read Parquet.")
    table = _sample(inputs) if is_streamed else inputs.table()
    title = reporting.title or f"Topics in {', '.join(Path(n).resolve().name for n in names[:3])}"
    if len(table) < inputs.row_count:
        title += f" (a sample of {len(table):,} of {inputs.row_count:,} rows)"
    timestamps = classes = None
    if time_column is not None:
        times = table.column(inputs.column(time_column, "--time-column"))
        timestamps = parse_timestamps(times, reporting.time_format)
    if class_column is not None:
        classes = as_texts(as_text(table[inputs.column(class_column, "--class-column")]))
    log.info(f"Read {inputs.row_count:,} rows.")
    return Documents(
        table,
        as_texts(inputs.texts(table)),
        title,
        [*inputs.paths, *filter(None, [embeddings])],
        read_embeddings(embeddings, len(table)),
        timestamps,
        classes,
        not reporting.no_text,
        inputs if is_streamed else None,
    )


def _sample(inputs: Inputs) -> pa.Table:
    count = inputs.row_count
    rows = np.sort(np.random.default_rng(0).choice(count, min(count, REPORTED_ROWS), replace=False))
    parts, done = [], 0
    for table in inputs.batches():
        parts.append(table.take(rows[(rows >= done) & (rows < done + len(table))] - done))
        done += len(table)
    return pa.concat_tables(parts)


def docstrings() -> Documents:
    from gpu_topics.demo import demo_table

    table = demo_table()
    log.info(f"Gathered {len(table):,} docstrings from the installed libraries.")
    title = "Topics in the docstrings of scientific Python"
    return Documents(table, as_texts(table["text"]), title, classes=as_texts(table["library"]))


def read_embeddings(path: Path | None, rows: int) -> np.ndarray | None:
    """Memory-mapped, so that they need not fit in memory."""
    if path is None:
        return None
    try:
        matrix = np.lib.format.open_memmap(path, "r")
    except (ValueError, EOFError):
        raise InputError(
            f"{path} is not a whole .npy file of numbers. Make one with `gpu-topics embed` or "
            "numpy.save."
        ) from None
    if matrix.ndim != 2 or len(matrix) != rows:
        raise InputError(
            f"The input has {rows:,} rows but {path} has the shape {matrix.shape}. It needs a "
            "vector for each row, in order; `gpu-topics embed` on the same input gives that."
        )
    return matrix
