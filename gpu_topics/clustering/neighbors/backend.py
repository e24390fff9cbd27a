"""What a device brings to the search. A distance is half the squared Euclidean one."""

from typing import Protocol

import numpy as np

from gpu_topics.runtime.device import Array, Device

LONGEST_RANGE = 6  # that is searched, in mean cell sizes: any number of copies share one cell


class Descent(Protocol):
    """Each point's list of near points, which only ever improves."""

    def search_cells(self, near_cells: Array, first: int, cell_count: int) -> None:
        """Compares each point with the members of its cells `near_cells[:, first:]`.

        Column 0 is its own cell, and the columns before `first` have been searched.
        """

    def descend(self) -> None:
        """NN-Descent: tries neighbours of neighbours, until few of them are nearer."""

    def neighbors(self) -> tuple[Array, Array]:
        """(indices, distances) of the nearest k in each list, the point itself among them."""


class Backend(Protocol):
    """In exact search a tie goes to the lower index, and no query depends on another."""

    device: Device
    exact_points: int  # "auto" searches exactly up to here; docs/stages/neighbors.md derives it
    largest_k: float
    first_probes: int  # cells that a point searches at first

    def nearest(self, queries: Array, base: Array, k: int) -> tuple[Array, Array]:
        """(indices, products) of each query's k largest inner products."""

    def closest(self, queries: Array, base: Array, k: int) -> tuple[Array, Array]:
        """(indices, distances) of each query's k nearest rows."""

    def guess_closest(self, queries: Array, base: Array, k: int) -> Array:
        """The indices of `closest`, but for near ties."""

    def start_descent(self, vectors: Array, k: int, rng: np.random.Generator) -> Descent:
        """Empty lists."""
