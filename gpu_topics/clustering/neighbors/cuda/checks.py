"""The first-use checks of the neighbour kernels. See `runtime/device/proof.py`."""

import numpy as np

from gpu_topics.clustering.neighbors.cuda.descent import CudaDescent
from gpu_topics.clustering.neighbors.cuda.exact import Points, euclidean_points, exact_search
from gpu_topics.runtime.device import Array, CudaDevice

COUNT, DIMENSIONS, LOCAL_DIMENSIONS, K = 200, 72, 6, 15
LEAST_RECALL = 0.97


def check_norms(device: CudaDevice) -> None:
    points, _ = _make_points(device)
    found = euclidean_points(points.vectors, device).biases
    np.testing.assert_allclose(device.to_host(found), device.to_host(points.biases), atol=1e-4)


def check_search(device: CudaDevice) -> None:
    points, truth = _make_points(device)
    for k in (K, 32):  # the two variants that a fit takes
        distances = _check_distances(*exact_search(points, points, k, device), truth, device)
        np.testing.assert_allclose(distances, np.sort(truth)[:, :k], atol=1e-3)


def check_descent(device: CudaDevice) -> None:
    """From random lists, so that all that is found is the descent's work."""
    points, truth = _make_points(device)
    rng = np.random.default_rng(0)
    descent = CudaDescent(points, K, device, rng)
    others = np.argsort(rng.random(truth.shape))[:, : descent.lists.shape[1]]
    bits = np.take_along_axis(truth, others, 1).view(np.uint32) | np.uint32(1 << 31)
    keys = bits.astype(np.uint64) << np.uint64(32) | (2 * others).astype(np.uint64)
    descent.lists = device.asarray(np.sort(keys))
    descent.descend()
    distances = _check_distances(*descent.neighbors(), truth, device)
    recall = (distances[:, : K - 1] <= np.sort(truth)[:, K - 1 : K] + 1e-4).mean()
    if not recall >= LEAST_RECALL:
        raise AssertionError(f"it found {recall:.0%} of the nearest neighbours")


def _make_points(device: CudaDevice) -> tuple[Points, np.ndarray]:
    """Points on the device, and the distances between them."""
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(COUNT, LOCAL_DIMENSIONS)) @ rng.normal(
        scale=0.05, size=(LOCAL_DIMENSIONS, DIMENSIONS)
    )
    vectors = vectors.astype(np.float16).astype(np.float32)
    biases = np.vecdot(vectors, vectors) / 2
    truth = np.maximum(biases + biases[:, None] - vectors @ vectors.T, 0)
    return Points(device.asarray(vectors, np.float16), device.asarray(biases)), truth


def _check_distances(
    indices: Array, distances: Array, truth: np.ndarray, device: CudaDevice
) -> np.ndarray:
    """The distances on the host, once they are known to be those of the indices."""
    distances = device.to_host(distances)
    expected = np.take_along_axis(truth, device.to_host(indices), 1)
    np.testing.assert_allclose(distances, expected, atol=1e-3)
    return distances
