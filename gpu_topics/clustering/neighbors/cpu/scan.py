"""Compares points with panels of others. Bytes draw up a shortlist, and float32 decides.

A distance is computed pair by pair, which keeps ties tied and a query independent of the others.
These loops run without numba's reference counts (`_nrt=False`), on which threads would queue.
"""

from typing import NamedTuple

import numpy as np
from numpy import float32

from gpu_topics.clustering.neighbors.cpu.codes import Panels, Points
from gpu_topics.clustering.neighbors.cpu.lists import offer_point, read_radius
from gpu_topics.clustering.neighbors.cpu.tile import COLUMNS, ROWS, lowest_bit, screen_tile
from gpu_topics.runtime.jit import compiled

TRUSTED_SLACKS = 4  # a distance of this many times its bound's slack is well estimated by bytes


class Scratch(NamedTuple):
    """One thread's arguments of `screen_tile`."""

    rows: np.ndarray
    row_radii: np.ndarray
    column_radii: np.ndarray
    bounds: np.ndarray
    masks: np.ndarray


def make_scratch() -> Scratch:
    rows, masks = np.zeros((2, ROWS), np.int64)
    radii = np.zeros(ROWS, float32), np.full(COLUMNS, -np.inf, float32)
    return Scratch(rows, *radii, np.zeros((ROWS, COLUMNS), float32), masks)


@compiled(_nrt=False)
def scan_panels(
    queries: Points,
    rows: np.ndarray,
    base: Points,
    panels: Panels,
    start: int,
    stop: int,
    lists: np.ndarray,
    mirrors: bool,
    scratch: Scratch,
) -> None:
    """Offers the panels from `start` to `stop` to the queries `rows`, and with `mirrors` back."""
    tile, row_radii, column_radii, bounds, masks = scratch
    for panel in range(start, stop):
        members, columns = panels.members[panel], panels.records[panel]
        for first in range(0, len(rows), ROWS):
            size = min(ROWS, len(rows) - first)
            for place in range(ROWS):
                tile[place] = rows[first + min(place, size - 1)]
                row_radii[place] = read_radius(lists, tile[place])
            if mirrors and first % (4 * ROWS) == 0:  # a stale radius is only too wide
                for place in range(COLUMNS):
                    column_radii[place] = read_radius(lists, members[place])
            screen_tile(queries.records, tile, row_radii, columns, column_radii, bounds, masks)
            for place in range(size):
                query, mask = tile[place], masks[place]
                while mask:
                    column = lowest_bit(mask)
                    mask &= mask - 1
                    other = np.int64(members[column])
                    distance = settle_pair(queries, query, base, other, bounds[place, column])
                    offer_point(lists, query, other, distance)
                    if mirrors:
                        offer_point(lists, other, query, distance)


@compiled(_nrt=False, forceinline=True)
def settle_pair(queries: Points, query: int, base: Points, other: int, bound: float32) -> float32:
    """The distance of a pair that has this lower bound, or a good estimate if that will do."""
    if base.is_rough:
        slack = queries.slacks[query] + base.slacks[other]
        if bound > TRUSTED_SLACKS * slack:
            return bound + slack
    return measure_pair(queries.vectors, query, base.vectors, other, base.by_product)


@compiled(_nrt=False, fastmath={"reassoc", "contract"})
def measure_pair(
    queries: np.ndarray, query: int, base: np.ndarray, other: int, by_product: bool
) -> float32:
    left, right, total = queries[query], base[other], float32(0)
    if by_product:
        for axis in range(len(left)):
            total += left[axis] * right[axis]
        return float32(0) - total
    for axis in range(len(left)):
        total += (left[axis] - right[axis]) ** 2
    return total * float32(0.5)
