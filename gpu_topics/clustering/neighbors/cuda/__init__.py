"""Neighbour search on CUDA."""

import numpy as np

from gpu_topics.clustering.neighbors.cuda.descent import CudaDescent
from gpu_topics.clustering.neighbors.cuda.exact import (
    euclidean_points,
    exact_search,
    inner_product_points,
)
from gpu_topics.runtime.device import Array, CudaDevice


class CudaBackend:
    exact_points = 50_000
    largest_k = 128
    first_probes = 8

    def __init__(self, device: CudaDevice) -> None:
        self.device = device

    def nearest(self, queries: Array, base: Array, k: int) -> tuple[Array, Array]:
        points = inner_product_points(queries, self.device), inner_product_points(base, self.device)
        indices, distances = exact_search(*points, k, self.device)
        return indices, -distances

    def closest(self, queries: Array, base: Array, k: int) -> tuple[Array, Array]:
        points = euclidean_points(base, self.device)
        query_points = points if queries is base else euclidean_points(queries, self.device)
        return exact_search(query_points, points, k, self.device)

    def guess_closest(self, queries: Array, base: Array, k: int) -> Array:
        return self.closest(queries, base, k)[0]

    def start_descent(self, vectors: Array, k: int, rng: np.random.Generator) -> CudaDescent:
        return CudaDescent(euclidean_points(vectors, self.device), k, self.device, rng)
