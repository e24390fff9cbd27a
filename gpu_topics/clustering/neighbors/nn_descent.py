"""NN-Descent on CUDA: launches `kernels/nn_descent.cu`."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from gpu_topics.clustering.neighbors.cells import Start, search_cells
from gpu_topics.clustering.neighbors.cuda_search import (
    NO_KEY,
    Points,
    exact_search,
    search_loads,
    unpack,
)
from gpu_topics.clustering.neighbors.recall import (
    RECALL_FLOOR,
    checked_rows,
    recall,
    report_shortfall,
)
from gpu_topics.runtime.device import Array, CudaDevice

LARGEST_K = 128
SPARE_WIDTH = 1.5  # lists longer than k hold the paths by which the nearest k are found
CONVERGED = 0.01  # the share of entries that are still new
MOST_ROUNDS = 30
WIDENING = 4  # how much larger the cells are at each new attempt

# As in nn_descent.cu:
NO_CANDIDATE = np.uint32(2**32 - 1)
POINTS_PER_BLOCK = 8
COUNTERS_SHAPE = (64, 3)


@dataclass
class Work:
    """What a graph cost. Start and recall check are in the totals; `join_` is the descent alone."""

    attempts: int = 0
    iterations: int = 0
    evaluations: int = 0
    vector_bytes: int = 0
    join_evaluations: int = 0
    join_vector_bytes: int = 0
    estimated_recall: float = 0.0


def nn_descent(
    points: Points, k: int, device: CudaDevice, seed: int, least_recall: float = RECALL_FLOOR
) -> tuple[Array, Array, Work]:
    """(indices, distances, work) of each point's k approximate neighbours, itself among them.

    Recall is checked against exact search for a sample. While it falls short, the descent starts
    again from larger cells, which in the end is exact search.
    """
    rng = np.random.default_rng(seed)
    count, dimension = points.vectors.shape
    width = 32 * math.ceil(SPARE_WIDTH * k / 32)
    rows = device.asarray(checked_rows(count, rng))
    true_distances = device.to_host(exact_search(points.take(rows), points, k, device)[1])
    pairs = len(rows) * count
    work = Work(evaluations=pairs, vector_bytes=search_loads(pairs, k) * 2 * dimension)
    cell_count = math.ceil(math.sqrt(count))
    while True:
        start = search_cells(points, width, cell_count, device, rng)
        _descend(points, start, device, rng, work)
        indices, distances = unpack(start.lists, k, device)
        work.estimated_recall = recall(device.to_host(distances[rows]), true_distances)
        if work.estimated_recall >= least_recall or cell_count == 1:
            return indices, distances, work
        report_shortfall(work.estimated_recall)
        del start, indices, distances
        cell_count = math.ceil(cell_count / WIDENING)


def _descend(
    points: Points, start: Start, device: CudaDevice, rng: np.random.Generator, work: Work
) -> None:
    """Improves `start.lists` until hardly any entry is new. The host waits once a round."""
    xp = device.xp
    lists, order = start.lists, start.order
    count, width = lists.shape
    dimension = points.vectors.shape[1]
    sample_size = min(width, 64)
    kernel = partial(device.kernel, "nn_descent.cu", WIDTH=width, SAMPLE=sample_size)
    warp_per_point = -(-count // POINTS_PER_BLOCK), 32 * POINTS_PER_BLOCK

    inboxes = xp.full((count, width), NO_KEY, np.uint64)
    candidates = xp.full((count, 2 * sample_size), NO_CANDIDATE, np.uint32)
    radii = xp.empty(count, np.float32)
    filters = xp.empty((count, sample_size // 2), np.uint32)
    counters = xp.zeros(COUNTERS_SHAPE, np.uint64)
    new_so_far = 0
    for iteration in range(MOST_ROUNDS + 1):
        salt = rng.integers(2**32, dtype=np.uint32)
        kernel("update")(
            *warp_per_point, np.int32(count), salt, lists, inboxes, radii, filters, counters
        )
        new, evaluations, loaded = device.to_host(counters).sum(axis=0).tolist()
        if new - new_so_far < CONVERGED * count * width or iteration == MOST_ROUNDS:
            break
        new_so_far = new
        kernel("sample")(
            *warp_per_point,
            order,
            np.int32(count),
            salt,
            radii,
            filters,
            lists,
            candidates,
            inboxes,
        )
        kernel("join")(
            count,
            4 * sample_size,
            *points,
            np.int32(dimension),
            order,
            salt,
            radii,
            filters,
            candidates,
            inboxes,
            counters,
        )

    work.attempts += 1
    work.iterations += iteration
    work.join_evaluations += evaluations
    work.join_vector_bytes += loaded * 2 * dimension
    work.evaluations += evaluations + int(start.evaluations)
    work.vector_bytes += (loaded + int(start.vectors_loaded)) * 2 * dimension
