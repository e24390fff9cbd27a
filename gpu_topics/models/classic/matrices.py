"""Count matrices that a user gives in place of texts."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_matrix, issparse

from gpu_topics.corpus import Corpus, as_texts
from gpu_topics.runtime.device import Device
from gpu_topics.runtime.errors import InputError

LARGEST_COUNT = 1e9  # the E-step squares a topic's count in float32


def is_matrix(documents: Any) -> bool:
    is_numeric = isinstance(documents, np.ndarray) and documents.dtype.kind in "biuf"
    return hasattr(documents, "tocsr") or (is_numeric and documents.ndim == 2)


def as_counts(matrix: Any) -> csr_matrix:
    """Float32 CSR on the host, sorted and with no stored zeros. The caller's is never changed."""
    if hasattr(matrix, "tocsr") and not issparse(matrix):  # CuPy's
        matrix = matrix.get()
    counts = Device().csr(matrix)
    least, most = counts.data.min(initial=1), counts.data.max(initial=1)
    if not 0 <= least <= most <= LARGEST_COUNT:
        raise InputError(
            f"Counts must be numbers from 0 to {LARGEST_COUNT:.0e}, but the matrix holds "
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
