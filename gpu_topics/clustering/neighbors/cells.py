"""NN-Descent's start on CUDA: each point searches the k-means cells nearest to it."""

from typing import NamedTuple

import numpy as np

from gpu_topics.clustering.neighbors.cuda_search import (
    BASE_TILE,
    NO_KEY,
    Points,
    euclidean_points,
    exact_search,
    queries_per_block,
    search_loads,
    search_ranges,
)
from gpu_topics.runtime.arrays import group_sizes, group_starts, group_vector_sums
from gpu_topics.runtime.device import Array, CudaDevice

PROBES = 8  # cells that a point searches
TRAINING_ROUNDS = 2
TRAINING_POINTS_PER_CELL = 32
LONGEST_RANGE = 6  # in mean cell sizes; copies of one vector all share a cell, however many


class Start(NamedTuple):
    lists: Array  # (n, width) keys
    order: Array  # (n,) int32: the points, cell by cell
    evaluations: Array  # 0-d
    vectors_loaded: Array  # 0-d


def search_cells(
    points: Points, width: int, cell_count: int, device: CudaDevice, rng: np.random.Generator
) -> Start:
    """Lists of `width` near points, which are full unless there are fewer points than that."""
    xp = device.xp
    count = len(points.vectors)
    training_count = min(count, TRAINING_POINTS_PER_CELL * cell_count)
    training = points.take(device.asarray(rng.choice(count, training_count, replace=False)))
    centres = _k_means(training, cell_count, device)
    probes = min(PROBES, cell_count)
    near_cells = exact_search(points, centres, probes, device)[0]
    order, cells = _by_cell(near_cells[:, 0], device)
    cell_starts = group_starts(cells, cell_count, device)

    block = queries_per_block(width)
    block_starts = xp.arange(0, count, block)
    block_sizes = xp.minimum(count - block_starts, block)
    longest = max(width, LONGEST_RANGE * count // cell_count)
    lists = xp.full((1, count, width), NO_KEY, np.uint64)
    evaluations = (count + TRAINING_ROUNDS * training_count) * cell_count
    vectors_loaded = search_loads(evaluations, probes)
    for probe in range(probes):
        # A point is a query once per launch, so that its list has one writer.
        query_order, cells = _by_cell(near_cells[:, probe], device)
        begins = cell_starts[cells[block_starts]]
        spans = cell_starts[cells[block_starts + block_sizes - 1] + 1] - begins
        lengths = -(-xp.clip(spans, width, longest) // BASE_TILE) * BASE_TILE
        lengths = xp.minimum(lengths, count)
        # Of a range that is too long, each block takes another part.
        begins = begins + block_starts % (xp.maximum(spans - lengths, 0) + 1)
        begins = xp.minimum(begins, count - lengths)
        ranges = begins.astype(np.int32), (begins + lengths).astype(np.int32)
        search_ranges(points, query_order, points, order, ranges, lists, device)
        pairs = (lengths * block_sizes).sum()
        evaluations = evaluations + pairs
        vectors_loaded = vectors_loaded + search_loads(pairs, width)
    return Start(lists[0], order, evaluations, vectors_loaded)


def _k_means(training: Points, cell_count: int, device: CudaDevice) -> Points:
    """Centres from a few of Lloyd's rounds over points in random order."""
    xp = device.xp
    centres = Points(training.vectors[:cell_count], training.biases[:cell_count])
    for _ in range(TRAINING_ROUNDS):
        cells = exact_search(training, centres, 1, device)[0][:, 0]
        sizes = group_sizes(cells, cell_count, device)[:, None]
        means = group_vector_sums(training.vectors, cells, cell_count, device) / xp.maximum(
            sizes, 1
        )
        centres = euclidean_points(xp.where(sizes > 0, means, centres.vectors), device)
    return centres


def _by_cell(cells: Array, device: CudaDevice) -> tuple[Array, Array]:
    """The rows in order of cell, and their cells."""
    order = device.xp.argsort(cells, kind="stable").astype(np.int32)
    return order, cells[order]
