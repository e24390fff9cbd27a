"""From a partition of the graph to landmarks that decide, so that `transform` agrees with a fit."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_matrix

from gpu_topics.clustering.landmarks.placing import (
    measure_heights,
    place_landmarks,
    remove_floors,
)
from gpu_topics.clustering.landmarks.rule import (
    Assignment,
    Landmarks,
    choose_leaves,
    find_voters,
    judge,
)
from gpu_topics.clustering.levels import Partition, label_ties
from gpu_topics.runtime.arrays import best_in_group, make_membership
from gpu_topics.runtime.device import Array, Device, IntegerCsr

FEW_STRAYS, POINTS_FOR_ALL = 0.03, 12_000  # the share of strays grows with the points, from few
NEAR_HEIGHT = 0.5  # that a text needs to join a topic which its copies would outnumber


class Limits(NamedTuple):
    """What may be a leaf or a topic. Sizes count distinct texts."""

    leaf_size: int
    topic_size: int
    copies: int  # with so many, a text can be a topic by itself
    keeps_count: bool  # no topic may be added
    has_outliers: bool


class Settled(NamedTuple):
    """On the host. Leaf 0 holds the outliers and has topic and group -1."""

    assignment: Assignment
    topic_of_leaf: np.ndarray
    group_of_leaf: np.ndarray
    landmarks: Landmarks
    ties: csr_matrix


def settle_leaves(
    vectors: Array,
    graph: IntegerCsr,
    partition: Partition,
    copies: np.ndarray,
    limits: Limits,
    device: Device,
) -> Settled:
    """Places landmarks, assigns the points by them, and drops the leaves that then fall short."""
    leaves = device.to_host(partition.leaf_of_point) + 1
    topics, groups = (np.append(-1, column) for column in partition[1:])
    # A stray would draw a landmark to itself, and so be nearer than any new document like it.
    is_stray, loners = _find_strays(vectors, topics[leaves], copies, limits.copies, device)
    landmarks = place_landmarks(vectors, device.asarray(leaves * ~is_stray), topics, device)
    is_spared = np.zeros(len(topics), bool)
    if len(loners) and not limits.keeps_count:
        added = np.arange(len(loners), dtype=np.int32)
        texts = device.to_host(vectors[device.asarray(loners)])
        landmarks = landmarks.join(_mark_texts(texts, len(topics) + added, landmarks))
        topics = np.append(topics, topics.max() + 1 + added)
        groups = np.append(groups, np.full_like(added, groups.max() + 1))
        is_spared = np.append(is_spared, added >= 0)
    if not limits.has_outliers:
        landmarks = remove_floors(landmarks)

    rows, similarities = find_voters(vectors, landmarks, device)
    leaves = choose_leaves(rows[:, 0], similarities[:, 0], landmarks)
    is_kept = _mark_large(np.bincount(leaves, minlength=len(topics)), topics, is_spared, limits)
    stays = is_kept[landmarks.leaves]
    landmarks = landmarks.take(stays)
    landmarks = landmarks._replace(leaves=(np.cumsum(is_kept, dtype="i4") - 1)[landmarks.leaves])
    # Only the points that lost a voter can have other ones now.
    orphans = np.flatnonzero(~stays[rows].all(axis=1))
    voters = slice(len(landmarks.leaves))
    rows, similarities = (
        (np.cumsum(stays, dtype="i4") - 1)[rows[:, voters]],
        similarities[:, voters],
    )
    if len(orphans):
        moved = vectors[device.asarray(orphans)]
        rows[orphans], similarities[orphans] = find_voters(moved, landmarks, device)

    is_member = choose_leaves(rows[:, 0], similarities[:, 0], landmarks) > 0
    cells = device.asarray(np.where(is_member, rows[:, 0] + 1, 0), np.int32)
    ties = label_ties(graph, cells, len(landmarks.leaves) + 1, device)
    support = _measure_support(ties[1:, 1:], landmarks.topics)
    support[is_spared[is_kept][landmarks.leaves]] = 1
    landmarks = landmarks._replace(support=support)
    adder = make_membership(np.append(0, landmarks.leaves), int(is_kept.sum()))
    assignment, ties = judge(rows, similarities, landmarks), csr_matrix(adder @ ties @ adder.T)
    return Settled(assignment, topics[is_kept], groups[is_kept], landmarks, ties)


def _find_strays(
    vectors: Array, topics: np.ndarray, copies: np.ndarray, least_copies: int, device: Device
) -> tuple[np.ndarray, np.ndarray]:
    """Marks the points that are far from their topics, and lists those with many copies."""
    heights = measure_heights(vectors, topics, device)
    is_repeated = copies >= least_copies * np.median(copies)
    outnumbers = is_repeated & (copies > np.bincount(topics + 1, ~is_repeated)[topics + 1])
    # In a small corpus many real texts are the only one of their kind, so only the worst go.
    most = int(len(heights) * np.clip(len(heights) / POINTS_FOR_ALL, FEW_STRAYS, 0.5))
    lowest = min(np.partition(heights, most)[most], 0)
    is_stray = heights < np.where(outnumbers, NEAR_HEIGHT, np.where(is_repeated, 0, lowest))
    if topics.max() == 0:  # with no structure, no point is typical and none a stray
        is_stray &= is_repeated
    return is_stray, np.flatnonzero(is_stray & is_repeated)


def _mark_texts(vectors: np.ndarray, leaves: np.ndarray, others: Landmarks) -> Landmarks:
    """A landmark and a topic for each text. Only texts much like it are near."""
    ones = np.ones(len(leaves), np.float32)
    floors = ones * min((1 + np.median(others.typical)) / 2, 0.99)
    marks = Landmarks.without_support(vectors.astype(np.float16), leaves, floors, ones)
    return marks._replace(is_single=ones > 0)


def _mark_large(
    sizes: np.ndarray, topics: np.ndarray, is_spared: np.ndarray, limits: Limits
) -> np.ndarray:
    """Marks leaf 0, the largest other leaf, and those that are large enough in a topic that is."""
    sizes, topics, places = sizes[1:], topics[1:], np.arange(len(sizes) - 1)
    is_head = best_in_group(sizes, places, topics, topics.max() + 1, Device())[topics] == places
    is_large = sizes >= limits.leaf_size
    if limits.topic_size < limits.leaf_size:
        is_large |= is_head & (sizes > 0)
    is_large &= np.bincount(topics, sizes)[topics] >= limits.topic_size
    is_large[sizes.argmax()] = True
    return np.append(True, is_large | is_spared[1:] & (sizes > 0))


def _measure_support(ties: csr_matrix, topics: np.ndarray) -> np.ndarray:
    """The share of each landmark's edges that stay in its topic."""
    edges = ties.tocoo()
    inside = edges.data * (topics[edges.row] == topics[edges.col])
    kept, whole = (np.bincount(edges.row, weights, len(topics)) for weights in (inside, edges.data))
    return ((kept + 0.5) / (whole + 1)).astype(np.float32)
