"""Which leaves are one theme. Small arrays, on the host."""

import numpy as np
from scipy.sparse import triu

from gpu_topics.clustering.levels.merging import LeafSets, mark_first_ends

LEAST_AFFINITY = 0.035  # above this, two sets are not separable
# The share of its edges, beyond chance, that a theme keeps inside. Parts of noise keep less.
LEAST_COHESION = 0.3
USUAL_EDGES = 20  # of a point, so a set of fewer points cannot keep them all
LEAST_SQUARED_COSINE = 0.01  # so that the edges decide where the centres say nothing


def find_themes(leaves: LeafSets, least: float = LEAST_AFFINITY) -> np.ndarray:
    """Each leaf's topic, from 0 on. Sets merge until all are separable and each holds together."""
    sets, topics = leaves, np.arange(len(leaves.sizes))
    while True:
        ends = _rank_inseparable(sets, least)
        if not len(ends):
            return topics
        # A set joins its best partner if that stays put, so a large one takes many in a round.
        count = len(sets.sizes)
        ends = ends[mark_first_ends(ends, count)[:, 0]]
        ends = ends[~np.isin(ends[:, 1], ends[:, 0])]
        merged = np.arange(count)
        merged[ends[:, 0]] = ends[:, 1]
        merged = np.unique(merged, return_inverse=True)[1]
        sets, topics = sets.unite(merged), merged[topics]


def measure_affinity(sets: LeafSets, ends: np.ndarray) -> np.ndarray:
    """For each pair in `ends`: the smaller set's share of edges to the other, times cosine².

    The cosine is that of their centres, as seen from the corpus's mean.
    """
    weights = np.ravel(sets.ties[ends[:, 0], ends[:, 1]])
    smaller = np.maximum(sets.volumes[ends].min(axis=1), 1)
    return weights / smaller * _measure_cosines(sets, ends) ** 2


def measure_cohesion(sets: LeafSets) -> np.ndarray:
    """1 for a set that keeps all its edges inside, and 0 for a random one."""
    volumes = np.maximum(sets.volumes, 1)
    by_chance = volumes / volumes.sum()
    return (sets.ties.diagonal() / volumes - by_chance) / np.maximum(1 - by_chance, 1e-9)


def _rank_inseparable(sets: LeafSets, least: float) -> np.ndarray:
    """Pairs that should merge, the best first, with the smaller set in column 0."""
    volumes, edges = np.maximum(sets.volumes, 1), triu(sets.ties, 1)
    ends = np.column_stack([edges.row, edges.col])
    ends = np.where((volumes[edges.row] > volumes[edges.col])[:, None], ends[:, ::-1], ends)
    scores = np.zeros(len(ends))
    is_tied = edges.data > least * volumes[ends[:, 0]]  # spares most of the cosines
    if is_tied.any():
        scores[is_tied] = measure_affinity(sets, ends[is_tied])
    is_chosen = scores > least
    if not is_chosen.any():
        due = LEAST_COHESION * np.minimum(sets.sizes / USUAL_EDGES, 1)
        is_chosen = (measure_cohesion(sets) < due)[ends[:, 0]]
        squares = _measure_cosines(sets, ends[is_chosen]) ** 2 + LEAST_SQUARED_COSINE
        scores[is_chosen] = squares * (edges.data / np.sqrt(volumes[ends].prod(axis=1)))[is_chosen]
    return ends[is_chosen][np.argsort(-scores[is_chosen], kind="stable")]


def _measure_cosines(sets: LeafSets, ends: np.ndarray) -> np.ndarray:
    """From 0 to 1. A centre's length leaves out what sampling adds, or small sets seem unlike."""
    shares = (sets.sizes / max(sets.sizes.sum(), 1)).astype(np.float32)
    offsets = sets.centers - shares @ sets.centers
    noise = (1 - np.vecdot(sets.centers, sets.centers)) / np.maximum(sets.sizes - 1, 1)
    lengths = np.sqrt(np.maximum(np.vecdot(offsets, offsets) - noise, 1e-12))
    products = np.vecdot(offsets[ends[:, 0]], offsets[ends[:, 1]])
    return (products / lengths[ends].prod(axis=1)).clip(0, 1)
