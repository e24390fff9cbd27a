"""The kNN graph and exact search: the one place that chooses by device and method."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from gpu_topics.clustering.neighbors.approximate import THOROUGH, Effort, approximate_search
from gpu_topics.clustering.neighbors.backend import Backend
from gpu_topics.clustering.neighbors.cpu import CpuBackend
from gpu_topics.clustering.neighbors.cuda import CudaBackend
from gpu_topics.runtime.device import Array, Device
from gpu_topics.runtime.errors import ArgumentError, InputError, spell_argument

METRICS = ("cosine", "euclidean")
METHODS = ("auto", "exact", "nn_descent")
PAIR_COST = 10  # a descent costs about as much as searching this many points per pair in a list
BACKENDS: dict[str, Callable[[Any], Any]] = {"cpu": CpuBackend, "cuda": CudaBackend}


class KnnGraph(NamedTuple):
    """Each point's k nearest points, nearest first. Column 0 is the point itself, at distance 0."""

    indices: Array  # (n, k) int32
    distances: Array  # (n, k) float32; 1 - cos, or Euclidean and not squared


def choose_backend(device: Device) -> Backend:
    return BACKENDS[device.kind](device)


def build_graph(
    vectors: Array,
    k: int,
    device: Device,
    *,
    metric: str = "cosine",
    method: str = "auto",
    seed: int = 0,
    effort: Effort = THOROUGH,
) -> KnnGraph:
    """The graph of vectors that suit `device.vector_dtype`: for cosine, of unit length."""
    check_graph_arguments(len(vectors), k, metric, method, device)
    backend = choose_backend(device)
    is_small = len(vectors) <= max(backend.exact_points, PAIR_COST * int(k) ** 2)
    vectors = device.asarray(vectors, device.vector_dtype)
    if k == 1:
        shape = len(vectors), 1
        indices, distances = device.xp.zeros(shape, np.int32), device.xp.zeros(shape, np.float32)
    elif method == "exact" or (method == "auto" and is_small):
        indices, distances = backend.closest(vectors, vectors, k)
    else:
        indices, distances = approximate_search(vectors, k, backend, seed, effort)
    distances = device.xp.maximum(distances, 0)
    if metric == "euclidean":
        distances = device.xp.sqrt(2 * distances)
    return with_self_first(indices, distances, device)


def nearest(queries: Array, base: Array, k: int, device: Device) -> tuple[Array, Array]:
    """Each query's k rows of `base` with the largest inner product, by exact search.

    Returns:
        indices (m, k) int32 and similarities (m, k) float32, largest first. A tie goes to the
        lower index, and a query's result does not depend on the other queries.
    """
    if queries.shape[1] != base.shape[1]:
        raise InputError(
            f"The queries have {queries.shape[1]} dimensions, but the vectors searched have "
            f"{base.shape[1]}: embed both with the same model."
        )
    _check_k(k, len(base), device)
    return choose_backend(device).nearest(queries, base, k)


def with_self_first(indices: Array, distances: Array, device: Device) -> KnnGraph:
    """Moves each point to the front of its own row, where copies of it may have displaced it."""
    xp = device.xp
    count, k = indices.shape
    own = xp.arange(count, dtype=np.int32)
    is_own = indices == own[:, None]
    is_own[:, -1] = True  # a point that is absent takes the place of the farthest
    moves_back = xp.arange(k - 1) < is_own.argmax(axis=1)[:, None]
    for values, first in ((indices, own), (distances, 0)):
        values[:, 1:] = xp.where(moves_back, values[:, :-1], values[:, 1:])
        values[:, 0] = first
    return KnnGraph(indices, distances)


def check_graph_arguments(count: int, k: int, metric: str, method: str, device: Device) -> None:
    for name, value, choices in (("metric", metric, METRICS), ("method", method, METHODS)):
        if value not in choices:
            raise ArgumentError(name, f"must be one of {', '.join(choices)}, not {value!r}.")
    _check_k(k, count, device)


def _check_k(k: int, count: int, device: Device) -> None:
    if not isinstance(k, int | np.integer) or not 1 <= k <= count:
        raise InputError(
            f"The number of neighbours must be a whole number from 1 to the number of points "
            f"({count}), not {k!r}."
        )
    if k > (largest := choose_backend(device).largest_k):
        raise InputError(
            f"CUDA finds at most {largest} neighbours, not {k}: ask for fewer, "
            f"or pass {spell_argument('device', 'cpu')}."
        )
