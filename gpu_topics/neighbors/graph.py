"""The kNN graph and exact search, on either device."""

from typing import Any, NamedTuple

import numpy as np

from gpu_topics.device import Array, Device, select_device
from gpu_topics.vectors import is_device_array, unit_vectors


class KnnGraph(NamedTuple):
    """Each point's k nearest points, nearest first. Column 0 is the point itself, at distance 0."""

    indices: Array  # (n, k) int32
    distances: Array  # (n, k) float32


def nearest(queries: Array, base: Array, k: int, device: Device) -> tuple[Array, Array]:
    """Each query's k rows of `base` with the largest inner product: (indices, similarities)."""
    from gpu_topics.neighbors import cpu

    host = Device()
    found = cpu.exact_search(
        host.asarray(queries, np.float32), host.asarray(base, np.float32), k, host
    )
    return device.asarray(found[0]), device.asarray(found[1])


def build_graph(
    vectors: Array,
    k: int,
    device: Device,
    *,
    metric: str = "cosine",
    method: str = "auto",
    seed: int = 0,
) -> KnnGraph:
    indices, products = map(device.to_host, nearest(vectors, vectors, k, device))
    own = np.arange(len(indices), dtype=np.int32)[:, None]
    order = np.argsort(indices != own, axis=1, kind="stable")
    order[(indices != own).all(axis=1)] = np.roll(np.arange(k), 1)
    indices = np.take_along_axis(indices, order, 1)
    distances = np.maximum(1 - np.take_along_axis(products, order, 1), 0)
    indices[:, :1], distances[:, 0] = own, 0
    return KnnGraph(device.asarray(indices), device.asarray(distances))


def knn_graph(
    X: Any,
    k: int,
    metric: str = "cosine",
    method: str = "auto",
    device: str | Device = "auto",
    random_state: int = 0,
) -> KnnGraph:
    device = select_device(device)
    graph = build_graph(
        unit_vectors(X, device), k, device, metric=metric, method=method, seed=random_state
    )
    return graph if is_device_array(X) else KnnGraph(*map(device.to_host, graph))
