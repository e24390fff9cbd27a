"""Neighbour search on a CPU. The result is the same for any number of threads."""

import math

import numpy as np

from gpu_topics.clustering.neighbors.cpu.codes import (
    Points,
    encode_points,
    find_centre,
    make_panels,
)
from gpu_topics.clustering.neighbors.cpu.descent import CpuDescent
from gpu_topics.clustering.neighbors.cpu.lists import make_lists, unpack_lists
from gpu_topics.clustering.neighbors.cpu.scan import make_scratch, scan_panels
from gpu_topics.clustering.neighbors.cpu.tile import COLUMNS
from gpu_topics.runtime.arrays import batches
from gpu_topics.runtime.device import Device
from gpu_topics.runtime.threads import map_threads, thread_count, thread_pool

BLOCK = 256  # queries, whose vectors stay in the cache while the panels pass
BLOCKS_PER_THREAD = 8  # in the search of a set in itself, so that threads finish together


class CpuBackend:
    exact_points = 30_000
    largest_k = math.inf
    first_probes = 16

    def __init__(self, device: Device) -> None:
        self.device = device

    def nearest(
        self, queries: np.ndarray, base: np.ndarray, k: int
    ) -> tuple[np.ndarray, np.ndarray]:
        indices, distances = unpack_lists(self._search(queries, base, k, by_product=True))
        return indices, -distances

    def closest(
        self, queries: np.ndarray, base: np.ndarray, k: int
    ) -> tuple[np.ndarray, np.ndarray]:
        return unpack_lists(self._search(queries, base, k))

    def guess_closest(self, queries: np.ndarray, base: np.ndarray, k: int) -> np.ndarray:
        return unpack_lists(self._search(queries, base, k, is_rough=True))[0]

    def start_descent(self, vectors: np.ndarray, k: int, rng: np.random.Generator) -> CpuDescent:
        return CpuDescent(encode_points(vectors, find_centre(vectors))._replace(is_rough=True), k)

    def _search(
        self,
        queries: np.ndarray,
        base: np.ndarray,
        k: int,
        by_product: bool = False,
        is_rough: bool = False,
    ) -> np.ndarray:
        vectors = self._prepare(base)
        centre = find_centre(vectors)
        points = encode_points(vectors, centre, by_product)._replace(is_rough=is_rough)
        if queries is base:
            return _search_itself(points, k)
        panels, lists = make_panels(points, np.arange(len(base))), make_lists(len(queries), k)

        def scan_block(part: slice) -> None:
            block = encode_points(self._prepare(queries[part]), centre, by_product)
            rows, stop = np.arange(len(block.vectors)), len(panels.members)
            scan_panels(block, rows, points, panels, 0, stop, lists[part], False, make_scratch())

        map_threads(scan_block, batches(len(queries), BLOCK))
        return lists

    def _prepare(self, vectors: np.ndarray) -> np.ndarray:
        return self.device.asarray(vectors, np.float32)


def _search_itself(points: Points, k: int) -> np.ndarray:
    """Each pair of blocks meets once, and both gain. In one round no block is in two pairs."""
    count = len(points.vectors)
    panels, lists = make_panels(points, np.arange(count)), make_lists(count, k)
    size = BLOCK * math.ceil(count / (BLOCK * BLOCKS_PER_THREAD * thread_count()))
    blocks = list(batches(count, size))

    def scan_pair(pair: tuple[slice, slice]) -> None:
        (left, right), scratch = pair, make_scratch()
        span = right.start // COLUMNS, math.ceil(right.stop / COLUMNS)
        for start in range(left.start, left.stop, BLOCK):
            rows = np.arange(start, min(start + BLOCK, left.stop))
            scan_panels(points, rows, points, panels, *span, lists, left != right, scratch)

    with thread_pool() as map_pairs:
        for turn in range(len(blocks)):
            partners = ((own, (turn - own) % len(blocks)) for own in range(len(blocks)))
            map_pairs(scan_pair, [(blocks[a], blocks[b]) for a, b in partners if a <= b])
    return lists
