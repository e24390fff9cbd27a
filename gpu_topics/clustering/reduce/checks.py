"""The first-use check of `kernels/umap_epoch.cu`. See `runtime/device/proof.py`."""

from typing import Any

import numpy as np

from gpu_topics.clustering.reduce import cuda, epoch
from gpu_topics.clustering.reduce.cpu import random_bits
from gpu_topics.runtime.device import CudaDevice

COUNT, DIMENSIONS = 150, 5


def check_epoch(device: CudaDevice) -> None:
    """Two epochs, since Adam's first step shows only the sign of a force."""
    rng = np.random.default_rng(0)
    start = rng.standard_normal((COUNT, DIMENSIONS), np.float32)
    neighbors = rng.integers(COUNT, size=(1, epoch.POSITIVES, COUNT), dtype=np.int32)
    scalars = np.array([1.9, 0.8, 2, 0.1], np.float32)
    epochs = [epoch.Epoch._make([*scalars, np.uint32(key)]) for key in (1, 2)]
    found = cuda.optimize(device.asarray(start.copy()), device.asarray(neighbors), epochs, device)

    layout, momentum, variance = start.astype(np.float64), 0.0, 0.0
    for each in epochs:
        force = _sum_forces(layout, neighbors[0], each)
        momentum = momentum + (1 - epoch.MOMENTUM_DECAY) * (force - momentum)
        variance = variance + (1 - epoch.VARIANCE_DECAY) * (force**2 - variance)
        layout = layout + each.step * momentum / np.sqrt(variance + epoch.TINY)
    np.testing.assert_allclose(device.to_host(found), layout, atol=5e-3)


def _sum_forces(layout: np.ndarray, neighbors: np.ndarray, each: epoch.Epoch) -> Any:
    keys = [random_bits(int(each.key), group) for group in range(-(-COUNT // epoch.GROUP))]
    bits = np.array([[random_bits(key, draw) for key in keys] for draw in range(epoch.NEGATIVES)])
    strangers = (bits * COUNT >> 32)[:, np.arange(COUNT) // epoch.GROUP]
    deltas = layout - layout[np.vstack([neighbors, strangers])]
    squared = (deltas**2).sum(axis=2, keepdims=True) + epoch.TINY
    odds = each.a * squared**each.b
    pulls, pushes = -odds / squared, each.repulsion / (epoch.SOFTENING + squared)
    scales = np.vstack([pulls[: len(neighbors)], pushes[len(neighbors) :]]) / (1 + odds)
    return (scales * deltas).sum(axis=0)
