"""The minimum spanning tree under mutual reachability, by the chosen engine."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from gpu_topics.clustering.cluster.boruvka import boruvka
from gpu_topics.clustering.cluster.cpu import CpuSearches
from gpu_topics.clustering.cluster.cuda import CUML_MOST_SAMPLES, CudaSearches, cuml_edges
from gpu_topics.clustering.cluster.kdtree import build_kdtree
from gpu_topics.runtime.device import Array, CudaDevice, Device, Engine
from gpu_topics.runtime.errors import ArgumentError, InputError
from gpu_topics.runtime.progress import log

LARGEST_COORDINATE = 1e16  # squared distances stay finite in float32
MOST_POINTS_FOR_CUML = 250_000  # unless it is asked for by name: its search is quadratic
SEARCHES: dict[str, Any] = {"cpu": CpuSearches, "cuda": CudaSearches}


class SpanningTree(NamedTuple):
    """The n - 1 edges on the host, lightest first.

    Their ends are positions in `order`. In the kd-tree's order the ends of an edge lie close
    together in memory, which spares condensing most of its cache misses.
    """

    sources: np.ndarray  # int32
    targets: np.ndarray  # int32
    weights: np.ndarray  # float32: the largest of the ends' distance and their two core distances
    order: np.ndarray  # (n,) int32: the row of the layout at each position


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
        none, order = np.empty(0, np.int32), np.arange(len(layout), dtype=np.int32)
        return SpanningTree(none, none, np.empty(0, np.float32), order)
    if not bool((xp.abs(layout) < LARGEST_COORDINATE).all()):
        raise InputError(
            f"The points to cluster hold NaN or values beyond {LARGEST_COORDINATE:g}: "
            "check the step that reduced them."
        )
    min_samples = min(int(min_samples), len(layout) - 1)
    return _choose_linker(engine, len(layout), min_samples)(layout, min_samples, device)


def _choose_linker(engine: Engine, count: int, min_samples: int) -> Callable[..., SpanningTree]:
    if engine == "cuml+builtin" and count > MOST_POINTS_FOR_CUML:
        log.info(
            f"HDBSCAN runs on the builtin kernels: cuML's search is quadratic, and {count:,} "
            f"points are more than {MOST_POINTS_FOR_CUML:,}."
        )
        return _link_by_boruvka
    is_cuml = engine == "cuml" or (engine == "cuml+builtin" and min_samples <= CUML_MOST_SAMPLES)
    return _link_by_cuml if is_cuml else _link_by_boruvka


def _link_by_boruvka(layout: Array, min_samples: int, device: Device) -> SpanningTree:
    xp = device.xp
    tree = build_kdtree(layout, device)
    forest = boruvka(tree, min_samples, SEARCHES[device.kind](tree, device), device)
    by_weight = xp.argsort(forest.weights, kind="stable")
    sources, targets = device.to_host(forest.ends[by_weight].T.astype(np.int32, "C"))
    weights, order = xp.sqrt(forest.weights[by_weight]), tree.order.astype(np.int32)
    return SpanningTree(sources, targets, device.to_host(weights), device.to_host(order))


def _link_by_cuml(layout: Array, min_samples: int, device: CudaDevice) -> SpanningTree:
    edges = cuml_edges(layout, min_samples, device)
    ends, weights = np.split(edges[np.argsort(edges[:, 2], kind="stable")].T, [2])
    sources, targets = ends.astype(np.int32, order="C")
    order = np.arange(len(layout), dtype=np.int32)
    return SpanningTree(sources, targets, weights[0].astype(np.float32), order)
