"""An approximate graph is checked against exact search for a sample of its points."""

import numpy as np

from gpu_topics.runtime.progress import log

CHECKED_POINTS = 512
RECALL_FLOOR = 0.96  # 0.95 and two standard errors of the sample
ROUNDING = 1e-6  # of a distance in float32, for vectors of about unit length


def checked_rows(count: int, rng: np.random.Generator) -> np.ndarray:
    return rng.choice(count, min(count, CHECKED_POINTS), replace=False)


def recall(distances: np.ndarray, true_distances: np.ndarray) -> float:
    """The share of neighbours that are as near as the true k-th, so that ties count as found."""
    return float((distances[:, 1:] <= true_distances[:, -1:] + ROUNDING).mean())


def report_shortfall(estimate: float) -> None:
    log.info(f"About {estimate:.0%} of the nearest neighbours were found: searching more widely.")
