"""From whatever holds the user's documents to distinct, non-blank texts in an Arrow array."""

from collections.abc import Iterable, Mapping, Set
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpu_topics.corpus.chunks import number_strings, string_buffers
from gpu_topics.runtime.device import Device
from gpu_topics.runtime.errors import InputError
from gpu_topics.runtime.progress import log

# Spaces, controls, zero-width characters, variation selectors and the blank-looking letters.
BLANK = r"^[\pZ\p{Cc}\p{Cf}\x{FE00}-\x{FE0F}\x{115F}\x{1160}\x{2800}\x{3164}\x{FFA0}]*$"
ITEMS_AT_ONCE = 2048
ROUNDING = 3e-3  # embeddings of one text this close, relative to their length, are the same


class Corpus(NamedTuple):
    """The distinct documents, and how the caller's rows map to them."""

    texts: pa.LargeStringArray  # non-blank, in first-seen order
    text_of_row: np.ndarray  # int32 (rows,); -1 for a blank row
    first_row: np.ndarray  # int64 (distinct,)
    copies: np.ndarray  # int64 (distinct,): how many rows have each text

    def keep_texts(self, is_kept: np.ndarray) -> "Corpus":
        """The rows of the other texts become like blank ones."""
        if is_kept.all():
            return self
        numbers = np.append(np.where(is_kept, np.cumsum(is_kept) - 1, -1), -1).astype(np.int32)
        first_row, copies = self.first_row[is_kept], self.copies[is_kept]
        return Corpus(self.texts.filter(is_kept), numbers[self.text_of_row], first_row, copies)

    def spread_to_rows(self, values: np.ndarray) -> np.ndarray:
        """From an entry for each text to one for each row. A blank row gets zeros."""
        if not len(values):
            return np.zeros((len(self.text_of_row), *values.shape[1:]), values.dtype)
        rows = values[self.text_of_row]
        rows[self.text_of_row < 0] = 0
        return rows

    def measure_copy_gaps(self) -> np.ndarray:
        """For each row, how many rows earlier its text first stands. 0 for a blank row."""
        gaps = np.arange(len(self.text_of_row)) - self.spread_to_rows(self.first_row)
        return np.where(self.text_of_row < 0, 0, gaps).astype(np.int32)


def as_texts(docs: Any) -> pa.LargeStringArray:
    """One string for each document, in order. None, NaN and NA become "".

    Raises:
        TypeError: `docs` is not an ordered, one-dimensional collection of strings.
    """
    _check_container(docs)
    if hasattr(docs, "to_arrow"):  # Polars, cuDF
        docs = docs.to_arrow()
    elif hasattr(getattr(docs, "array", None), "__arrow_array__"):  # pandas, when Arrow holds it
        docs = pa.array(docs.array)
    if isinstance(docs, pa.Array):
        docs = pa.chunked_array([docs])
    if not isinstance(docs, pa.ChunkedArray):
        return _from_items(docs.tolist() if hasattr(docs, "tolist") else list(docs))

    encoded = pa.types.is_dictionary(docs.type)
    kind = docs.type.value_type if encoded else docs.type
    if kind not in (pa.string(), pa.large_string(), pa.string_view()):
        return _from_items(docs.to_pylist())
    # Widened before they are joined or decoded: 32-bit offsets end at 2 GB.
    parts = [
        part.dictionary.cast(pa.large_string()).take(part.indices)
        if encoded
        else part.cast(pa.large_string())
        for part in docs.chunks
    ]
    texts = parts[0] if len(parts) == 1 else pa.concat_arrays(parts or [_from_items([])])
    return texts.fill_null("") if texts.null_count else texts


