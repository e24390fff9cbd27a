"""Which clusters of new documents an earlier model does not know."""

import numpy as np

from gpu_topics.device import Array, Device
from gpu_topics.landmarks import Landmarks
from gpu_topics.landmarks.rule import nearest_landmarks
from gpu_topics.sources import VectorSource

# A cluster is new if its cosine distance to the old landmarks is this many times both its distance
# to its own centre and that of the old members. Either ratio is near or below 1 for a known theme.
NOVEL_RATIO = 1.15


class ComparedVectors:
    """A source that notes the nearest of some earlier landmarks for all that is read from it."""

    def __init__(
        self, source: VectorSource, count: int, landmarks: Landmarks, device: Device
    ) -> None:
        self.source, self.dimension = source, source.dimension
        self.landmarks, self.device = landmarks, device
        self.rows, self.similarities = np.zeros(count, np.int32), np.zeros(count, np.float32)

    def read(self, positions: np.ndarray) -> Array:
        vectors = self.source.read(positions)
        nearest = nearest_landmarks(vectors, self.landmarks, self.device)
        self.rows[positions], self.similarities[positions] = nearest
        return vectors


def novel_leaves(
    compared: ComparedVectors,
    positions: np.ndarray,
    leaves: np.ndarray,
    centers: np.ndarray,
    group_of_leaf: np.ndarray,
) -> np.ndarray:
    """Marks the leaves that the earlier landmarks cover poorly.

    The outlier rule cannot tell: most documents of a new theme are near enough to some old topic.

    Args:
        leaves: The leaf of the text at each of `positions`.
    """
    sizes = np.bincount(leaves, minlength=len(centers))

    def distances(similarities: np.ndarray) -> np.ndarray:
        return 1 - np.bincount(leaves, similarities, len(sizes)) / np.maximum(sizes, 1)

    to_old = distances(compared.similarities[positions])
    usual = distances(compared.landmarks.typical[compared.rows[positions]])
    # A member's mean cosine to the sum of the others follows from the length of the centre.
    to_sum = sizes * (centers.astype(np.float64) ** 2).sum(axis=1)
    to_own = 1 - (to_sum - 1) / np.sqrt(np.maximum((sizes - 2) * to_sum + 1, 1e-6))
    is_apart = (to_old > to_own) & (sizes > 1) & (group_of_leaf >= 0)
    is_clear = is_apart & (to_old > NOVEL_RATIO * np.maximum(to_own, usual))
    # The fringe of a new theme is less clear than its core, and goes with it.
    return is_apart & np.isin(group_of_leaf, group_of_leaf[is_clear])
