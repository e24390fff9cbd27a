"""The one merge order over the leaves, and its cuts. Small arrays, on the host."""

from functools import partial
from typing import TypeAlias

import numpy as np
from scipy.sparse import csr_matrix, triu
from scipy.sparse.csgraph import connected_components

from gpu_topics.clustering.levels.merging import LeafSets, merge_by_lift, merge_by_ward

# (leaves - 1, 2): each row names a leaf from each of the two sets that merge at that step.
MergeOrder: TypeAlias = np.ndarray

GROUP_RESOLUTION = 0.75  # of modularity
USUAL_GROUPS, MOST_GROUPS = 10, 40
TOPICS_PER_GROUP = 5  # fewer groups than usual are allowed while they hold no more than this
CLEAR_SILHOUETTE = 0.35
FEW_TOPICS = 20  # with no graph to say otherwise, so few are each a group


def merge_order(leaves: LeafSets, topics: np.ndarray, groups: np.ndarray) -> MergeOrder:
    """All merges: within each of `topics`, then within each of `groups`, then between groups."""
    stages = [merge_by_lift(leaves.ties, topics)]
    for parts, wholes in (topics, groups), (groups, np.zeros_like(groups)):
        _, firsts, parts = np.unique(parts, return_index=True, return_inverse=True)
        stages.append(firsts[merge_by_ward(leaves.unite(parts), wholes[firsts])])
    return np.concatenate(stages).astype(np.int32)


def find_groups(leaves: LeafSets, topics: np.ndarray) -> np.ndarray:
    """Each leaf's broad group: the cut of the topics' merges with the highest modularity."""
    topics = np.unique(topics, return_inverse=True)[1]
    sets, count = leaves.unite(topics), int(topics.max()) + 1
    is_tied = sets.ties.count_nonzero() > 0
    if count <= FEW_TOPICS and not is_tied:
        return topics
    order = merge_by_ward(sets, np.zeros(count, np.int32))
    if not is_tied:
        return cut(order, min(round(2 * count**0.5), MOST_GROUPS))[topics]
    edges, volumes = triu(sets.ties, 1), sets.volumes

    def measure_modularity(groups: np.ndarray) -> float:
        inside = 2 * edges.data[groups[edges.row] == groups[edges.col]].sum()
        return inside - GROUP_RESOLUTION * (np.bincount(groups, volumes) ** 2).sum() / volumes.sum()

    fewest = min(count, max(2, count // TOPICS_PER_GROUP), USUAL_GROUPS)
    cuts = [cut(order, size) for size in range(min(count, MOST_GROUPS), fewest - 1, -1)]
    groups = max(cuts, key=measure_modularity)
    if 2 * groups.max() >= count:  # topics with few edges between them may still lie in clumps
        clumps = max(cuts, key=partial(_measure_silhouette, sets.centers))
        if _measure_silhouette(sets.centers, clumps) > CLEAR_SILHOUETTE:
            groups = clumps
    return groups[topics]


def _measure_silhouette(centers: np.ndarray, groups: np.ndarray) -> float:
    """The mean silhouette, by squared distances. A centre alone in its group counts as 0."""
    squares, sizes = np.vecdot(centers, centers), np.bincount(groups)
    is_own = groups[:, None] == np.arange(len(sizes))
    totals = (squares[:, None] + squares - 2 * centers @ centers.T) @ is_own
    own = totals[is_own] / np.maximum(sizes[groups] - 1, 1)
    other = np.where(is_own, 4, totals / sizes).min(axis=1)
    return float(
        np.mean((sizes[groups] > 1) * (other - own) / np.maximum(np.maximum(own, other), 1e-9))
    )


def cut(order: MergeOrder, count: int) -> np.ndarray:
    """The set of each leaf when `count` sets are left."""
    size = len(order) + 1
    pairs = order[: size - count]
    edges = csr_matrix((np.ones(len(pairs)), (pairs[:, 0], pairs[:, 1])), (size, size))
    return connected_components(edges, directed=False)[1]


def level_sizes(leaf_count: int, topic_count: int, group_count: int) -> tuple[int, ...]:
    """Topic counts from the leaves down to two or three, halving, through the two given."""
    steps = range(leaf_count.bit_length())
    finer = (size for step in steps if (size := topic_count << step) <= 0.75 * leaf_count)
    between = (size for step in steps if 0.75 * (size := topic_count >> step) >= group_count)
    coarser = (size for step in steps if (size := group_count >> step) >= 2)
    sizes = {leaf_count, topic_count, group_count, *finer, *between, *coarser}
    return tuple(sorted(sizes, reverse=True))