def build_corpus(texts: pa.LargeStringArray, embeddings: Any = None, labels: Any = None) -> Corpus:
    """Sets blank rows aside and keeps one of each set of copies.

    Rows with the same text are copies unless their labels differ, or their embeddings differ by
    more than rounding. Only the embeddings of repeated texts are read.
    """
    check_rows(len(texts), embeddings=embeddings, labels=labels)
    rows = np.flatnonzero(~is_blank(texts))
    groups = number_strings(texts)[0][rows].astype(np.int64)
    if labels is not None:
        groups = _renumber(groups * len(texts) + _renumber(Device().to_host(labels))[rows])
    if embeddings is not None:
        groups = _split_by_embedding(groups, rows, embeddings)
    if labels is not None or embeddings is not None or len(rows) < len(texts):
        groups = _renumber(groups)

    text_of_row = np.full(len(texts), -1, np.int32)
    text_of_row[rows] = groups
    first_row = rows[np.diff(np.maximum.accumulate(groups), prepend=-1) > 0]
    is_first = np.zeros(len(texts), bool)
    is_first[first_row] = True
    distinct = texts if is_first.all() else texts.filter(is_first)  # copies runs, unlike take
    return Corpus(distinct, text_of_row, first_row, np.bincount(groups))


def nonblank_corpus(texts: pa.LargeStringArray, embeddings: Any) -> Corpus:
    """Every non-blank row as a text of its own, where finding copies would save no work."""
    check_rows(len(texts), embeddings=embeddings)
    is_text = ~is_blank(texts)
    rows = np.flatnonzero(is_text)
    text_of_row = np.where(is_text, np.cumsum(is_text, dtype=np.int32) - 1, -1)
    kept = texts if len(rows) == len(texts) else texts.take(rows)
    return Corpus(kept, text_of_row, rows, np.ones(len(rows), np.int64))


def check_rows(documents: int, **columns: Any) -> None:
    """Each column that is not None has an entry for each document."""
    for name, given in columns.items():
        if given is not None and len(given) != documents:
            raise InputError(
                f"There are {documents:,} documents but {len(given):,} {name}. "
                "Give one for each document, blank ones included, in the same order."
            )


def is_blank(texts: pa.LargeStringArray) -> np.ndarray:
    """Which texts have nothing visible in them."""
    data, offsets = string_buffers(texts)
    blank = np.diff(offsets) == 0
    # Most texts start with a visible ASCII character, which settles it.
    rows = np.flatnonzero(~blank)
    firsts = data[offsets[rows]]
    doubtful = rows[(firsts <= ord(" ")) | (firsts > ord("~"))]
    if 8 * len(doubtful) > len(texts):  # too many to copy out
        return pc.match_substring_regex(texts, BLANK).to_numpy(zero_copy_only=False)
    blank[doubtful] = pc.match_substring_regex(texts.take(doubtful), BLANK)
    return blank


def _check_container(docs: Any) -> None:
    kind = type(docs).__name__
    columns = getattr(docs, "column_names", None) or getattr(docs, "columns", None)
    if isinstance(docs, str | bytes):
        problem = f"a single {kind}. For one document, pass [text]; for a file, read it first"
    elif columns is not None:
        names = list(columns)[:8]
        problem = f"a {kind} with the columns {names}. Pass the one that holds text: docs[column]"
    elif isinstance(docs, Mapping):
        problem = f"a {kind}. Pass list(docs.values()), or the entry that holds the texts"
    elif isinstance(docs, Set):
        problem = f"a {kind}, which has no order to return topics in. Pass list(docs)"
    elif getattr(docs, "ndim", 1) != 1:
        problem = f"an array of shape {tuple(docs.shape)}. Pass one column of text"
    elif not (isinstance(docs, Iterable) or hasattr(docs, "__getitem__")):
        problem = f"{kind}. Pass a list or a column of strings"
    else:
        return
    raise TypeError(f"The documents must be a sequence of strings, not {problem}.")


