"""Products with chosen rows of a dense matrix, on a CPU. NumPy would first copy those rows."""

from itertools import pairwise

import numpy as np
from scipy.sparse import csr_matrix

from gpu_topics.runtime.jit import compiled
from gpu_topics.runtime.threads import map_threads


def multiply_sparse(matrix: csr_matrix, dense: np.ndarray, threads: int) -> np.ndarray:
    """Each thread takes a run of rows with about as many entries."""
    assert matrix.format == "csr" and matrix.shape[1] == len(dense)  # the loop checks no bounds
    product = np.zeros((matrix.shape[0], dense.shape[1]), np.float32)
    data, indptr = matrix.data.astype(np.float32, copy=False), matrix.indptr.astype(np.int64)
    indices = matrix.indices.astype(np.int32, copy=False)
    cuts = np.searchsorted(indptr, np.arange(1, threads) * matrix.nnz // threads).tolist()
    spans = pairwise([0, *cuts, len(product)])
    map_threads(lambda span: _add_rows(*span, data, indices, indptr, dense, product), spans)
    return product


@compiled
def _add_rows(
    first: int,
    stop: int,
    data: np.ndarray,
    indices: np.ndarray,
    indptr: np.ndarray,
    dense: np.ndarray,
    product: np.ndarray,
) -> None:
    for row in range(np.uint64(first), np.uint64(stop)):
        for entry in range(np.uint64(indptr[row]), np.uint64(indptr[row + np.uint64(1)])):
            weight, source = data[entry], np.uint64(indices[entry])
            for column in range(dense.shape[1]):
                product[row, column] += weight * dense[source, column]


@compiled(fastmath={"reassoc", "contract"})
def multiply_pairs(
    left: np.ndarray, left_rows: np.ndarray, right: np.ndarray, right_rows: np.ndarray
) -> np.ndarray:
    products = np.empty(len(left_rows), np.float32)
    for pair in range(len(left_rows)):
        one, other, total = left[left_rows[pair]], right[right_rows[pair]], np.float32(0)
        for column in range(len(one)):
            total += one[column] * other[column]
        products[pair] = total
    return products
