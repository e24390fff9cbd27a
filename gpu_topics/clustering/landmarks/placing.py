"""Summarizes each leaf by the centres of its parts, and learns how near is near."""

import numpy as np

from gpu_topics.clustering.landmarks.rule import Landmarks
from gpu_topics.runtime.arrays import (
    best_in_group,
    group_sizes,
    group_totals,
    group_vector_sums,
    membership,
    normalized,
    paired_products,
)
from gpu_topics.runtime.device import Array, Device

POINTS_PER_LANDMARK = 8
# Assignment costs documents × landmarks, so their number grows slowly and then stops.
USUAL_LANDMARKS, POINTS_PER_LANDMARK_AT_SCALE, MOST_LANDMARKS = 2048, 100, 16_384
SPLIT_STEPS = 2
TOPIC_PULL = 2.0  # the topic's centre counts as this many members, which steadies small cells

# A document is an outlier only if both hold: it is nearer to a stranger's similarity than this
# share of the way to a member's, and it lies this many deviations below its topic's members.
FLOOR_SHARE = 0.5
FLOOR_DEVIATIONS = 1.5
LEAST_DEVIATION = 0.01
QUARTILE_DEVIATIONS = 0.6745
FLOOR_SAMPLE = 200_000


def place_landmarks(
    vectors: Array, leaf_of_point: Array, topic_of_leaf: np.ndarray, device: Device
) -> Landmarks:
    """Landmarks for every leaf that has points. Points of leaf 0 are left out.

    Args:
        topic_of_leaf: The topic of each leaf, numbered from 0. Its members share a floor.
    """
    count, host = len(vectors), Device()
    most = np.clip(count // POINTS_PER_LANDMARK_AT_SCALE, USUAL_LANDMARKS, MOST_LANDMARKS)
    cell_size = max(POINTS_PER_LANDMARK, count / most)
    cells = device.xp.where(leaf_of_point > 0, leaf_of_point, -1).astype(np.int32)
    cells, leaf_of_cell = _bisect(vectors, cells, len(topic_of_leaf), cell_size, device)

    sums = device.to_host(group_vector_sums(vectors, cells, len(leaf_of_cell), device))
    groups = np.maximum(topic_of_leaf[leaf_of_cell], 0)
    group_sums = membership(groups, groups.max() + 1) @ sums
    members = device.xp.flatnonzero(cells >= 0)
    corpus_mean = sums.sum(axis=0) / len(members)
    sums = (sums + TOPIC_PULL * normalized(group_sums, host)[groups]).astype(np.float32)
    directions = normalized(sums, host)

    members = _cover(members, cells, len(sums), device)
    cell_of_member = device.to_host(cells[members])
    products = paired_products(vectors, members, device.asarray(sums), cells[members], device)
    similarities = _without_self(device.to_host(products), (sums**2).sum(axis=1)[cell_of_member])
    lower, typical = _quartile_and_median(similarities, groups[cell_of_member], groups)
    stranger = directions @ corpus_mean
    deviation = np.maximum((typical - lower) / QUARTILE_DEVIATIONS, LEAST_DEVIATION)
    floors = np.minimum(
        stranger + FLOOR_SHARE * (typical - stranger), typical - FLOOR_DEVIATIONS * deviation
    )
    landmarks = Landmarks(
        directions.astype(np.float16),
        leaf_of_cell.astype(np.int32),
        floors.astype(np.float32),
        typical.astype(np.float32),
    )
    return landmarks.take(np.unique(cell_of_member))


def _bisect(
    vectors: Array, cells: Array, cell_count: int, cell_size: float, device: Device
) -> tuple[Array, np.ndarray]:
    """Splits cells by 2-means to about `cell_size` points; gives their origins too."""
    xp = device.xp
    origins = np.arange(cell_count)
    points = xp.flatnonzero(cells >= 0)
    for _ in range(len(cells).bit_length()):  # equal vectors never part
        sizes = group_sizes(cells[points], len(origins), device)
        is_large = sizes > 1.5 * cell_size
        points = points[is_large[cells[points]]]
        if not len(points):
            break
        slots = (xp.cumsum(is_large) - 1)[cells[points]]
        moves = _split(vectors, points, slots, sizes[is_large], device)
        cells[points] = xp.where(moves, len(origins) + slots, cells[points])
        origins = np.concatenate([origins, origins[device.to_host(is_large)]])
    return cells, origins


def _split(vectors: Array, points: Array, cells: Array, sizes: Array, device: Device) -> Array:
    """Which points lie on the far side of their cell, starting from its farthest point."""
    count = len(sizes)
    means = group_vector_sums(vectors, cells, count, device, points)
    means /= sizes[:, None].astype(np.float32)
    closeness = paired_products(vectors, points, means, cells, device)
    axes = vectors[best_in_group(-closeness, points, cells, count, device)] - means
    for step in range(SPLIT_STEPS + 1):
        middles = (axes * means).sum(axis=1)
        is_far = paired_products(vectors, points, axes, cells, device) > middles[cells]
        if step < SPLIT_STEPS:
            far_sizes = group_totals(is_far, cells, count, device).astype(np.float32)
            far_cells = device.xp.where(is_far, cells, -1)  # a mask would wait for the device
            far_sums = group_vector_sums(vectors, far_cells, count, device, points)
            axes = far_sums - far_sizes[:, None] * means
    return is_far


def _cover(members: Array, cells: Array, cell_count: int, device: Device) -> Array:
    """An even sample of the members, with one at least from every cell."""
    if len(members) <= FLOOR_SAMPLE:
        return members
    ones = best_in_group(cells[members], members, cells[members], cell_count, device)
    return device.xp.concatenate([members[:: len(members) // FLOOR_SAMPLE], ones[ones >= 0]])


def _without_self(products: np.ndarray, squared_lengths: np.ndarray) -> np.ndarray:
    """cos(x, s - x) from x·s and |s|²: how near a member would be, had it come after the fit."""
    return (products - 1) / np.sqrt(np.maximum(squared_lengths - 2 * products + 1, 1e-6))


def _quartile_and_median(values: np.ndarray, groups: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """The lower quartile and the median of the values in each of the `wanted` groups."""
    order = np.lexsort((values, groups))
    ranked, groups = values[order], groups[order]
    starts = np.searchsorted(groups, wanted)
    sizes = np.searchsorted(groups, wanted, side="right") - starts
    return ranked[np.stack([starts + sizes // 4, starts + sizes // 2]).clip(max=len(values) - 1)]
