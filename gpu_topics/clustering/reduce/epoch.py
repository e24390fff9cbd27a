"""What one epoch of the layout takes.

kernels/umap_epoch.cu repeats these constants. numba's cache freezes them, so delete __pycache__
after a change.
"""

from typing import NamedTuple

import numpy as np

USUAL_EPOCHS = 200
GROUP = 128  # consecutive points that share their negative samples
POSITIVES = 8  # neighbours that attract a point in each epoch
NEGATIVES = 16  # random points that repel it
MOMENTUM_DECAY, VARIANCE_DECAY = 0.8, 0.99  # Adam's beta 1 and beta 2
SOFTENING = 0.01  # added to a squared distance: caps repulsion smoothly, in place of clipping
TINY = 1e-12  # keeps a zero out of divisions


class Epoch(NamedTuple):
    """The scalar arguments of an epoch, in the kernel's order."""

    a: np.float32  # similarity at distance d is 1 / (1 + a d^2b)
    b: np.float32
    repulsion: np.float32  # weight of a negative sample, relative to a neighbour
    step: np.float32  # learning rate, with Adam's bias corrections
    key: np.uint32  # picks the negative samples
