"""The minimum spanning tree under mutual reachability, by the chosen engine."""

from typing import NamedTuple

import numpy as np

from gpu_topics.clustering.cluster.boruvka import boruvka
from gpu_topics.clustering.cluster.cpu import CpuSearches
from gpu_topics.clustering.cluster.cuda import CudaSearches, cuml_edges
from gpu_topics.clustering.cluster.kdtree import build_kdtree
from gpu_topics.runtime.device import Array, CudaDevice, Device, Engine
from gpu_topics.runtime.errors import ArgumentError, InputError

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
        raise ArgumentError("min_samples", f"must be at least 1, not {min_samples}.")
    xp = device.xp
    layout = device.asarray(layout, np.float32)
    if len(layout) < 2:
        return SpanningTree(np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0, np.float32))
    if not bool((xp.abs(layout) < LARGEST_COORDINATE).all()):
        raise InputError(
            f"The points to cluster hold NaN or values beyond {LARGEST_COORDINATE:g}: "
            "check the step that reduced them."
        )
    min_samples = min(int(min_samples), len(layout) - 1)
    if engine == "cuml" and isinstance(device, CudaDevice):
        edges = cuml_edges(layout, min_samples, device)
        ends, weights = np.split(edges[np.argsort(edges[:, 2], kind="stable")].T, [2])
        sources, targets = ends.astype(np.int32, order="C")
        return SpanningTree(sources, targets, weights[0].astype(np.float32))

    tree = build_kdtree(layout, device)
    searches = CudaSearches(tree, device) if isinstance(device, CudaDevice) else CpuSearches(tree)
    forest = boruvka(tree, min_samples, searches, device)
    by_weight = xp.argsort(forest.weights, kind="stable")
    sources, targets = device.to_host(tree.order[forest.ends[by_weight]].T.astype(np.int32, "C"))
    return SpanningTree(sources, targets, device.to_host(xp.sqrt(forest.weights[by_weight])))
