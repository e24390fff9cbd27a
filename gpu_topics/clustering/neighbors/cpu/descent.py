"""The approximate search on a CPU. A task takes a run of points, and writes only their lists."""

import numpy as np

from gpu_topics.clustering.neighbors.backend import LONGEST_RANGE
from gpu_topics.clustering.neighbors.cpu.codes import Panels, Points, make_panels
from gpu_topics.clustering.neighbors.cpu.lists import (
    INDEX_BITS,
    make_key,
    make_lists,
    offer_point,
    read_radius,
    unpack_lists,
)
from gpu_topics.clustering.neighbors.cpu.scan import (
    Scratch,
    make_scratch,
    measure_pair,
    scan_panels,
    settle_pair,
)
from gpu_topics.clustering.neighbors.cpu.tile import BIAS, CODE, COLUMNS, SCALE
from gpu_topics.runtime.arrays import batches
from gpu_topics.runtime.jit import compiled
from gpu_topics.runtime.lanes import prefetch
from gpu_topics.runtime.threads import map_threads

NARROWEST = 16  # lists longer than k hold paths to the nearest k, and absorb the estimates' errors
CONVERGED = 0.15  # the share of entries that a round changes; further cells then gain more
MOST_ROUNDS = 12
POINTS_PER_TASK = 2048
RECENT = 4096  # slots for the candidates that a point has tried; a power of two
LINE = 16  # 32-bit words in a cache line
AHEAD = 4  # points that are fetched from memory while one is compared


class CpuDescent:
    def __init__(self, points: Points, k: int) -> None:
        count = len(points.vectors)
        self.points, self.k = points, k
        self.lists = make_lists(count, min(count, max(NARROWEST, k + 1)))

    def search_cells(self, near_cells: np.ndarray, first: int, cell_count: int) -> None:
        count, width = self.lists.shape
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
        count, width = self.lists.shape
        links = np.full((count, 2 * width), -1, np.int32)

        def follow(part: slice) -> int:
            marks = np.full(self.cell_count + 1, -1), np.full(RECENT, -1)
            found = np.empty(2 * width * width, np.int64)
            inputs = self.order[part], links, self.near_cells, self.homes
            return _follow_links(*inputs, *marks, found, self.points, self.lists)

        for _ in range(MOST_ROUNDS):
            _link_points(self.lists.astype(np.int32), links)
            changed = sum(map_threads(follow, batches(count, POINTS_PER_TASK)))
            if changed < CONVERGED * count * width:
                break

    def neighbors(self) -> tuple[np.ndarray, np.ndarray]:
        """True distances take the place of the estimates."""

        def measure(part: slice) -> None:
            rows = self.order[part]
            _measure_lists(rows, self.points.vectors, self.lists)
            self.lists[rows] = np.sort(self.lists[rows])

        map_threads(measure, batches(len(self.order), POINTS_PER_TASK))
        return unpack_lists(self.lists[:, : self.k])


@compiled(_nrt=False)
def _visit_cells(
    visitors: np.ndarray,
    cells: np.ndarray,
    spans: np.ndarray,
    longest: int,
    points: Points,
    panels: Panels,
    lists: np.ndarray,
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
def _link_points(indices: np.ndarray, links: np.ndarray) -> None:
    """Renews each point's links.

    A row has its neighbours, then the nearest points that list it, and -1 where there are too few.
    A link is twice the index, plus 1 if the last round did not have it.
    """
    count, width = indices.shape
    earlier = links[:, :width].copy()
    for point in range(count):
        for rank in range(width):
            is_new = True
            for link in earlier[point]:
                is_new &= link >> 1 != indices[point, rank]
            links[point, rank], links[point, width + rank] = 2 * indices[point, rank] + is_new, -1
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


@compiled(_nrt=False)
def _follow_links(
    run: np.ndarray,
    links: np.ndarray,
    near_cells: np.ndarray,
    homes: np.ndarray,
    searched_by: np.ndarray,
    recent: np.ndarray,
    found: np.ndarray,
    points: Points,
    lists: np.ndarray,
) -> int:
    """Tries the neighbours of a point's links, by a path that is new, outside its searched cells.

    Returns:
        The number of entries that changed.
    """
    width, changed = lists.shape[1], 0
    for point in run:
        for cell in near_cells[point]:
            searched_by[cell] = point
        for link in links[point]:
            for word in range(0, width, LINE):
                prefetch(links, max(link >> 1, 0), word)
        count = 0
        for link in links[point]:
            if link < 0:
                break
            for onward in links[np.uint64(link >> 1), :width]:  # no branch: it could not be guessed
                other = np.uint64(onward >> 1)
                found[count] = other
                is_unseen = searched_by[np.uint64(homes[other])] != point
                count += (link | onward) & is_unseen
        distinct = 0
        for other in found[:count]:
            slot, pair = np.uint64(other & RECENT - 1), point << 32 | other
            found[distinct] = other
            distinct += recent[slot] != pair
            recent[slot] = pair
        changed += _offer_candidates(point, found[:distinct], points, lists)
    return changed


@compiled(_nrt=False)
def _offer_candidates(point: int, others: np.ndarray, points: Points, lists: np.ndarray) -> int:
    records, changed = points.records, 0
    codes, floats = records.view(np.int8), records.view(np.float32)
    for place in range(-AHEAD, len(others)):
        if place + AHEAD < len(others):
            for word in range(0, records.shape[1], LINE):
                prefetch(records, others[place + AHEAD], word)
        if place < 0:
            continue
        other, product = others[place], np.int32(0)
        left, right = codes[point, 4 * CODE :], codes[other, 4 * CODE :]
        for axis in range(len(left)):
            product = np.int32(product + np.int32(left[axis]) * np.int32(right[axis]))
        scaled = np.float32(product) * floats[point, SCALE] * floats[other, SCALE]
        bound = floats[point, BIAS] + floats[other, BIAS] - scaled
        if bound <= read_radius(lists, point):
            distance = settle_pair(points, point, points, other, bound)
            changed += offer_point(lists, point, other, distance)
    return changed


@compiled(_nrt=False)
def _measure_lists(run: np.ndarray, vectors: np.ndarray, lists: np.ndarray) -> None:
    for point in run:
        keys = lists[point]
        for place in range(len(keys)):
            other = keys[place] & INDEX_BITS
            if place + 1 < len(keys):
                for word in range(0, vectors.shape[1], LINE):
                    prefetch(vectors, keys[place + 1] & INDEX_BITS, word)
            keys[place] = make_key(measure_pair(vectors, point, vectors, other, False), other)
