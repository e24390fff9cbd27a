"""The public kNN graph of raw data."""

from typing import Any

import numpy as np

from gpu_topics.clustering.neighbors.euclidean import euclidean_graph
from gpu_topics.clustering.neighbors.search import KnnGraph, build_graph, check_graph_arguments
from gpu_topics.runtime.device import Device, select_device
from gpu_topics.runtime.vectors import as_matrix, is_device_array, unit_vectors


def knn_graph(
    X: Any,
    k: int,
    metric: str = "cosine",
    method: str = "auto",
    device: str | Device = "auto",
    random_state: int | None = 0,
) -> KnnGraph:
    """The k nearest neighbours of every row of X. Each row is its own first neighbour.

    Args:
        X: (n, d) real numbers in NumPy, a memory map, torch or CuPy.
        k: From 1 to n, and at most 128 on CUDA.
        metric: "cosine" (1 - cos) or "euclidean".
        method: "exact", "nn_descent", or "auto" for exact search while that is the faster.
        device: "auto", "cpu", "cuda" or like "cuda:1".
        random_state: The same seed gives the same graph; None draws a seed.

    Returns:
        indices (n, k) int32 and distances (n, k) float32, nearest first. They are CuPy arrays if
        X and the search were on a GPU, and NumPy arrays otherwise.
    """
    X = as_matrix(X)
    device = select_device(device)
    check_graph_arguments(len(X), k, metric, method, device)
    seed = int(np.random.default_rng(random_state).integers(2**31))
    with device.active():
        if metric == "euclidean":
            graph = euclidean_graph(X, k, device, method, seed)
        else:
            graph = build_graph(unit_vectors(X, device), k, device, method=method, seed=seed)
        return graph if is_device_array(X) else KnnGraph(*map(device.to_host, graph))
