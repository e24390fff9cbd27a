"""The first-use checks of the device's own kernels. See `proof.py`."""

import numpy as np

from gpu_topics.runtime.device.cuda import CudaDevice


def check_sparse_dense(device: CudaDevice) -> None:
    rng = np.random.default_rng(0)
    for dtype, density in ((np.float16, 0.9), (np.float32, 0.1)):  # long rows, then short ones
        matrix = (rng.random((5, 100)) * (rng.random((5, 100)) < density)).astype(np.float32)
        dense = rng.standard_normal((100, 40)).astype(dtype)
        found = device.sparse_dense(device.csr(matrix), device.asarray(dense))
        np.testing.assert_allclose(device.to_host(found), np.dot(matrix, dense), atol=1e-3)


def check_row_products(device: CudaDevice) -> None:
    rng = np.random.default_rng(0)
    left = rng.standard_normal((20, 72)).astype(np.float16)
    right = rng.standard_normal((20, 72), np.float32)
    left_rows, right_rows = rng.integers(20, size=(2, 35))
    found = device.row_products(*map(device.asarray, (left, left_rows, right, right_rows)))
    expected = np.vecdot(left[left_rows], right[right_rows])
    np.testing.assert_allclose(device.to_host(found), expected, atol=1e-3)
