"""A run's table of passages and their topics."""

from pathlib import Path
from typing import Any

import pyarrow as pa

from gpu_topics.cli.answers import read_column_names
from gpu_topics.cli.tables import with_topics

MENTIONS = "mentions"
FIRST_COLUMNS = ["row", "start", "end", "text", "topic"]


def has_mentions(model: Any) -> bool:
    return getattr(model, "unit", None) == "passage"


def tabulate_mentions(model: Any, texts: pa.Array, first_row: int) -> pa.Table:
    found = model.mentions(texts)
    columns = [found["Row"] + first_row, found["Start"], found["End"], found["Text"]]
    table = pa.table(list(map(pa.array, columns)), FIRST_COLUMNS[:-1])
    ids, probabilities = found["Topic"].to_numpy(), found["Probability"].to_numpy()
    return with_topics(table, model.result_, ids, probabilities, "")


def is_mentions_file(path: Path) -> bool:
    """Whether a run wrote it, and not the user."""
    return read_column_names(path)[: len(FIRST_COLUMNS)] == FIRST_COLUMNS
