from unittest import mock

import numpy as np
import pytest
import scipy.sparse

from gpu_topics.runtime import arrays
from gpu_topics.runtime.device import Device


@pytest.mark.parametrize("seed", range(3))
def test_best_and_top_in_group_match_a_loop(device, seed):
    rng = np.random.default_rng(seed)
    scores = rng.integers(-4, 5, 200).astype(np.float32) / 2
    groups = rng.choice([0, 1, 2, 4, 6], 200, p=[0.5, 0.3, 0.18, 0.01, 0.01]).astype(np.int32)
    on_device = device.asarray(scores), device.asarray(groups)
    ids = device.xp.arange(200)
    best = device.to_host(arrays.best_in_group(on_device[0], ids, on_device[1], 8, device))
    top = device.to_host(arrays.top_in_group(*on_device, 8, 5, device))
    for group in range(8):
        members = np.flatnonzero(groups == group).tolist()
        assert best[group] == max(members, key=lambda i: (scores[i], i), default=-1)
        ranked = sorted(members, key=lambda i: -scores[i])[:5]
        assert top[group].tolist() == ranked + [-1] * (5 - len(ranked))


@pytest.mark.parametrize("seed", range(3))
def test_row_sums_are_exact_in_any_batches(device, seed):
    rng = np.random.default_rng(seed)
    dense = rng.integers(0, 2**20, (60, 17)) * (rng.random((60, 17)) < 0.3)
    groups, copies = rng.integers(-1, 5, 60).astype(np.int32), rng.integers(1, 9000, 60)
    expected = [(dense * copies[:, None])[groups == group].sum(axis=0) for group in range(6)]
    device.memory_budget = 50_000
    matrix = scipy.sparse.csr_matrix(dense, dtype=np.int32)
    sums = arrays.sum_host_rows(matrix, groups, 6, device, copies)
    np.testing.assert_array_equal(sums.toarray(), expected)


def test_row_sums_of_nothing(device):
    empty = scipy.sparse.csr_matrix((4, 0), dtype=np.int32)
    assert arrays.sum_host_rows(empty, np.zeros(4, np.int32), 2, device).shape == (2, 0)


def test_vector_sums_and_products(device):
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(90, 37)).astype(np.float16)
    groups = rng.integers(-1, 4, 90).astype(np.int32)
    on_device = device.asarray(vectors, device.vector_dtype)
    sums = arrays.group_vector_sums(on_device, device.asarray(groups), 5, device)
    expected = np.array([vectors[groups == g].astype(float).sum(axis=0) for g in range(5)])
    np.testing.assert_allclose(device.to_host(sums), expected, atol=1e-4)
    points = np.flatnonzero(groups >= 0)
    rows = device.asarray(groups[points])
    products = arrays.paired_products(on_device, device.asarray(points), sums, rows, device)
    reference = (vectors[points] * expected[groups[points]]).sum(axis=1)
    np.testing.assert_allclose(device.to_host(products), reference, atol=1e-3)


def test_the_sums_of_many_batches_leave_the_device_once(device, monkeypatch):
    rng = np.random.default_rng(0)
    dense, groups = rng.integers(3, size=(3000, 20)), rng.integers(-1, 4, size=3000)
    matrix, downloads = scipy.sparse.csr_matrix(dense), mock.Mock(wraps=arrays.csr_on_host)
    monkeypatch.setattr(arrays, "csr_on_host", downloads)
    device.memory_budget = 3_000_000
    sums = arrays.sum_host_rows(matrix, groups, 4, device).toarray()
    np.testing.assert_array_equal(sums, [dense[groups == group].sum(axis=0) for group in range(4)])
    assert downloads.call_count == 1
    np.testing.assert_array_equal(
        arrays.count_host_columns(matrix, device), (dense > 0).sum(axis=0)
    )


def test_threads_change_no_sum_on_a_cpu(monkeypatch):
    rng = np.random.default_rng(0)
    matrix = scipy.sparse.csr_matrix(rng.integers(5, size=(300, 40)) // 3)
    groups, vectors = rng.integers(-1, 9, size=300), rng.normal(size=(300, 7)).astype(np.float32)

    def add_up():
        rows = arrays.sum_host_rows(matrix, groups, 11, Device()).toarray()
        return rows, arrays.group_vector_sums(vectors, groups, 11, Device())

    alone = add_up()
    monkeypatch.setattr("pyarrow.cpu_count", lambda: 5)
    monkeypatch.setattr("gpu_topics.runtime.device.base.WORK_PER_THREAD", 1)
    np.testing.assert_equal(add_up(), alone)


def test_fractional_counts_are_not_rounded(device):
    dense = np.random.default_rng(0).random((30, 5), np.float32)
    sums = arrays.sum_host_rows(scipy.sparse.csr_matrix(dense), np.arange(30) % 2, 2, device)
    np.testing.assert_allclose(sums.toarray(), dense.reshape(15, 2, 5).sum(axis=0), rtol=1e-5)
