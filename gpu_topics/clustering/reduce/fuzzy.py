"""UMAP's fuzzy graph: how strongly each pair of neighbours belongs together."""

import math

import numpy as np

from gpu_topics.clustering.neighbors import KnnGraph
from gpu_topics.runtime.device import Array, Device, Sparse
from gpu_topics.runtime.errors import InputError

BISECTION_STEPS = 14  # on the logarithm of sigma, which they find to about 0.1%
SMALLEST_SIGMA = 1e-3  # times a point's mean distance to its neighbours
LARGEST_SIGMA = 4.0  # times its largest distance: every strength then exceeds 0.77
WEAKEST, STRONGEST = 1e-8, 1 - 2.0**-24  # no edge vanishes, and log(1 - strength) is finite


def fuzzy_graph(graph: KnnGraph, device: Device) -> Sparse:
    """The fuzzy union a + b - ab of the strengths of each edge's two directions.

    Returns:
        A symmetric (n, n) float32 CSR matrix on the device, with values in (0, 1] and no diagonal.
    """
    xp = device.xp
    count, width = graph.indices.shape[0], graph.indices.shape[1] - 1
    if width == 0:
        return device.sparse.csr_matrix((count, count), dtype=np.float32)
    if 2 * count * width >= 2**31:
        raise InputError(
            f"{count:,} points with {width + 1} neighbours each could make over 2**31 edges: "
            f"lower n_neighbors to {(2**30 - 1) // count + 1}, or fit on a sample."
        )
    # 1 - (a + b - ab) = (1 - a)(1 - b), so in logarithms the union is one sparse sum.
    log_absence = xp.empty((count, width), np.float32)

    def weigh(part: slice) -> None:
        strengths = membership_strengths(graph.distances[part, 1:], device)
        log_absence[part] = xp.log1p(-xp.clip(strengths, WEAKEST, STRONGEST))

    device.for_batches(weigh, count, 16 * width)
    row_starts = xp.arange(count + 1, dtype=np.int32) * width
    directed = device.sparse.csr_matrix(
        (log_absence.ravel(), graph.indices[:, 1:].flatten(), row_starts), shape=(count, count)
    )
    directed.sort_indices()
    union = directed + directed.T.tocsr()
    union.data = -xp.expm1(union.data)
    return union


def membership_strengths(distances: Array, device: Device) -> Array:
    """exp(-(distance - rho) / sigma) for each point's (n, k - 1) distances to other points.

    Rho is the distance to the nearest point that is no duplicate, and sigma makes the row sum to
    log2(k).
    """
    xp = device.xp
    distances = xp.ascontiguousarray(distances.T)  # sums then run along whole rows
    farthest = distances.max(axis=0)
    rho = xp.where(distances > 0, distances, farthest).min(axis=0)
    unit = xp.where(farthest > 0, farthest, np.float32(1))
    exponents = xp.minimum(rho - distances, 0) / unit
    target = math.log2(len(distances) + 1)
    low = xp.maximum(distances.mean(axis=0) / unit, 1 / len(distances)) * SMALLEST_SIGMA
    high = xp.full_like(low, LARGEST_SIGMA)
    for _ in range(BISECTION_STEPS):
        sigma = xp.sqrt(low * high)
        too_wide = xp.exp(exponents / sigma).sum(axis=0) > target
        low, high = xp.where(too_wide, low, sigma), xp.where(too_wide, sigma, high)
    return xp.exp(exponents / xp.sqrt(low * high)).T
