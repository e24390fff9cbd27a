"""Compares points with panels of others. Bytes draw up a shortlist, and float32 decides.

A distance is computed pair by pair, which keeps ties tied and a query independent of the others.
These loops run without numba's reference counts (`_nrt=False`), on which threads would queue.
"""

from typing import NamedTuple

import numpy as np
from numpy import float32

from gpu_topics.clustering.neighbors.cpu.codes import Panels, Points
from gpu_topics.clustering.neighbors.cpu.tile import COLUMNS, ROWS, lowest_bit, screen_tile
from gpu_topics.runtime.jit import compiled

ABSENT = np.iinfo(np.int32).max  # an empty place in a list


class Lists(NamedTuple):
    """Each query's nearest points so far, by distance and then by index."""

    indices: np.ndarray  # (queries, k) int32
    distances: np.ndarray  # (queries, k) float32


class Scratch(NamedTuple):
    """One thread's arguments of `screen_tile`."""

    rows: np.ndarray
    row_radii: np.ndarray
    column_radii: np.ndarray
    masks: np.ndarray


def make_lists(count: int, k: int) -> Lists:
    return Lists(np.full((count, k), ABSENT, np.int32), np.full((count, k), np.inf, float32))


def make_scratch() -> Scratch:
    rows, masks = np.zeros((2, ROWS), np.int64)
    return Scratch(rows, np.zeros(ROWS, float32), np.full(COLUMNS, -np.inf, float32), masks)


@compiled(_nrt=False)
def scan_panels(
    queries: Points,
    rows: np.ndarray,
    base: Points,
    panels: Panels,
    start: int,
    stop: int,
    lists: Lists,
    mirrors: bool,
    scratch: Scratch,
) -> None:
    """Offers the panels from `start` to `stop` to the queries `rows`, and with `mirrors` back."""
    tile, row_radii, column_radii, masks = scratch
    last = lists.distances.shape[1] - 1
    for panel in range(start, stop):
        members, columns = panels.members[panel], panels.records[panel]
        for first in range(0, len(rows), ROWS):
            size = min(ROWS, len(rows) - first)
            for place in range(ROWS):
                tile[place] = rows[first + min(place, size - 1)]
                row_radii[place] = lists.distances[tile[place], last]
            if mirrors and first % (4 * ROWS) == 0:  # a stale radius is only too wide
                for place in range(COLUMNS):
                    column_radii[place] = lists.distances[members[place], last]
            screen_tile(queries.records, tile, row_radii, columns, column_radii, masks)
            for place in range(size):
                query, mask = tile[place], masks[place]
                while mask:
                    other = np.int64(members[lowest_bit(mask)])
                    mask &= mask - 1
                    distance = measure_pair(queries, query, base, other)
                    offer_point(lists, query, other, distance)
                    if mirrors:
                        offer_point(lists, other, query, distance)


@compiled(_nrt=False, fastmath={"reassoc", "contract"})
def measure_pair(queries: Points, query: int, base: Points, other: int) -> float32:
    left, right, total = queries.vectors[query], base.vectors[other], float32(0)
    if base.by_product:
        for axis in range(len(left)):
            total += left[axis] * right[axis]
        return -total
    for axis in range(len(left)):
        total += (left[axis] - right[axis]) ** 2
    return total * float32(0.5)


@compiled(_nrt=False, forceinline=True)
def offer_point(lists: Lists, query: int, other: int, distance: float32) -> None:
    indices, distances = lists.indices[query], lists.distances[query]
    place = len(indices) - 1
    if distance > distances[place] or (distance == distances[place] and other >= indices[place]):
        return
    is_listed = False
    for index in indices:
        is_listed |= index == other
    if is_listed:
        return
    while place and (distances[place - 1], indices[place - 1]) > (distance, other):
        indices[place], distances[place] = indices[place - 1], distances[place - 1]
        place -= 1
    indices[place], distances[place] = other, distance