def _from_items(items: list[Any]) -> pa.LargeStringArray:
    """Fills one buffer. Arrow would double its own many times, which takes most of the time."""
    if len(items) <= ITEMS_AT_ONCE:
        return _convert_items(items, 0)
    step = len(items) // ITEMS_AT_ONCE
    sample = (item.encode(errors="replace") for item in items[::step] if isinstance(item, str))
    data = np.empty(sum(map(len, sample)) * step * 5 // 4, np.uint8)  # unwritten pages are free
    offsets = np.zeros(len(items) + 1, np.int64)
    for start in range(0, len(items), ITEMS_AT_ONCE):
        block, ends = string_buffers(_convert_items(items[start : start + ITEMS_AT_ONCE], start))
        size, used = ends[-1], offsets[start]
        if used + size > len(data):
            data, filled = np.empty(2 * (used + size), np.uint8), data[:used]
            data[:used] = filled
        data[used : used + size] = block[:size]
        offsets[start : start + len(ends)] = used + ends
    buffers = pa.py_buffer(offsets), pa.py_buffer(data[: offsets[-1]])
    return pa.LargeStringArray.from_buffers(len(items), *buffers)


def _convert_items(items: list[Any], first_row: int) -> pa.LargeStringArray:
    if not all(issubclass(kind, str) for kind in set(map(type, items))):
        items = [
            item if isinstance(item, str) else _missing_as_blank(item, row)
            for row, item in enumerate(items, first_row)
        ]
    try:
        return pa.array(items, pa.large_string())
    except UnicodeEncodeError:  # UTF-8 has no lone surrogates; each becomes U+FFFD
        mended = [
            item.encode("utf-16", "surrogatepass").decode("utf-16", "replace") for item in items
        ]
        return pa.array(mended, pa.large_string())


def _missing_as_blank(item: Any, row: int) -> str:
    import pandas as pd

    if pd.api.types.is_scalar(item) and pd.isna(item):
        return ""
    remedy = "Convert it to str, or use None for a missing document"
    if isinstance(item, bytes):
        remedy = "Decode it first, as in item.decode('utf-8')"
    elif isinstance(item, list | tuple | np.ndarray):
        remedy = "Pass each document as one string, as in ' '.join(words)"
    raise TypeError(
        f"The document in row {row} (counting from 0) is of type {type(item).__name__}, "
        f"not text: {item!r:.60}. {remedy}."
    )


def _renumber(values: np.ndarray) -> np.ndarray:
    """0, 1, 2, ... in first-seen order."""
    import pandas as pd

    return pd.factorize(values, use_na_sentinel=False)[0]


def _split_by_embedding(groups: np.ndarray, rows: np.ndarray, embeddings: Any) -> np.ndarray:
    """Gives new numbers to members of a group whose embeddings differ.

    Sorted along a random direction, near-equal vectors are neighbours. So a million different
    embeddings of one placeholder text cost a sort, and not a comparison of all pairs.
    """
    repeated = np.flatnonzero(np.bincount(groups)[groups] > 1)
    if len(repeated) == 0:
        return groups
    if isinstance(embeddings, list | tuple) or hasattr(embeddings, "iloc"):
        embeddings = np.asarray(embeddings)
    host = Device()

    def read(members: np.ndarray) -> np.ndarray:
        return host.to_host(embeddings[rows[members]]).reshape(len(members), -1).astype(np.float64)

    direction = np.random.default_rng(0).standard_normal(read(repeated[:1]).size)
    step = host.rows_per_batch(4 * direction.nbytes)
    starts = range(0, len(repeated), step)
    with np.errstate(invalid="ignore"):  # rows that are not finite match nothing
        position = np.concatenate([read(repeated[at : at + step]) @ direction for at in starts])
        repeated = repeated[np.lexsort((position, groups[repeated]))]
        same = np.diff(groups[repeated]) == 0
        for at in starts:
            vectors = read(repeated[at : at + step + 1])
            gaps = np.linalg.norm(np.diff(vectors, axis=0), axis=1)
            same[at : at + step] &= gaps <= ROUNDING * np.linalg.norm(vectors[1:], axis=1)
    split = groups.copy()
    split[repeated] = groups.max() + np.cumsum(np.append(True, ~same))
    return split


def check_corpus(corpus: Corpus) -> None:
    """Refuses a corpus with no text, and says how many of its rows are blank."""
    rows = len(corpus.text_of_row)
    if not len(corpus.texts):
        found = f"All {rows:,} documents are blank" if rows else "There are no documents"
        raise InputError(f"{found}, so there is nothing to find topics in.")
    if blank := rows - int(corpus.copies.sum()):
        log.warning(f"{blank:,} of {rows:,} documents are missing or blank, and get topic -1.")
