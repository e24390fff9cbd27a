"""The minimum spanning tree under mutual reachability, by the chosen engine."""

from typing import NamedTuple

import numpy as np

from gpu_topics.cluster.boruvka import boruvka
from gpu_topics.cluster.kdtree import build_kdtree
from gpu_topics.device import Array, Device, Engine

LARGEST_COORDINATE = 1e16  # squared distances stay finite in float32


class SpanningTree(NamedTuple):
    """The n - 1 edges on the host, lightest first."""

    sources: np.ndarray  # int32
    targets: np.ndarray  # int32
    weights: np.ndarray  # float32: the largest of the ends' distance and their two core distances


def spanning_tree(layout: Array, min_samples: int, device: Device, engine: Engine) -> SpanningTree:
    """The tree that joins all points with the least total mutual-reachability distance.

    Args:
        layout: (n, dim) points.
        min_samples: A point's core distance is that to its `min_samples`-th nearest other point,
            or to the farthest if there are fewer.
    """
    if min_samples < 1:
        raise ValueError(f"min_samples must be at least 1, not {min_samples}.")
    xp = device.xp
    layout = device.asarray(layout, np.float32)
    if len(layout) < 2:
        return SpanningTree(np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0, np.float32))
    if not bool((xp.abs(layout) < LARGEST_COORDINATE).all()):
        raise ValueError(
            f"The points to cluster hold NaN or values beyond {LARGEST_COORDINATE:g}: "
            "check the step that reduced them."
        )
    min_samples = min(min_samples, len(layout) - 1)
    from gpu_topics.cluster import cpu

    tree = build_kdtree(layout, device)
    forest = boruvka(tree, min_samples, cpu, device)
    by_weight = xp.argsort(forest.weights, kind="stable")
    sources, targets = device.to_host(tree.order[forest.ends[by_weight].T].astype(np.int32))
    return SpanningTree(sources, targets, device.to_host(xp.sqrt(forest.weights[by_weight])))
