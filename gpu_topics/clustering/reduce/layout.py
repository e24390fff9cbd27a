"""UMAP's layout: stochastic gradient descent on the cross-entropy with the fuzzy graph."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from gpu_topics.clustering.neighbors import KnnGraph
from gpu_topics.clustering.reduce import cpu, cuda
from gpu_topics.clustering.reduce.epoch import (
    MOMENTUM_DECAY,
    NEGATIVES,
    POSITIVES,
    VARIANCE_DECAY,
    Epoch,
)
from gpu_topics.clustering.reduce.start import start_layout
from gpu_topics.runtime.device import Array, Device, Engine, Sparse
from gpu_topics.runtime.errors import ArgumentError
from gpu_topics.runtime.progress import progress_bar

BACKENDS: dict[str, Any] = {"cpu": cpu, "cuda": cuda}
PHASES = 4  # epochs after which a point meets the same neighbours again
WEIGHT_UNITS = 2**16  # weights are summed as integers, which add up the same in any order
FIRST_STEP, LAST_STEP = 1.0, 0.01  # about how far a point may move along an axis in an epoch
REPULSION = 4.0  # all of a point's negative samples against all of its neighbours
WARM_UP = 0.3  # share of the epochs over which repulsion grows to that


def umap_layout(
    vectors: Array,
    graph: KnnGraph,
    fuzzy: Sparse,
    device: Device,
    engine: Engine,
    *,
    n_components: int = 5,
    min_dist: float = 0.0,
    n_epochs: int | None = None,
    seed: int = 0,
) -> Array:
    """Places the points so that neighbours in the graph are neighbours in space.

    Args:
        vectors: (n, d) unit embeddings on the device, which give the start.
        graph: Their neighbours, which cuML takes.
        fuzzy: `fuzzy_graph(graph)`, which the other engines take.
        min_dist: How tightly points may pack, from 0 to 1.
        n_epochs: By default 200, falling to 100 for large inputs on a CPU. cuML has its own.

    Returns:
        (n, n_components) float32 on the device, the same for the same input and seed.
    """
    if n_components < 1:
        raise ArgumentError("n_components", f"must be at least 1, not {n_components}.")
    if not 0 <= min_dist <= 1:
        raise ArgumentError("min_dist", f"must be between 0 and 1, not {min_dist}.")
    if n_epochs is not None and n_epochs < 1:
        raise ArgumentError("n_epochs", f"must be at least 1, not {n_epochs}.")
    rng = np.random.default_rng(seed)
    start = start_layout(vectors, fuzzy, n_components, rng, device)
    if fuzzy.nnz == 0:
        return start
    backend = BACKENDS[device.kind]
    if engine in ("cuml", "cuml+builtin"):
        return backend.cuml_layout(
            start, graph, min_dist, n_epochs, int(rng.integers(2**31)), device
        )
    a, b = curve_parameters(min_dist)
    neighbors = sample_neighbors(fuzzy, device)
    epochs = schedule(n_epochs or backend.default_epochs(len(start)), a, b, rng)
    return backend.optimize(start, neighbors, epochs, device)


def curve_parameters(min_dist: float) -> tuple[float, float]:
    """The a and b for which 1 / (1 + a d^2b) best fits 1 up to `min_dist` and exp(-d) beyond.

    Gauss-Newton steps: importing scipy.optimize would take longer than a small layout.
    """
    distances = np.linspace(0, 3, 300)[1:]
    target = np.exp(-np.maximum(distances - min_dist, 0))
    terms = np.stack([np.ones_like(distances), 2 * np.log(distances)], axis=1)
    log_a_and_b = np.array([0.0, 1.0])
    for _ in range(20):
        curve = 1 / (1 + np.exp(terms @ log_a_and_b))
        slopes = terms * (curve * (1 - curve))[:, None]
        log_a_and_b += np.linalg.lstsq(slopes, curve - target)[0]
    return math.exp(log_a_and_b[0]), float(log_a_and_b[1])


def sample_neighbors(fuzzy: Sparse, device: Device) -> Array:
    """(PHASES, POSITIVES, n) int32: each point's neighbours, repeated in proportion to weight.

    They are read off at even steps along the row's running sum. With a table of fixed width, a hub
    costs an epoch no more than any other point.
    """
    xp = device.xp
    count, slots = fuzzy.shape[0], PHASES * POSITIVES
    running = xp.zeros(fuzzy.nnz + 1, np.int64)
    running[1:] = xp.ceil(fuzzy.data * WEIGHT_UNITS)
    running = xp.cumsum(running)
    table = xp.empty((PHASES, POSITIVES, count), np.int32)

    def sample(part: slice) -> None:
        bounds = running[fuzzy.indptr[part.start : part.stop + 1]][:, None]
        marks = (bounds[1:] - bounds[:-1]) * xp.arange(1, 2 * slots, 2) // (2 * slots)
        entries = xp.searchsorted(running, (bounds[:-1] + marks).ravel(), side="right") - 1
        table[:, :, part] = fuzzy.indices[entries].reshape(-1, POSITIVES, PHASES).T

    device.for_batches(sample, count, 32 * slots)
    return table


def schedule(n_epochs: int, a: float, b: float, rng: np.random.Generator) -> Iterator[Epoch]:
    """Steps shrink throughout. Repulsion starts weak, so that points can pass one another."""
    with progress_bar("Laying out", n_epochs) as advance:
        for number, key in enumerate(rng.integers(2**32, size=n_epochs, dtype=np.uint32)):
            done = number / n_epochs
            step = LAST_STEP + (FIRST_STEP - LAST_STEP) * (1 - done) ** 2
            step *= math.sqrt(1 - VARIANCE_DECAY ** (number + 1))
            step /= 1 - MOMENTUM_DECAY ** (number + 1)
            repulsion = REPULSION * POSITIVES / NEGATIVES * min(1, 0.1 + done / WARM_UP)
            yield Epoch(np.float32(a), np.float32(b), np.float32(repulsion), np.float32(step), key)
            advance(1)
