"""The approximate graph, on any device: k-means cells, NN-Descent, and a check of the recall."""

import math
from typing import NamedTuple

import numpy as np

from gpu_topics.clustering.neighbors.backend import Backend
from gpu_topics.runtime.arrays import batches, group_sizes, group_vector_sums
from gpu_topics.runtime.device import Array
from gpu_topics.runtime.progress import log

TRAINING_ROUNDS = 2
TRAINING_POINTS_PER_CELL = 32
MOST_PROBES = 128
PROBED_SHARE = 1 / 4  # of the cells; beyond it, exact search costs little more
BYTES_PER_PROBE = 16  # while a point's cells are ranked
CHECKED_POINTS = 512
ROUNDING = 1e-6  # of a distance in float32, for vectors of about unit length


class Effort(NamedTuple):
    """When to stop searching. With no limit on widenings, exact search is the last resort."""

    least_recall: float = 0.96  # 0.95 and two standard errors of the sample
    most_widenings: int | None = None


THOROUGH = Effort()
# Above this recall, a wider search would change the topics less than a new seed does.
FOR_TOPICS = Effort(least_recall=0.9, most_widenings=2)


def approximate_search(
    vectors: Array, k: int, backend: Backend, seed: int, effort: Effort
) -> tuple[Array, Array]:
    """(indices, distances) of each point's k approximate neighbours, itself among them.

    Recall is checked against exact search for a sample. While it falls short, the lists are kept
    and each point searches as many cells again.
    """
    device, rng, count = backend.device, np.random.default_rng(seed), len(vectors)
    rows = device.asarray(rng.choice(count, min(count, CHECKED_POINTS), replace=False))
    radii = device.to_host(backend.closest(vectors[rows], vectors, k)[1])[:, -1:]
    centres = train_centres(vectors, backend, rng)
    descent = backend.start_descent(vectors, k, rng)
    searched, probes, widenings = 0, min(backend.first_probes, len(centres)), 0
    while True:
        descent.search_cells(rank_cells(vectors, centres, probes, backend), searched, len(centres))
        descent.descend()
        indices, distances = descent.neighbors()
        # By distance, so that ties count as found.
        recall = (device.to_host(distances[rows])[:, 1:] <= radii + ROUNDING).mean()
        if recall >= effort.least_recall:
            return indices, distances
        shortfall = f"About {recall:.0%} of the nearest neighbours were found"
        if widenings == effort.most_widenings:
            log.warning(
                f"{shortfall}. The embeddings have little structure, so topics may be weak."
            )
            return indices, distances
        log.info(f"{shortfall}: searching more widely.")
        del indices, distances
        searched, probes, widenings = probes, 2 * probes, widenings + 1
        share = PROBED_SHARE if effort.most_widenings is None else 1
        if probes > min(MOST_PROBES, share * len(centres)):
            del descent
            return backend.closest(vectors, vectors, k)


def train_centres(vectors: Array, backend: Backend, rng: np.random.Generator) -> Array:
    """√n centres, from a few of Lloyd's rounds over a sample in random order."""
    device, count = backend.device, len(vectors)
    xp, cell_count = device.xp, math.ceil(math.sqrt(count))
    rows = rng.choice(count, min(count, TRAINING_POINTS_PER_CELL * cell_count), replace=False)
    training = vectors[device.asarray(rows)]
    centres = training[:cell_count]
    for _ in range(TRAINING_ROUNDS):
        cells = backend.closest(training, centres, 1)[0][:, 0]
        sizes = group_sizes(cells, cell_count, device)[:, None]
        means = group_vector_sums(training, cells, cell_count, device) / xp.maximum(sizes, 1)
        centres = xp.where(sizes > 0, means, centres).astype(vectors.dtype)
    return centres


def rank_cells(vectors: Array, centres: Array, probes: int, backend: Backend) -> Array:
    """(n, probes) int32: each point's nearest cells, nearest first."""
    device = backend.device
    near_cells = device.xp.empty((len(vectors), probes), np.int32)
    for part in batches(len(vectors), device.rows_per_batch(BYTES_PER_PROBE * probes)):
        near_cells[part] = backend.guess_closest(vectors[part], centres, probes)
    return near_cells
