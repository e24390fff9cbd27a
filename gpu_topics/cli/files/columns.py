"""Finds the columns that the user means."""

import unicodedata
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpu_topics.cli.files.cells import TEXT
from gpu_topics.runtime.errors import InputError

NAMES_SHOWN = 30
# Three words in a row, or a run of a script that is written without spaces.
PROSE = r"\pL\S*\s+\S*\pL\S*\s+\S*\pL|[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]{5}"
WORD = r"\pL\pL"  # tried if no column has prose
NESTED = r'^(\{"|\[["{\[])'  # JSON
PROSE_SHARE = 0.3  # of a column's filled cells


def fold_name(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def has_name(names: Sequence[str], wanted: str | None) -> bool:
    return wanted is not None and fold_name(wanted) in map(fold_name, names)


def list_names(names: Sequence[str]) -> str:
    shown = ", ".join(f"{name[:60]!r}" for name in names[:NAMES_SHOWN])
    return shown + (f" and {len(names) - NAMES_SHOWN} more" if len(names) > NAMES_SHOWN else "")


def find_column(names: Sequence[str], wanted: str, option: str) -> int:
    """The position of the column of that name, or else of that name in another case."""
    found = [at for at, name in enumerate(names) if name == wanted]
    found = found or [at for at, name in enumerate(names) if fold_name(name) == fold_name(wanted)]
    if len(found) > 1:
        raise InputError(f"{len(found)} columns are named {wanted!r}. Rename all but one of them.")
    if not found:
        hint = " If this is a table, give --input-format csv." if names == ["text"] else ""
        raise InputError(
            f"there is no column {wanted!r}. Give {option} one of these: {list_names(names)}.{hint}"
        )
    return found[0]


def guess_text_column(sample: pa.Table, taken: Sequence[str] = ()) -> int:
    """The position of the only column that can hold the documents."""
    others = set(map(fold_name, taken))
    fields = enumerate(sample.schema)
    places = [
        at for at, field in fields if is_text(field.type) and fold_name(field.name) not in others
    ]
    if places and sample.num_columns == 1:
        return 0
    # All columns in one array, since compiling these patterns costs more than matching them.
    chunks = (chunk for at in places for chunk in sample.column(at).cast(TEXT).chunks)
    cells = pa.chunked_array(chunks, TEXT).combine_chunks().fill_null("")

    def matches(pattern: str) -> np.ndarray:
        return np.asarray(pc.match_substring_regex(cells, pattern)).reshape(-1, len(sample))

    filled, is_plain = matches(".").sum(axis=1), ~matches(NESTED)
    for pattern in (PROSE, WORD):
        found = np.flatnonzero((matches(pattern) & is_plain).sum(axis=1) > PROSE_SHARE * filled)
        if len(found) == 1:
            return places[found[0]]
        if len(found):
            break
    raise InputError(
        "cannot tell which column holds the documents. "
        f"Give --text-column one of these: {list_names(sample.column_names)}."
    )


def is_text(kind: pa.DataType) -> bool:
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    return kind in (pa.string(), pa.large_string(), pa.string_view())
