"""Sparse vectors as dense ones. Wide ones are projected at random, which keeps their cosines.

The projection follows from the columns alone, so no model has to hold it. Saved models rely on
its values, which a test pins.
"""

from typing import Any

import numpy as np
from scipy.sparse import csr_matrix, issparse

from gpu_topics.runtime.errors import InputError
from gpu_topics.runtime.vectors import as_matrix

DENSE_WIDTH = 1024  # a cosine is then off by about 1 / 32
PLACES = 4  # for each column, so that no one collision makes two columns alike


def read_embeddings(values: Any, sparse_width: int | None, dimension: int | None = None) -> Any:
    """A user's embeddings as a dense matrix, or None for None.

    Args:
        sparse_width: The columns of the fit's embeddings, if those were sparse.
        dimension: That of the fit's dense vectors.
    """
    if values is None:
        return None
    if not issparse(values) and sparse_width is None:
        return as_matrix(values)
    matrix = csr_matrix(values if issparse(values) else as_matrix(values), dtype=np.float32)
    if sparse_width not in (None, matrix.shape[1]):
        raise InputError(
            f"These embeddings have {matrix.shape[1]:,} columns, but the fit's have "
            f"{sparse_width:,}. Both must come from the same vectorizer."
        )
    return matrix.toarray() if matrix.shape[1] == dimension else make_dense(matrix)


def make_dense(matrix: Any) -> np.ndarray:
    matrix = csr_matrix(matrix, dtype=np.float32)
    if matrix.shape[1] <= DENSE_WIDTH:
        return matrix.toarray()
    columns, places = np.unique(matrix.indices, return_inverse=True)
    used = csr_matrix((matrix.data, places, matrix.indptr), (matrix.shape[0], len(columns)))
    return project_columns(used, columns)


def project_columns(matrix: csr_matrix, keys: np.ndarray) -> np.ndarray:
    """(rows, DENSE_WIDTH): each column is added to the places that its integer key hashes to."""
    from pandas.util import hash_array

    draws = keys.astype(np.uint64)[:, None] * PLACES + np.arange(1, PLACES + 1, dtype=np.uint64)
    hashes = hash_array(draws.ravel())
    signs = np.where(hashes >> 63, 1, -1).astype(np.float32)
    parts = signs, (hashes % DENSE_WIDTH).astype(np.int32), PLACES * np.arange(len(keys) + 1)
    return (matrix @ csr_matrix(parts, (len(keys), DENSE_WIDTH))).toarray()
