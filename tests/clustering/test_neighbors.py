"""Exact search and the public graph, on every device, against float64 references."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from gpu_topics.clustering.neighbors import build_graph, cpu, euclidean, knn_graph, nearest
from gpu_topics.runtime.vectors import unit_vectors
from tests.support.points import assert_well_formed, normal


def on_host(arrays, device):
    return [device.to_host(array) for array in arrays]


def assert_exact(graph, truth, **tolerance):
    indices, distances = graph
    assert_well_formed(indices, distances)
    np.testing.assert_allclose(distances, np.take_along_axis(truth, indices, 1), **tolerance)
    np.testing.assert_allclose(distances, np.sort(truth)[:, : indices.shape[1]], **tolerance)


@pytest.mark.parametrize(
    ("queries", "base", "dimension", "k"),
    [
        (0, 5, 8, 2),
        (1, 1, 1, 1),
        (131, 257, 3, 16),
        (97, 300, 100, 17),
        (20, 40, 4096, 1),
        (33, 129, 40, 128),
        (5, 6500, 16, 32),  # several blocks share the base
    ],
)
def test_nearest_equals_a_stable_sort(device, queries, base, dimension, k):
    # Small integers: every product is exact, and many are tied or negative.
    rng = np.random.default_rng(k)
    queries, base = (rng.integers(-2, 3, (count, dimension)) for count in (queries, base))
    given = (device.asarray(values, device.vector_dtype) for values in (queries, base))
    indices, similarities = on_host(nearest(*given, k, device), device)
    products = queries @ base.T
    expected = np.argsort(-products, kind="stable")[:, :k]
    assert (indices.dtype, similarities.dtype) == (np.int32, np.float32)
    np.testing.assert_array_equal(indices, expected)
    np.testing.assert_array_equal(similarities, np.take_along_axis(products, expected, 1))


def test_a_query_ignores_its_batch_mates_and_copies_stay_tied(device):
    queries = unit_vectors(normal(150, 384), device)
    base = unit_vectors(np.tile(normal(67, 384, seed=1), (2, 1)), device)
    together = on_host(nearest(queries, base, 2, device), device)
    np.testing.assert_array_equal(together[0][:, 0] + 67, together[0][:, 1])
    for part in (slice(0, 1), slice(149, 150), slice(3, 10)):
        alone = on_host(nearest(queries[part], base, 2, device), device)
        np.testing.assert_array_equal(alone[0], together[0][part])
        np.testing.assert_array_equal(alone[1], together[1][part])


@pytest.mark.parametrize("k", [1, 2, 15, 128])
def test_exact_cosine_graph_with_copies(device, monkeypatch, k):
    monkeypatch.setattr(cpu, "BLOCK", 32)  # so that blocks off the diagonal serve both ways
    values = normal(333, 27)
    values[100:140] = 3 * values[7]
    graph = knn_graph(values, k, device=device)
    assert_exact(graph, cdist(values, values, "cosine"), atol=1e-3)


def remote_clusters():
    return normal(400, 5) + 1e7 * normal(4, 5, seed=1).repeat(100, axis=0)


EUCLIDEAN_DATA = {
    "offset": 1e9 + normal(300, 20),
    "huge": 1e20 * normal(300, 20).astype(np.float32),
    "tiny": 1e-20 * normal(300, 20).astype(np.float32),
    "outlier": np.vstack([normal(300, 20), np.full(20, 1e15)]),
    "remote clusters": remote_clusters(),
    "line": normal(900, 1),
    "integers with copies": np.random.default_rng(0).integers(0, 3, (300, 2)),
    "one value": np.zeros((40, 3)),
}


@pytest.mark.parametrize("name", EUCLIDEAN_DATA)
def test_euclidean_graph_at_any_offset_and_scale(device, monkeypatch, name):
    monkeypatch.setattr(euclidean, "LARGEST_GROUP", 200)
    values = EUCLIDEAN_DATA[name]
    graph = knn_graph(values, 6, metric="euclidean", device=device)
    assert_exact(graph, cdist(values, values), rtol=0.02)


def test_prepared_vectors_give_distances_that_are_not_squared(device):
    values = normal(100, 16).astype(np.float16)
    graph = build_graph(device.asarray(values), 5, device, metric="euclidean")
    assert_exact(on_host(graph, device), cdist(values, values), atol=1e-4)


@pytest.mark.parametrize("metric", ["cosine", "euclidean"])
def test_results_stay_where_the_input_was(cuda, metric):
    values = normal(50, 8)
    from_host = knn_graph(values, 4, metric, device=cuda)
    from_device = knn_graph(cuda.asarray(values), 4, metric, device=cuda)
    for host, resident in zip(from_host, from_device, strict=True):
        assert isinstance(host, np.ndarray) and isinstance(resident, cuda.xp.ndarray)
        np.testing.assert_array_equal(host, resident.get())


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"k": 0}, r"\(10\), not 0"),
        ({"k": 11}, r"\(10\), not 11"),
        ({"k": 2.5}, "whole number"),
        ({"metric": "manhattan"}, "cosine, euclidean"),
        ({"method": "fast"}, "auto, exact, nn_descent"),
        ({"X": np.ones(10)}, "2-D"),
        ({"X": np.ones((0, 4))}, r"\(0\), not 2"),
        ({"X": [[1, 2], [np.nan, 1]], "metric": "euclidean"}, "Row 1 "),
        ({"X": [[1, 2], [0, 0]]}, "Row 1 "),
    ],
)
def test_bad_arguments_are_explained(device, arguments, words):
    with pytest.raises(ValueError, match=words):
        knn_graph(**{"X": normal(10, 4), "k": 2, "device": device} | arguments)


def test_nearest_refuses_another_dimension(device):
    with pytest.raises(ValueError, match=r"4 dimensions.* 5"):
        nearest(device.asarray(normal(3, 4)), device.asarray(normal(3, 5)), 1, device)


def test_cuda_names_its_largest_k(cuda):
    with pytest.raises(ValueError, match="at most 128 neighbours, not 129"):
        knn_graph(normal(200, 4), 129, device=cuda)
