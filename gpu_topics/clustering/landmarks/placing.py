"""Summarizes each leaf by the centres of its parts, and learns how near is near."""

import numpy as np

from gpu_topics.clustering.landmarks.rule import SINGLE_LENGTH, Landmarks
from gpu_topics.clustering.splitting import split_cells
from gpu_topics.runtime.arrays import (
    best_in_group,
    group_sizes,
    group_vector_sums,
    make_membership,
    normalize_vectors,
    paired_products,
)
from gpu_topics.runtime.device import Array, Device

POINTS_PER_LANDMARK = 8
# Assignment costs documents × landmarks, so their number grows slowly and then stops.
USUAL_LANDMARKS, POINTS_PER_LANDMARK_AT_SCALE, MOST_LANDMARKS = 2048, 100, 16_384
TOPIC_PULL = 2.0  # the topic's centre counts as this many members, which steadies small cells

# A document is an outlier only if both hold: it is nearer to a stranger's similarity than this
# share of the way to a member's, and it lies this many deviations below its topic's members.
FLOOR_SHARE = 0.5
FLOOR_DEVIATIONS = 1.5
LEAST_DEVIATION = 0.01
QUARTILE_DEVIATIONS = 0.6745
LOOSE_SHARE = 0.8  # of the usual similarity of members to their topic's centre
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
    cells, leaf_of_cell = split_cells(vectors, cells, len(topic_of_leaf), cell_size, device)

    sums = device.to_host(group_vector_sums(vectors, cells, len(leaf_of_cell), device))
    topics = np.maximum(topic_of_leaf[leaf_of_cell], 0)
    topic_sums = make_membership(topics, topics.max() + 1) @ sums
    members = device.xp.flatnonzero(cells >= 0)
    sizes = device.to_host(group_sizes(cells[members], len(sums), device))
    is_single = np.linalg.norm(sums, axis=1) > SINGLE_LENGTH * sizes
    corpus_mean = sums.sum(axis=0) / len(members)
    sums = (sums + TOPIC_PULL * normalize_vectors(topic_sums, host)[topics]).astype(np.float32)
    directions = normalize_vectors(sums, host)

    members = _cover(members, cells, len(sums), device)
    cell_of_member = device.to_host(cells[members])
    products = paired_products(vectors, members, device.asarray(sums), cells[members], device)
    similarities = _without_self(device.to_host(products), (sums**2).sum(axis=1)[cell_of_member])
    floors, typical = _set_floors(
        similarities, topics[cell_of_member], topics, directions @ corpus_mean
    )
    leaf_of_cell = leaf_of_cell.astype(np.int32)
    landmarks = Landmarks.without_support(
        directions.astype(np.float16), leaf_of_cell, floors, typical
    )
    landmarks = landmarks._replace(topics=topics.astype(np.int32), is_single=is_single)
    return landmarks.take(np.unique(cell_of_member))


def remove_floors(landmarks: Landmarks) -> Landmarks:
    """These landmarks with floors below any cosine, whatever the rounding."""
    return landmarks._replace(floors=np.full_like(landmarks.floors, -1.01))


def measure_heights(vectors: Array, topics: np.ndarray, device: Device) -> np.ndarray:
    """How near each point is to the centre of the rest of its topic: 0 at the floor, 1 if typical.

    Points of topic -1 get -1.
    """
    names, members = np.arange(topics.max() + 1), np.flatnonzero(topics >= 0)
    sums = group_vector_sums(vectors, device.asarray(topics), len(names), device)
    topics = topics[members]
    products = paired_products(
        vectors, device.asarray(members), sums, device.asarray(topics), device
    )
    sums = device.to_host(sums)
    similarities = _without_self(device.to_host(products), (sums**2).sum(axis=1)[topics])
    strangers = normalize_vectors(sums, Device()) @ sums.sum(axis=0) / len(members)
    sample = slice(None, None, 1 + len(members) // FLOOR_SAMPLE)
    floors, typical = _set_floors(similarities[sample], topics[sample], names, strangers)
    # Junk gathers in small, loose topics, whose own floors would let it pass.
    sizes = np.bincount(topics, minlength=len(names))
    is_loose = (typical < LOOSE_SHARE * np.median(typical)) & (sizes < np.median(sizes))
    usual = np.minimum(np.median(floors), typical - LEAST_DEVIATION)
    floors = np.where(is_loose, np.maximum(floors, usual), floors)
    heights = np.full(len(vectors), -1, np.float32)
    heights[members] = (similarities - floors[topics]) / (typical - floors)[topics]
    return heights


def _set_floors(
    similarities: np.ndarray, topics: np.ndarray, wanted: np.ndarray, strangers: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The floor and the median similarity for each of the `wanted` topics."""
    lower, typical = _quartile_and_median(similarities, topics, wanted)
    deviations = np.maximum((typical - lower) / QUARTILE_DEVIATIONS, LEAST_DEVIATION)
    floors = np.minimum(
        strangers + FLOOR_SHARE * (typical - strangers), typical - FLOOR_DEVIATIONS * deviations
    )
    return floors.astype(np.float32), typical.astype(np.float32)


def _cover(members: Array, cells: Array, cell_count: int, device: Device) -> Array:
    """An even sample of the members, with one at least from every cell."""
    if len(members) <= FLOOR_SAMPLE:
        return members
    ones = best_in_group(cells[members], members, cells[members], cell_count, device)
    return device.xp.concatenate([members[:: len(members) // FLOOR_SAMPLE], ones[ones >= 0]])


def _without_self(products: np.ndarray, squared_lengths: np.ndarray) -> np.ndarray:
    """cos(x, s - x) from x·s and |s|²: how near a member would be, had it come after the fit."""
    return (products - 1) / np.sqrt(np.maximum(squared_lengths - 2 * products + 1, 1e-6))


def _quartile_and_median(values: np.ndarray, topics: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """The lower quartile and the median of the values in each of the `wanted` topics."""
    order = np.lexsort((values, topics))
    ranked, topics = values[order], topics[order]
    starts = np.searchsorted(topics, wanted)
    sizes = np.searchsorted(topics, wanted, side="right") - starts
    return ranked[np.stack([starts + sizes // 4, starts + sizes // 2]).clip(max=len(values) - 1)]
