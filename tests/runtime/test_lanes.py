import numba
import numpy as np

from gpu_topics.runtime.lanes import WIDE, exp2, largest, load_wide, smallest, store, total


def test_wide_lanes_agree_with_numpy():
    @numba.njit
    def run(values, powers, whole, summary):
        for row in range(len(values)):
            lanes = load_wide(values, row, 0)
            store(powers, row, 0, exp2(lanes))
            store(whole, row, 0, lanes + 128)
            summary[row] = smallest(lanes), largest(lanes), total(lanes)

    values = np.random.default_rng(0).uniform(-127, 127, (50, WIDE)).astype(np.float32)
    powers, whole = np.empty_like(values), np.empty(values.shape, np.uint8)
    summary = np.empty((50, 3))
    run(values, powers, whole, summary)
    np.testing.assert_allclose(powers, np.exp2(values.clip(-120, 120)), rtol=6e-5)
    np.testing.assert_array_equal(whole, (values + 128).astype(np.uint8))
    expected = np.c_[values.min(1), values.max(1), values.sum(1)]
    np.testing.assert_allclose(summary, expected, atol=1e-3)
