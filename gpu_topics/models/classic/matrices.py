"""Count matrices that a user gives in place of texts."""

from numbers import Number
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_matrix, issparse
from sklearn.utils import check_array

from gpu_topics.corpus import Corpus, as_texts
from gpu_topics.runtime.device import Device
from gpu_topics.runtime.errors import InputError

TEXT_SAMPLE = 100  # rows that tell a table of texts from one of numbers
LARGEST_COUNT = 1e9  # the E-step squares a topic's count in float32


def is_matrix(documents: Any) -> bool:
    """Whether they are numbers, in any form that scikit-learn takes, and not texts."""
    if isinstance(documents, list | tuple):
        first = documents[0] if documents else None
        return isinstance(first, list | tuple) and all(isinstance(v, Number) for v in first)
    if hasattr(documents, "tocsr"):
        return True
    is_column = not isinstance(documents, np.ndarray) and len(getattr(documents, "shape", "..")) < 2
    if is_column or isinstance(documents, pa.Array | pa.ChunkedArray):
        return False
    if not hasattr(documents, "__array__"):
        return False
    values = np.asarray(documents)
    if values.dtype.kind == "O" and values.ndim == 2:
        return not any(isinstance(value, str) for value in values[:TEXT_SAMPLE].flat)
    return values.dtype.kind in "biufc" and (values.ndim > 1 or values.size > 0)


def find_column_names(matrix: Any) -> list[str] | None:
    """Those of a table, if they are words."""
    names = list(getattr(matrix, "columns", ()))
    return names if names and all(isinstance(name, str) for name in names) else None


def as_counts(matrix: Any) -> csr_matrix:
    """Float32 CSR on the host, sorted and with no stored zeros. The caller's is never changed."""
    if hasattr(matrix, "tocsr") and not issparse(matrix):  # CuPy's
        matrix = matrix.get()
    matrix = check_array(matrix, "csr", ensure_all_finite=False, ensure_min_samples=0)
    counts = Device().csr(matrix)
    least, most = counts.data.min(initial=1), counts.data.max(initial=1)
    if not 0 <= least <= most <= LARGEST_COUNT:
        kind = "Negative values in data" if least < 0 else "NaN, infinite or huge values in data"
        raise InputError(
            f"{kind}: counts are from 0 to {LARGEST_COUNT:.0e}, but the matrix holds "
            f"{most if least >= 0 else least}. Pass word counts, as from CountVectorizer."
        )
    if least == 0 or not counts.has_canonical_format:
        counts = counts.copy()
        counts.sum_duplicates()
        counts.eliminate_zeros()
    return counts


def column_numbers(count: int) -> pa.LargeStringArray:
    return pa.array(np.arange(count)).cast(pa.large_string())


def column_names(vocabulary: Any, count: int) -> pa.LargeStringArray:
    """From a list of words, a dict from words to columns, or None for the columns' numbers."""
    if vocabulary is None:
        return column_numbers(count)
    if isinstance(vocabulary, dict):
        if sorted(vocabulary.values()) != list(range(len(vocabulary))):
            raise InputError("A vocabulary that is a dict maps each word to a column, from 0 up.")
        vocabulary = sorted(vocabulary, key=vocabulary.__getitem__)
    names = as_texts(vocabulary)
    distinct = pc.count_distinct(names).as_py()
    if not len(names) == distinct == count:
        raise InputError(
            f"The matrix has {count:,} columns, but vocabulary has {len(names):,} words, "
            f"{distinct:,} of them different. Give one word for each column."
        )
    return names


def textless_corpus(rows: int) -> Corpus:
    numbers = np.arange(rows)
    texts = pa.nulls(rows, pa.large_string())
    return Corpus(texts, numbers.astype(np.int32), numbers, np.ones(rows, np.int64))


def counts_by_row(counts: csr_matrix, corpus: Corpus) -> csr_matrix:
    """Float32 counts with a row for each input row, from those of the distinct texts."""
    counts = Device().csr(counts)
    if len(corpus.text_of_row) == counts.shape[0]:
        return counts
    parts = (counts.data, counts.indices, np.append(counts.indptr, counts.indptr[-1]))
    return csr_matrix(parts, (counts.shape[0] + 1, counts.shape[1]))[corpus.text_of_row]
