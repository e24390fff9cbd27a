"""Splits sets of vectors into cells of about equal size."""

import numpy as np

from gpu_topics.runtime.arrays import (
    best_in_group,
    group_sizes,
    group_totals,
    group_vector_sums,
    paired_products,
)
from gpu_topics.runtime.device import Array, Device

SPLIT_STEPS = 2


def split_cells(
    vectors: Array, cells: Array, cell_count: int, cell_size: float, device: Device
) -> tuple[Array, np.ndarray]:
    """Splits cells by 2-means to about `cell_size` points; gives their origins too."""
    xp, cells, origins = device.xp, cells.copy(), np.arange(cell_count)
    points = xp.flatnonzero(cells >= 0)
    for _ in range(len(cells).bit_length()):  # equal vectors never part
        sizes = group_sizes(cells[points], len(origins), device)
        is_large = sizes > 1.5 * cell_size
        points = points[is_large[cells[points]]]
        if not len(points):
            break
        slots = (xp.cumsum(is_large) - 1)[cells[points]]
        moves = _split(vectors, points, slots, sizes[is_large], device)
        cells[points] = xp.where(moves, len(origins) + slots, cells[points])
        origins = np.concatenate([origins, origins[device.to_host(is_large)]])
    return cells, origins


def _split(vectors: Array, points: Array, cells: Array, sizes: Array, device: Device) -> Array:
    """Which points lie on the far side of their cell, starting from its farthest point."""
    count = len(sizes)
    means = group_vector_sums(vectors, cells, count, device, points)
    means /= sizes[:, None].astype(np.float32)
    closeness = paired_products(vectors, points, means, cells, device)
    axes = vectors[best_in_group(-closeness, points, cells, count, device)] - means
    for step in range(SPLIT_STEPS + 1):
        middles = (axes * means).sum(axis=1)
        is_far = paired_products(vectors, points, axes, cells, device) > middles[cells]
        if step < SPLIT_STEPS:
            far_sizes = group_totals(is_far, cells, count, device).astype(np.float32)
            far_cells = device.xp.where(is_far, cells, -1)  # a mask would wait for the device
            far_sums = group_vector_sums(vectors, far_cells, count, device, points)
            axes = far_sums - far_sizes[:, None] * means
    return is_far
