"""Where the points stand before the first epoch."""

import numpy as np
from threadpoolctl import threadpool_limits

from gpu_topics.runtime.device import Array, Device, Sparse

PCA_SAMPLE = 4096
POWER_ITERATIONS = 6
SMOOTHING_STEPS = 6
START_RADIUS = 5.0  # root mean square distance from the centre
JITTER = 0.01  # parts duplicates, and fills the dimensions that the data lack
JITTER_ROWS = 4093  # then the noise repeats, so that the host's work does not grow with n


def start_layout(
    vectors: Array, fuzzy: Sparse, n_components: int, rng: np.random.Generator, device: Device
) -> Array:
    """Principal components, averaged over the graph a few times.

    Averaging tends towards a spectral start, but cannot fail to converge and needs no special case
    for a disconnected graph.
    """
    xp = device.xp
    count = len(vectors)
    layout = xp.zeros((count, n_components), np.float32)
    step = device.rows_per_batch(4 * vectors.shape[1])
    with threadpool_limits(1, "blas"):  # its rounding follows the number of threads
        axes = device.asarray(principal_axes(vectors, n_components, rng, device))
        for start in range(0, count, step):
            batch = vectors[start : start + step].astype(np.float32, copy=False)
            layout[start : start + step, : axes.shape[1]] = batch @ axes

    degrees = device.sparse_dense(fuzzy, xp.ones((count, 1), np.float32))
    for _ in range(SMOOTHING_STEPS):
        layout = (layout + device.sparse_dense(fuzzy, layout)) / (1 + degrees)
    layout -= layout.mean(axis=0)
    radius = xp.sqrt((layout * layout).sum(axis=1).mean())
    layout *= START_RADIUS / xp.maximum(radius, 1e-6)

    noise = rng.standard_normal((min(count, JITTER_ROWS), n_components), np.float32)
    return layout + device.asarray(JITTER * noise)[xp.arange(count) % len(noise)]


def principal_axes(
    vectors: Array, n_components: int, rng: np.random.Generator, device: Device
) -> np.ndarray:
    """Orthonormal columns that roughly span the leading components, by subspace iteration."""
    count, width = vectors.shape
    rows = np.sort(rng.choice(count, min(count, PCA_SAMPLE), replace=False))
    sample = vectors[device.asarray(rows)].astype(np.float32)
    sample -= sample.mean(axis=0)
    axes = rng.standard_normal((width, min(width, n_components)), np.float32)
    for _ in range(POWER_ITERATIONS):
        axes = np.linalg.qr(device.to_host(sample.T @ (sample @ device.asarray(axes))))[0]
    return axes
