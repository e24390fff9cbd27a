"""Which clusters of new documents an earlier model does not know."""

from typing import NamedTuple

import numpy as np

from gpu_topics.runtime.arrays import membership, normalized
from gpu_topics.runtime.device import Device
from gpu_topics.topics.editing.leaves import landmarks_of
from gpu_topics.topics.result import Topics

# A cluster is new if its cosine distance to the old landmarks is this many times both its distance
# to its own centre and that of the old members. Either ratio is near or below 1 for a known theme.
NOVEL_RATIO = 1.15
DENSITY_POWER = 0.25  # more documents than before show tighter clusters, within known themes too
# Cosines of leaves, on a scale from 0 for neighbouring topics to 1 for the leaves of one topic.
SAME_NEW_TOPIC, PART_OF_KNOWN_TOPIC = 0.5, 0.75


class Comparison(NamedTuple):
    """Where an earlier model puts each text."""

    known: Topics
    rows: np.ndarray  # the nearest of its landmarks
    similarities: np.ndarray


def find_novel_leaves(
    compared: Comparison, leaves: np.ndarray, centers: np.ndarray, group_of_leaf: np.ndarray
) -> np.ndarray:
    """Marks the leaves that the earlier landmarks cover poorly.

    The outlier rule cannot tell: most documents of a new theme are near enough to some old topic.

    Args:
        leaves: The leaf of each entry of `compared`.
    """
    sizes = np.bincount(leaves, minlength=len(centers))

    def distances(similarities: np.ndarray) -> np.ndarray:
        return 1 - np.bincount(leaves, similarities, len(sizes)) / np.maximum(sizes, 1)

    to_old = distances(compared.similarities)
    usual = distances(landmarks_of(compared.known).typical[compared.rows])
    # A member's mean cosine to the sum of the others follows from the length of the centre.
    to_sum = sizes * (centers.astype(np.float64) ** 2).sum(axis=1)
    to_own = 1 - (to_sum - 1) / np.sqrt(np.maximum((sizes - 2) * to_sum + 1, 1e-6))
    is_apart = (to_old > to_own) & (sizes > 1) & (group_of_leaf >= 0)
    means, between, within = _grain(compared.known)
    nearness = (normalized(centers, Device()) @ means.T).max(axis=1)
    is_apart &= nearness < between + PART_OF_KNOWN_TOPIC * (within - between)
    growth = max(1, len(leaves) / len(compared.known.leaf_of_row))
    ratio = NOVEL_RATIO * growth**DENSITY_POWER
    is_clear = is_apart & (to_old > ratio * np.maximum(to_own, usual))
    # The fringe of a new theme is less clear than its core, and goes with it.
    return is_apart & np.isin(group_of_leaf, group_of_leaf[is_clear])


def group_like(centers: np.ndarray, known: Topics) -> np.ndarray:
    """Groups new leaves, from 0 on, as finely as the known topics group theirs.

    The batch's own grouping would not do: it cuts a batch on one theme into many.
    """
    if len(centers) < 2:
        return np.zeros(len(centers), np.int64)
    from scipy.cluster.hierarchy import fcluster, linkage

    _, between, within = _grain(known)
    border = between + SAME_NEW_TOPIC * (within - between)
    return fcluster(linkage(centers, "average", "cosine"), 1 - border, "distance") - 1


def _grain(topics: Topics) -> tuple[np.ndarray, float, float]:
    """Each topic's mean leaf, and the usual cosine of leaves in nearest topics and in one topic."""
    groups = np.unique(topics.topic_of_leaf[1:], return_inverse=True)[1]
    counts = np.bincount(groups)
    sums = membership(groups, len(counts)) @ normalized(topics.leaves.centers[1:], Device())
    products = sums @ sums.T
    within = (products.diagonal() - counts)[counts > 1] / (counts * (counts - 1))[counts > 1]
    np.fill_diagonal(products, 0)
    between = (products / np.outer(counts, counts)).max(axis=1)
    return sums / counts[:, None], np.median(between), np.median(within) if len(within) else 1.0
