"""Which sets of leaves are one theme. Small arrays, on the host."""

import numpy as np
from scipy.sparse import csr_matrix, triu

from gpu_topics.clustering.levels.merging import mark_first_pairs, sum_ties
from gpu_topics.runtime.arrays import membership

LEAST_AFFINITY = 0.015


def find_themes(ties: csr_matrix, centers: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Each leaf's topic, from 0 on: merges, the best first, until all pairs are separable."""
    sizes = sizes.astype(np.float64)
    mean = sizes @ centers / max(sizes.sum(), 1)
    sums = (centers - mean) * sizes[:, None]
    squares = sizes * (1 - 2 * centers @ mean + mean @ mean)
    topics = np.arange(len(sizes))
    while True:
        volumes, edges = np.maximum(sum_ties(ties), 1), triu(ties, 1)
        shares = edges.data / np.sqrt(volumes[edges.row] * volumes[edges.col])
        ends = np.column_stack([edges.row, edges.col])[shares > LEAST_AFFINITY]
        lengths = ((sums * sums).sum(axis=1) - squares) * sizes / np.maximum(sizes - 1, 1)
        products = (sums[ends[:, 0]] * sums[ends[:, 1]]).sum(axis=1)
        cosines = products / np.sqrt(np.maximum(lengths, 1e-9)[ends].prod(axis=1))
        scores = shares[shares > LEAST_AFFINITY] * cosines.clip(0, 1) ** 2
        ends = ends[np.argsort(-scores, kind="stable")[: (scores > LEAST_AFFINITY).sum()]]
        if not len(ends):
            return topics
        ends = ends[mark_first_pairs(ends, len(sizes))]
        merged = np.arange(len(sizes))
        merged[ends[:, 1]] = ends[:, 0]
        merged = np.unique(merged, return_inverse=True)[1]
        adder = membership(merged, len(sizes) - len(ends))
        ties, topics = adder @ ties @ adder.T, merged[topics]
        sums, squares, sizes = adder @ sums, adder @ squares, adder @ sizes
