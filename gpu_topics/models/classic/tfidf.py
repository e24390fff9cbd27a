"""TF-IDF as scikit-learn defines it by default: smoothed idf, and rows of unit length."""

import numpy as np
from scipy.sparse import csr_matrix

from gpu_topics.corpus.chunks import row_blocks
from gpu_topics.runtime.arrays import owners
from gpu_topics.runtime.device import Device

BYTES_PER_ENTRY = 32  # with the temporaries


def count_documents(counts: csr_matrix) -> np.ndarray:
    """How many rows have each term."""
    return np.bincount(counts.indices, minlength=counts.shape[1])


def smooth_idf(documents_with_term: np.ndarray, documents: int) -> np.ndarray:
    return (1 + np.log((1 + documents) / (1 + documents_with_term))).astype(np.float32)


def inverse_document_frequencies(counts: csr_matrix) -> np.ndarray:
    return smooth_idf(count_documents(counts), counts.shape[0])


def blocks_of(matrix: csr_matrix, row_bytes: int, device: Device) -> list[slice]:
    """Runs of rows that make a batch each, if a row needs `row_bytes` besides its entries."""
    sizes = BYTES_PER_ENTRY * matrix.indptr.astype(np.int64) + row_bytes * np.arange(
        len(matrix.indptr)
    )
    return row_blocks(sizes, device.rows_per_batch(1))


def tfidf(counts: csr_matrix, idf: np.ndarray, device: Device) -> csr_matrix:
    xp, factors = device.xp, device.asarray(idf)
    weights = np.empty(counts.nnz, np.float32)
    for rows in blocks_of(counts, 16, device):
        block = device.csr(counts[rows])
        values = block.data * factors[block.indices]
        block.data = values * values
        lengths = xp.sqrt(device.sparse_dense(block, xp.ones((len(idf), 1), np.float32))).ravel()
        entries = slice(counts.indptr[rows.start], counts.indptr[rows.stop])
        weights[entries] = device.to_host(values / lengths[owners(block.indptr, device)])
    return csr_matrix((weights, counts.indices.copy(), counts.indptr.copy()), counts.shape)
