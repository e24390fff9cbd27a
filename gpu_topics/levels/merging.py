"""Merges the finest topics by how strongly the kNN graph ties them. Small arrays, on the host."""

from typing import TypeAlias

import numpy as np
from scipy.sparse import coo_matrix, csr_matrix
from scipy.sparse.csgraph import connected_components

from gpu_topics.arrays import membership, normalized
from gpu_topics.device import Device

# (leaves - 1, 2): each row names a leaf from each of the two groups that merge at that step.
MergeOrder: TypeAlias = np.ndarray

# Modularity swallows small groups. One with a smaller share of its edges leaving it is spared.
ISLAND_SHARE = 0.1
TRACE_TIE = 1e-6  # joins leaves of one topic that share no edge, after those that do


def merge_order(
    ties: csr_matrix, centers: np.ndarray, sizes: np.ndarray, groups: np.ndarray
) -> MergeOrder:
    """All merges: first those within each of `groups`, then those between them.

    The pair with the most edges for its size merges first. Where no edges are left, the pair with
    the nearest centres does.
    """
    count = len(groups)
    volumes = _volumes(ties) + TRACE_TIE
    by_group = np.argsort(groups, kind="stable")
    chain = csr_matrix((np.full(count, TRACE_TIE), (by_group, np.roll(by_group, 1))), ties.shape)
    inner = (ties + chain + chain.T).tocoo()
    inner.data[groups[inner.row] != groups[inner.col]] = 0
    within = _agglomerate(inner, volumes, np.arange(count))
    between = _agglomerate(ties.tocoo(), volumes, _components(within, count))
    tied = np.concatenate([within, between])
    return np.concatenate([tied, _merge_by_centers(centers, sizes, _components(tied, count))])


def communities(ties: csr_matrix, resolution: float) -> np.ndarray:
    """Merges leaves for as long as that raises modularity, and gives each leaf's group."""
    volumes = _volumes(ties)
    leaves = np.arange(len(volumes))
    by_chance = resolution / max(volumes.sum(), 1)
    merges = _agglomerate(ties.tocoo(), volumes, leaves, by_chance, ISLAND_SHARE)
    return _components(merges, len(leaves))


def cut(order: MergeOrder, count: int) -> np.ndarray:
    """The group of each leaf when `count` groups are left."""
    leaf_count = len(order) + 1
    return _components(order[: leaf_count - count], leaf_count)


def level_sizes(leaf_count: int, topic_count: int) -> tuple[int, ...]:
    """Topic counts from the leaves down to two or three, halving, through `topic_count`."""
    doubled = (topic_count << step for step in range(leaf_count.bit_length()))
    halved = (topic_count >> step for step in range(topic_count.bit_length()))
    between = (size for size in (*doubled, *halved) if 2 <= size <= 0.75 * leaf_count)
    return tuple(sorted({leaf_count, topic_count, *between}, reverse=True))


def _volumes(ties: csr_matrix) -> np.ndarray:
    return np.asarray(ties.sum(axis=1), np.float64).ravel()


def _components(pairs: np.ndarray, count: int) -> np.ndarray:
    edges = csr_matrix((np.ones(len(pairs)), (pairs[:, 0], pairs[:, 1])), (count, count))
    return connected_components(edges, directed=False)[1] if count else np.zeros(0, np.int32)


def _agglomerate(
    ties: coo_matrix,
    volumes: np.ndarray,
    groups: np.ndarray,
    least_lift: float = 0,
    island_share: float = 0,
) -> np.ndarray:
    """The merges that start from `groups`, by descending lift: tie over the product of volumes.

    Each round merges all pairs that are each other's best. A merged group never has more lift than
    the better of its parts, so this equals merging one pair at a time.
    """
    count = len(groups)
    renamed = np.unique(groups, return_index=True)[1][groups]  # a group goes by its first leaf
    pairs, pair_lifts = [np.zeros((0, 2), np.int32)], [np.zeros(0)]
    while count:
        volumes = np.bincount(renamed, volumes, count)
        rows, columns = renamed[ties.row], renamed[ties.col]
        keep = (rows != columns) & (ties.data > 0)
        ties = csr_matrix((ties.data[keep], (rows[keep], columns[keep])), ties.shape).tocoo()
        is_open = np.bincount(ties.row, ties.data, count) >= island_share * volumes
        lifts = ties.data / (volumes[ties.row] * volumes[ties.col])
        smaller = np.where(volumes[ties.row] < volumes[ties.col], ties.row, ties.col)
        usable = (ties.row < ties.col) & (lifts > least_lift) & is_open[smaller]
        ranking = np.flatnonzero(usable)[np.argsort(-lifts[usable], kind="stable")]
        if not len(ranking):
            break
        ends = np.column_stack([ties.row[ranking], ties.col[ranking]])
        ranks = np.arange(len(ends))
        best = np.full(count, len(ends))
        np.minimum.at(best, ends.ravel(), ranks.repeat(2))
        mutual = (best[ends] == ranks[:, None]).all(axis=1)
        pairs.append(ends[mutual])
        pair_lifts.append(lifts[ranking[mutual]])
        renamed = np.arange(count)
        renamed[ends[mutual, 1]] = ends[mutual, 0]
    best_first = np.argsort(-np.concatenate(pair_lifts), kind="stable")
    return np.concatenate(pairs)[best_first].astype(np.int32)


def _merge_by_centers(centers: np.ndarray, sizes: np.ndarray, groups: np.ndarray) -> np.ndarray:
    leaves = np.unique(groups, return_index=True)[1]
    if len(leaves) < 2:
        return np.zeros((0, 2), np.int32)
    from scipy.cluster.hierarchy import linkage

    sums = membership(groups, len(leaves)) @ (centers * np.maximum(sizes, 1)[:, None])
    steps = linkage(normalized(sums, Device()), "ward")[:, :2].astype(np.intp)
    leaf_of_node = leaves.tolist()
    for left, _ in steps:
        leaf_of_node.append(leaf_of_node[left])
    return np.array(leaf_of_node, np.int32)[steps]
