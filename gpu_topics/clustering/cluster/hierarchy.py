"""HDBSCAN's condensed tree and its clusters, on the host in linear time.

Density is HDBSCAN's lambda: one over the mutual-reachability distance.
"""

from typing import NamedTuple

import numpy as np

from gpu_topics.clustering.cluster.spanning import SpanningTree
from gpu_topics.runtime.errors import ArgumentError, InputError
from gpu_topics.runtime.jit import compiled


class CondensedTree(NamedTuple):
    """Clusters come before their parents, so the root, which holds every point, is last."""

    parents: np.ndarray  # (clusters,) int32; -1 for the root
    births: np.ndarray  # (clusters,) the density at which each splits from its parent
    sizes: np.ndarray  # (clusters,) int32: its points then
    homes: np.ndarray  # (n,) int32: the smallest cluster that holds each point
    densities: np.ndarray  # (n,) the density at which the point leaves that cluster


def condense(tree: SpanningTree, min_cluster_size: int) -> CondensedTree:
    """The hierarchy in which a split counts only if both sides have `min_cluster_size` points."""
    if min_cluster_size < 2:
        raise ArgumentError("min_cluster_size", f"must be at least 2, not {min_cluster_size}.")
    count = len(tree.weights) + 1
    most = 2 * (count // min_cluster_size) + 1
    parents, births, sizes = np.full(most, -1, np.int32), np.zeros(most), np.zeros(most, np.int32)
    homes, densities = np.zeros(count, np.int32), np.full(count, np.inf)
    sets = np.full((count, 4), -1, np.int32)
    sets[:, SIZE] = 1
    sets[:, LINK] = sets[:, NEXT] = np.arange(count)
    outputs = (parents, births, sizes, homes, densities)
    clusters = max(1, grow_clusters(*tree[:3], int(min_cluster_size), sets, *outputs))
    parents, births, sizes = parents[:clusters], births[:clusters], sizes[:clusters]
    sizes[-1] = count

    # Duplicates are infinitely dense, which would outweigh all else. They count as being as dense
    # as the densest other point of their cluster, or twice its birth if that is more.
    is_duplicate = np.isinf(densities)
    peaks = 2 * births
    np.maximum.at(peaks, homes[~is_duplicate], densities[~is_duplicate])
    densities[is_duplicate] = peaks[homes[is_duplicate]]
    by_row = np.empty_like(homes), np.empty_like(densities)
    by_row[0][tree.order], by_row[1][tree.order] = homes, densities
    return CondensedTree(parents, births, sizes, *by_row)


def select_clusters(condensed: CondensedTree, method: str) -> tuple[np.ndarray, np.ndarray]:
    """Flat clusters: the tree's leaves ("leaf") or its most stable clusters ("eom").

    The root is never chosen, so with no split every point is noise.

    Returns:
        (n,) int32 labels from 0, with -1 for noise, and (n,) float32 membership strengths: a
        point's density as a share of its cluster's highest, and 0 for noise.
    """
    if method not in ("leaf", "eom"):
        raise InputError(f'The selection method must be "leaf" or "eom", not {method!r}.')
    parents, births, sizes, homes, densities = condensed
    clusters, above = len(parents), parents[:-1]
    if method == "leaf":
        is_chosen = np.bincount(above, minlength=clusters) == 0
        is_chosen[-1] = False
        owners = np.where(is_chosen, np.arange(clusters), -1)
    else:
        stabilities = np.bincount(homes, densities - births[homes], clusters)
        stabilities += np.bincount(above, (births[:-1] - births[above]) * sizes[:-1], clusters)
        owners = np.full(clusters, -1)
        choose_stable(parents, stabilities, np.zeros(clusters), owners)

    peaks = np.zeros(clusters)
    np.maximum.at(peaks, homes, densities)
    np.maximum.at(peaks, above, births[:-1])
    numbers = np.cumsum(owners == np.arange(clusters)) - 1
    labels = np.where(owners >= 0, numbers[owners], -1).astype(np.int32)[homes]
    strengths = np.minimum(densities / np.where(owners >= 0, peaks[owners], np.inf)[homes], 1)
    return labels, strengths.astype(np.float32)


# The columns of the union-find table, side by side so that a set costs one cache miss.
LINK = 0  # towards the set's representative, which holds the set's SIZE and CLUSTER
SIZE = 1
CLUSTER = 2  # -1 until the set's points have a home
NEXT = 3  # a ring through the points of a set that has no cluster


@compiled
def grow_clusters(
    sources: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    min_size: int,
    sets: np.ndarray,
    parents: np.ndarray,
    births: np.ndarray,
    sizes: np.ndarray,
    homes: np.ndarray,
    densities: np.ndarray,
) -> int:
    """Joins sets from the lightest edge up, without making the dendrogram. Counts the clusters."""
    clusters = 0
    for edge in range(len(weights)):
        large, small = representative(sets, sources[edge]), representative(sets, targets[edge])
        if sets[large, SIZE] < sets[small, SIZE]:
            large, small = small, large
        size = sets[large, SIZE] + sets[small, SIZE]
        if weights[edge] == 0 or size < min_size:  # no cluster may split duplicates
            sets[large, NEXT], sets[small, NEXT] = sets[small, NEXT], sets[large, NEXT]
        else:
            density = 1 / np.float64(weights[edge])
            for side in (large, small):
                if sets[side, CLUSTER] >= 0:
                    continue
                is_duplicates = sets[side, SIZE] >= min_size
                if side == large or is_duplicates:
                    sets[side, CLUSTER] = clusters
                    clusters += 1
                point = side
                for _ in range(sets[side, SIZE]):
                    homes[point] = sets[side if is_duplicates else large, CLUSTER]
                    densities[point] = np.inf if is_duplicates else density
                    point = sets[point, NEXT]
            if sets[small, CLUSTER] >= 0:
                for side in (large, small):
                    child = sets[side, CLUSTER]
                    parents[child], births[child] = clusters, density
                    sizes[child] = sets[side, SIZE]
                sets[large, CLUSTER] = clusters
                clusters += 1
        sets[small, LINK], sets[large, SIZE] = large, size
    return clusters


@compiled
def representative(sets: np.ndarray, point: int) -> int:
    while sets[point, LINK] != point:
        sets[point, LINK] = sets[sets[point, LINK], LINK]
        point = sets[point, LINK]
    return point


@compiled
def choose_stable(
    parents: np.ndarray, stabilities: np.ndarray, below: np.ndarray, owners: np.ndarray
) -> None:
    """Excess of mass: sets `owners` to the chosen cluster at or above each cluster."""
    for cluster in range(len(parents) - 1):
        if stabilities[cluster] >= below[cluster]:
            owners[cluster] = cluster
        below[parents[cluster]] += max(stabilities[cluster], below[cluster])
    for cluster in range(len(parents) - 2, -1, -1):
        if owners[parents[cluster]] >= 0:
            owners[cluster] = owners[parents[cluster]]
