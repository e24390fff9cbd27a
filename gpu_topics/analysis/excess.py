"""Whether some documents hold more of a topic than chance allows.

Throughout, `volume` of `total` documents hold `hits` of the topic's `size` documents.
"""

from typing import Any

import numpy as np
from scipy.special import betainc, xlogy

LEAST_ODDS = 1.5  # among a million documents, far smaller changes are certain but of no interest


def is_excess(hits: Any, size: Any, volume: Any, total: float, level: float) -> np.ndarray:
    """The share is clearly higher than elsewhere, with a chance below `level` of being so."""
    is_large = hits * (total - volume - size + hits) > LEAST_ODDS * (size - hits) * (volume - hits)
    return is_large & (bound_chance(hits, size, volume, total) < level)


def bound_chance(hits: Any, size: Any, volume: Any, total: float) -> np.ndarray:
    """At most the chance of so many hits or more.

    The exact, hypergeometric tail is slow and needs whole numbers. A binomial's lies above it.
    """
    draws, share = np.minimum(size, volume), np.maximum(size, volume) / total
    chances = betainc(hits, np.maximum(draws - hits + 1, 1), np.minimum(share, 1))
    return np.where(hits > draws * share, chances, 1)


def score_excess(hits: Any, size: Any, volume: Any, total: float) -> np.ndarray:
    """The log-likelihood ratio of two shares, among these documents and elsewhere, against one."""

    def likelihood(part: Any, whole: Any) -> np.ndarray:
        share = np.clip(part / np.maximum(whole, 1e-9), 1e-12, 1 - 1e-12)
        return xlogy(part, share) + xlogy(whole - part, 1 - share)

    outside = likelihood(size - hits, total - volume)
    return likelihood(hits, volume) + outside - likelihood(size, total)
