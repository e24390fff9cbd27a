"""How finely a model divides its documents, so that later ones can be divided alike."""

from typing import NamedTuple

import numpy as np

from gpu_topics.runtime.arrays import make_membership, normalize_vectors
from gpu_topics.runtime.device import Device
from gpu_topics.topics.editing.names import spread_to_leaves
from gpu_topics.topics.result import Topics

SAME_WHOLE = 0.5  # on the scale of `Grain`


class Grain(NamedTuple):
    """A scale for the cosines of parts: 0 is usual across neighbouring wholes, 1 within a whole.

    The parts are leaves and the wholes topics, or the parts topics and the wholes groups.
    """

    means: np.ndarray  # of each whole's parts, at unit length
    between: float
    within: float

    def compare(self, centers: np.ndarray) -> np.ndarray:
        """(centers, wholes) on this scale."""
        cosines = normalize_vectors(centers, Device()) @ self.means.T
        return (cosines - self.between) / max(self.within - self.between, 1e-6)

    def cluster(self, centers: np.ndarray) -> np.ndarray:
        """Makes wholes, from 0 on, of new parts."""
        if len(centers) < 2:
            return np.zeros(len(centers), np.int64)
        from scipy.cluster.hierarchy import fcluster, linkage

        border = self.between + SAME_WHOLE * (self.within - self.between)
        return fcluster(linkage(centers, "average", "cosine"), 1 - border, "distance") - 1


def measure_grain(centers: np.ndarray, wholes: np.ndarray) -> Grain:
    """From the centre and the whole of each part."""
    wholes = np.unique(wholes, return_inverse=True)[1]
    counts = np.bincount(wholes).astype(np.float32)
    means = (
        make_membership(wholes, len(counts))
        @ normalize_vectors(centers, Device())
        / counts[:, None]
    )
    means = means.astype(np.float32)
    products, several = means @ means.T, counts[counts > 1]
    within = (products.diagonal()[counts > 1] * several - 1) / (several - 1)
    np.fill_diagonal(products, 0)
    return Grain(means, np.median(products.max(axis=1)), np.median(within) if len(within) else 1.0)


def extend_groups(known: Topics, grown: Topics) -> np.ndarray:
    """The group of each leaf of `grown`, whose topics are those of `known` and perhaps more.

    Known topics keep their groups. A new one joins the nearest group, or else starts one.
    """
    groups = np.array([known.group_of_topic.get(topic, -1) for topic in grown.ids.tolist()])
    is_new = (groups < 0) & (grown.ids >= 0)
    if is_new.any():
        names, centers = np.unique(groups[groups >= 0]), grown.centers[is_new]
        grain = measure_grain(grown.centers[groups >= 0], groups[groups >= 0])
        nearness = grain.compare(centers)
        chosen, is_apart = names[nearness.argmax(axis=1)], nearness.max(axis=1) < SAME_WHOLE
        chosen[is_apart] = names[-1] + 1 + grain.cluster(centers[is_apart])
        groups[is_new] = chosen
    return spread_to_leaves(grown, groups)
