"""The approximate search on a CPU. A task takes a run of points, and writes only their lists."""

import math

import numpy as np

from gpu_topics.clustering.neighbors.backend import LONGEST_RANGE
from gpu_topics.clustering.neighbors.cpu.codes import Panels, Points, make_panels
from gpu_topics.clustering.neighbors.cpu.scan import (
    Lists,
    Scratch,
    make_lists,
    make_scratch,
    measure_pair,
    offer_point,
    scan_panels,
)
from gpu_topics.clustering.neighbors.cpu.tile import COLUMNS
from gpu_topics.runtime.arrays import batches
from gpu_topics.runtime.jit import compiled
from gpu_topics.runtime.threads import map_threads

SPARE_WIDTH, NARROWEST = 1.0, 15  # lists longer than k hold the paths to the nearest k
CONVERGED = 0.03  # the share of entries that a round changes
MOST_ROUNDS = 12
POINTS_PER_TASK = 2048
RECENT = 4096  # slots for the candidates that a point has tried; a power of two


class CpuDescent:
    def __init__(self, points: Points, k: int) -> None:
        count = len(points.vectors)
        self.points, self.k = points, k
        self.lists = make_lists(count, min(count, max(NARROWEST, math.ceil(SPARE_WIDTH * k))))

    def search_cells(self, near_cells: np.ndarray, first: int, cell_count: int) -> None:
        count, width = self.lists.indices.shape
        homes = near_cells[:, 0]
        order = np.argsort(homes, kind="stable")
        panels = make_panels(self.points, order)
        starts = np.searchsorted(homes[order], np.arange(cell_count + 1))
        # Whole panels, and enough of them to fill a list.
        begins = np.minimum(starts[:-1], count - width)
        spans = np.stack([begins // COLUMNS, -(-np.maximum(starts[1:], begins + width) // COLUMNS)])
        longest = max(width, LONGEST_RANGE * count // cell_count) // COLUMNS + 2

        def search(part: slice) -> None:
            cells = near_cells[order[part], first:]
            # A point's own cell comes first, since it gives the tightest radius.
            keys = (cells + cell_count * (cells != homes[order[part], None])).ravel()
            by_key = np.argsort(keys, kind="stable")
            visitors, cells = order[part][by_key // cells.shape[1]], keys[by_key] % cell_count
            arguments = (spans, longest, self.points, panels, self.lists, make_scratch())
            _visit_cells(visitors, cells, *arguments)

        map_threads(search, batches(count, POINTS_PER_TASK))
        self.order, self.near_cells, self.cell_count = order, near_cells, cell_count
        # A cell that was too long to search whole counts as one that nobody has searched.
        self.homes = np.where((spans[1] - spans[0])[homes] > longest, cell_count, homes)

    def descend(self) -> None:
        indices = self.lists.indices
        links = np.full((len(indices), 2 * indices.shape[1]), -1, np.int32)
        for _ in range(MOST_ROUNDS):
            if _link_points(indices, links) < CONVERGED * indices.size:
                break

            def follow(part: slice) -> None:
                marks = np.full(self.cell_count + 1, -1), np.full(RECENT, -1)
                cells = self.near_cells, self.homes
                _follow_links(self.order[part], links, *cells, *marks, self.points, self.lists)

            map_threads(follow, batches(len(indices), POINTS_PER_TASK))

    def neighbors(self) -> tuple[np.ndarray, np.ndarray]:
        return self.lists.indices[:, : self.k].copy(), self.lists.distances[:, : self.k].copy()


@compiled(_nrt=False)
def _visit_cells(
    visitors: np.ndarray,
    cells: np.ndarray,
    spans: np.ndarray,
    longest: int,
    points: Points,
    panels: Panels,
    lists: Lists,
    scratch: Scratch,
) -> None:
    first = 0
    for end in range(1, len(cells) + 1):
        if end == len(cells) or cells[end] != cells[first]:
            start, stop = spans[0, cells[first]], spans[1, cells[first]]
            if stop - start > longest:  # each task takes another part
                start += visitors[first] % (stop - start - longest + 1)
                stop = start + longest
            rows = visitors[first:end]
            scan_panels(points, rows, points, panels, start, stop, lists, np.bool_(False), scratch)
            first = end


@compiled
def _link_points(indices: np.ndarray, links: np.ndarray) -> int:
    """Renews each point's links, and counts the new neighbours.

    A row has its neighbours, then the nearest points that list it, and -1 where there are too few.
    A link is twice the index, plus 1 if the last round did not have it.
    """
    count, width = indices.shape
    earlier = links[:, :width].copy()
    new = 0
    for point in range(count):
        for rank in range(width):
            is_new = True
            for link in earlier[point]:
                is_new &= link >> 1 != indices[point, rank]
            links[point, rank], links[point, width + rank] = 2 * indices[point, rank] + is_new, -1
            new += is_new
    ends = np.full(count, width)
    for rank in range(width):
        for point in range(count):
            other = indices[point, rank]
            if ends[other] < 2 * width:
                is_mutual = False
                for index in indices[other]:
                    is_mutual |= index == point
                if not is_mutual:
                    links[other, ends[other]] = 2 * point + (links[point, rank] & 1)
                    ends[other] += 1
    return new


@compiled(_nrt=False)
def _follow_links(
    run: np.ndarray,
    links: np.ndarray,
    near_cells: np.ndarray,
    homes: np.ndarray,
    searched_by: np.ndarray,
    recent: np.ndarray,
    points: Points,
    lists: Lists,
) -> None:
    """Tries the points two links away, by a path with a new link, outside the searched cells."""
    for point in run:
        for cell in near_cells[point]:
            searched_by[cell] = point
        for link in links[point]:
            if link < 0:
                break
            for onward in links[link >> 1]:
                if onward < 0:
                    break
                other = np.int64(onward >> 1)
                if not (link | onward) & 1 or searched_by[homes[other]] == point:
                    continue
                if recent[other % RECENT] != point << 32 | other:
                    recent[other % RECENT] = point << 32 | other
                    offer_point(lists, point, other, measure_pair(points, point, points, other))
