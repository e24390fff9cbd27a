"""The approximate search on CUDA: launches `kernels/nn_descent.cu`, after a search of cells."""

import math
from functools import partial

import numpy as np

from gpu_topics.clustering.neighbors.backend import LONGEST_RANGE
from gpu_topics.clustering.neighbors.cuda.exact import (
    BASE_TILE,
    NO_KEY,
    Points,
    queries_per_block,
    search_ranges,
    unpack,
)
from gpu_topics.runtime.arrays import group_starts
from gpu_topics.runtime.device import Array, CudaDevice

SPARE_WIDTH = 1.5  # lists longer than k hold the paths by which the nearest k are found
CONVERGED = 0.01  # the share of entries that are still new
MOST_ROUNDS = 30

# As in nn_descent.cu:
NO_CANDIDATE = np.uint32(2**32 - 1)
POINTS_PER_BLOCK = 8
TALLIES = 64


class CudaDescent:
    def __init__(
        self, points: Points, k: int, device: CudaDevice, rng: np.random.Generator
    ) -> None:
        self.points, self.k, self.device, self.rng = points, k, device, rng
        count, width = len(points.vectors), 32 * math.ceil(SPARE_WIDTH * k / 32)
        self.lists = device.xp.full((count, width), NO_KEY, np.uint64)
        self.order = device.xp.arange(count, dtype=np.int32)  # the points, cell by cell

    def search_cells(self, near_cells: Array, first: int, cell_count: int) -> None:
        """Leaves the lists full, unless there are fewer points than a list holds."""
        device, xp, points = self.device, self.device.xp, self.points
        count, width = self.lists.shape
        self.order, cells = self._sort_by_cell(near_cells[:, 0])
        cell_starts = group_starts(cells, cell_count, device)
        block = queries_per_block(width)
        block_starts = xp.arange(0, count, block)
        block_lasts = xp.minimum(block_starts + block, count) - 1
        longest = max(width, LONGEST_RANGE * count // cell_count)
        for probe in range(first, near_cells.shape[1]):
            # A point is a query once per launch, so that its list has one writer.
            query_order, cells = self._sort_by_cell(near_cells[:, probe])
            begins = cell_starts[cells[block_starts]]
            spans = cell_starts[cells[block_lasts] + 1] - begins
            lengths = -(-xp.clip(spans, width, longest) // BASE_TILE) * BASE_TILE
            lengths = xp.minimum(lengths, count)
            # Of a range that is too long, each block takes another part.
            begins = begins + block_starts % (xp.maximum(spans - lengths, 0) + 1)
            begins = xp.minimum(begins, count - lengths)
            ranges = begins.astype(np.int32), (begins + lengths).astype(np.int32)
            lists = self.lists[None]
            search_ranges(points, query_order, points, self.order, ranges, lists, device, first > 0)

    def descend(self) -> None:
        """The host waits once a round."""
        device, xp, lists, order = self.device, self.device.xp, self.lists, self.order
        count, width = lists.shape
        size, dimension = np.int32(count), np.int32(self.points.vectors.shape[1])
        sample_size = min(width, 64)
        kernel = partial(device.kernel, "nn_descent.cu", WIDTH=width, SAMPLE=sample_size)
        warp_per_point = -(-count // POINTS_PER_BLOCK), 32 * POINTS_PER_BLOCK

        inboxes = xp.full((count, width), NO_KEY, np.uint64)
        candidates = xp.full((count, 2 * sample_size), NO_CANDIDATE, np.uint32)
        # Each list's radius and Bloom filter.
        known = xp.empty(count, np.float32), xp.empty((count, sample_size // 2), np.uint32)
        tallies = xp.zeros(TALLIES, np.uint64)
        new_so_far = 0
        for iteration in range(MOST_ROUNDS + 1):
            salt = self.rng.integers(2**32, dtype=np.uint32)
            kernel("update")(*warp_per_point, size, salt, lists, inboxes, *known, tallies)
            new = int(device.to_host(tallies).sum())
            if new - new_so_far < CONVERGED * count * width or iteration == MOST_ROUNDS:
                break
            new_so_far = new
            kernel("sample")(*warp_per_point, order, size, salt, *known, lists, candidates, inboxes)
            inputs = (*self.points, dimension, order, salt, *known)
            kernel("join")(count, 4 * sample_size, *inputs, candidates, inboxes)

    def neighbors(self) -> tuple[Array, Array]:
        return unpack(self.lists, self.k, self.device)

    def _sort_by_cell(self, cells: Array) -> tuple[Array, Array]:
        """The rows in order of cell, and their cells."""
        order = self.device.xp.argsort(cells, kind="stable").astype(np.int32)
        return order, cells[order]
