"""From HDBSCAN's finest clusters to leaves that cover the documents and nest in topics."""

from typing import NamedTuple

import numpy as np

from gpu_topics.clustering.levels.borders import label_ties, refine, spread
from gpu_topics.clustering.levels.merging import default_resolution
from gpu_topics.clustering.levels.separation import find_themes
from gpu_topics.runtime.arrays import group_totals, group_vector_sums, owners
from gpu_topics.runtime.device import Array, Device, IntegerCsr, Sparse

# Edges count nearly alike: the fuzzy weights alone let the few nearest neighbours decide a border.
EDGE_BASE, EDGE_RANGE = 8, 2
LEAF_ROUNDS, BORDER_ROUNDS = 4, 6


class Partition(NamedTuple):
    leaf_of_point: Array  # on the device; -1 where no leaf can be reached
    topic_of_leaf: np.ndarray  # the default topics


def edge_weights(fuzzy: Sparse, device: Device) -> IntegerCsr:
    weights = (fuzzy.data * EDGE_RANGE + (EDGE_BASE + 0.5)).astype(np.int32)
    return IntegerCsr(weights, fuzzy.indices, fuzzy.indptr, fuzzy.shape)


def partition(
    vectors: Array,
    graph: IntegerCsr,
    clusters: Array,
    cluster_count: int,
    device: Device,
    share: float = 1.0,
) -> Partition:
    """Spreads the clusters over the graph, groups them into topics and refines the borders.

    Args:
        share: How much of the corpus the points are. The whole decides how fine the topics are.
    """
    xp, count, points = device.xp, cluster_count, len(clusters)
    resolution = default_resolution(round(points / share))
    volumes = group_totals(graph.data, owners(graph.indptr, device), points, device)
    leaves = spread(graph, clusters, count, device)
    leaves = refine(graph, volumes, leaves, count, resolution, LEAF_ROUNDS, device)

    sizes = np.bincount(device.to_host(leaves) + 1, minlength=count + 1)[1:]
    sums = device.to_host(group_vector_sums(vectors, leaves, count, device))
    centers = sums / np.maximum(sizes, 1)[:, None]
    topic_of_leaf = find_themes(label_ties(graph, leaves, count, device), centers, sizes)
    homes = device.asarray(topic_of_leaf, np.int32)
    groups = xp.where(leaves >= 0, homes[leaves], -1)
    groups = refine(graph, volumes, groups, count, resolution, BORDER_ROUNDS, device)

    # A document that crossed a border joins a leaf on its new side.
    leaves = xp.where(homes[leaves] == groups, leaves, -1)
    return Partition(spread(graph, leaves, count, device, (homes, groups)), topic_of_leaf)
