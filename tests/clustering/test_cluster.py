"""The spanning tree against dense references, and its clusters against scikit-learn's."""

from unittest import mock

import numpy as np
import pytest
from sklearn.cluster._hdbscan._linkage import MST_edge_dtype, make_single_linkage
from sklearn.cluster._hdbscan._tree import tree_to_labels
from sklearn.metrics import adjusted_rand_score

from gpu_topics.clustering.cluster import (
    SpanningTree,
    condense,
    cpu,
    select_clusters,
    spanning_tree,
)
from gpu_topics.runtime.device import Device, select_engine
from tests.conftest import needs_cupy
from tests.simulated import counters, simulated_cuda
from tests.support.points import assert_exact, blobs, edges_by_row


def tree_of(points, min_samples, device):
    engine = select_engine("builtin", device)
    return spanning_tree(device.asarray(points, np.float32), min_samples, device, engine)


def grid(count, dim):
    """Ties and duplicates everywhere."""
    return np.random.default_rng(1).integers(7, size=(count, dim)).astype(np.float32)


@pytest.mark.parametrize(
    ("points", "min_samples"),
    [
        pytest.param(blobs(1500, 5), 10, id="blobs"),
        pytest.param(blobs(1025, 5), 1, id="one past a power of two"),
        pytest.param(blobs(1100, 5), 1000, id="huge min_samples"),
        pytest.param(blobs(700, 5) * 1e-3 + 100, 5, id="far from the origin"),
        pytest.param(blobs(300, 1), 4, id="one dimension"),
        pytest.param(blobs(400, 64), 7, id="64 dimensions"),
        pytest.param(grid(900, 5), 3, id="ties"),
        pytest.param(grid(600, 1), 20, id="duplicates"),
        pytest.param(np.ones((200, 5), np.float32), 10, id="all identical"),
        pytest.param(blobs(2, 5), 10, id="two points"),
        pytest.param(blobs(5, 5), 10, id="fewer points than min_samples"),
        pytest.param(blobs(33, 5), 2, id="two leaves"),
    ],
)
def test_tree_is_exact(device, points, min_samples):
    assert_exact(tree_of(points, min_samples, device), points, min_samples)


@pytest.mark.parametrize("seed", range(8))
def test_tree_is_exact_on_random_mixtures(device, seed):
    rng = np.random.default_rng(seed)
    count, min_samples = int(rng.integers(3, 400)), int(rng.integers(1, 30))
    points = np.round(blobs(count, 5, seed), int(rng.integers(3)))[rng.integers(count, size=count)]
    assert_exact(tree_of(points, min_samples, device), points, min_samples)


def test_tree_does_not_depend_on_thread_order_or_batches(device):
    points = grid(9000, 5) if device.name == "cpu" else grid(1500, 5)
    first = tree_of(points, 5, device)
    for budget in (100_000, 300_000, 1_000_000):
        device.memory_budget = budget
        np.testing.assert_equal(first, tree_of(points, 5, device))


def leaves_scanned_on_a_cpu(points, monkeypatch):
    """The walks run as plain Python here, so that their calls can be counted."""
    scans = mock.Mock(wraps=cpu.leaf_distances)
    with monkeypatch.context() as patch:
        patch.setattr(cpu, "leaf_distances", scans)
        for walk in ("find_core", "find_edges"):
            patch.setattr(cpu, walk, getattr(cpu, walk).py_func)
        tree_of(points, 10, Device())
    return scans.call_count


def loads_on_cuda(points, monkeypatch):
    with simulated_cuda() as cuda:
        tree_of(points, 10, cuda)
    return counters.read_only_loads.total()


@pytest.mark.parametrize("distinct", [None, 3], ids=["distinct points", "duplicates"])
@pytest.mark.parametrize(
    ("work", "count"),
    [(leaves_scanned_on_a_cpu, 250), pytest.param(loads_on_cuda, 1000, marks=needs_cupy)],
)
def test_work_is_far_from_quadratic(work, count, distinct, monkeypatch):
    small, large = (
        work(blobs(size, 5)[np.arange(size) % (distinct or size)], monkeypatch) / size
        for size in (count, 8 * count)
    )
    assert 0 < large < 3.5 * small  # 8 times if every point met every leaf


def test_one_point_has_no_edges_and_is_noise(device):
    labels, strengths = select_clusters(condense(tree_of(blobs(1, 5), 5, device), 2), "eom")
    assert (labels.tolist(), strengths.tolist()) == ([-1], [0])


@pytest.mark.parametrize("value", [np.nan, np.inf, 1e30])
def test_unusable_coordinates_are_refused(device, value):
    points = blobs(50, 5)
    points[7, 2] = value
    with pytest.raises(ValueError, match="NaN or values beyond"):
        tree_of(points, 5, device)


@pytest.mark.parametrize("method", ["leaf", "eom"])
@pytest.mark.parametrize(("seed", "min_cluster_size"), [(0, 2), (1, 5), (2, 15), (3, 60), (4, 900)])
def test_clusters_equal_scikit_learns(method, seed, min_cluster_size):
    tree = tree_of(blobs(1500, 2, seed), 4, Device())
    # Both read the same tree, since tied edges may be merged in any order.
    linkage = make_single_linkage(np.array(list(map(tuple, edges_by_row(tree))), MST_edge_dtype))
    expected, expected_strengths = tree_to_labels(linkage, min_cluster_size, method)
    labels, strengths = select_clusters(condense(tree, min_cluster_size), method)
    assert labels.dtype == np.int32
    assert labels.max() == expected.max()
    np.testing.assert_array_equal(labels < 0, expected < 0)
    assert adjusted_rand_score(labels, expected) == 1
    np.testing.assert_allclose(strengths, expected_strengths, rtol=1e-5)


@pytest.mark.parametrize("method", ["leaf", "eom"])
def test_duplicates_are_never_split(method):
    # Three runs of 40 duplicates, chained in an order that makes large fragments first.
    inner = np.array([point for point in range(119) if point % 40 != 39])
    sources = np.r_[inner[np.argsort(inner % 10 == 9, kind="stable")], 39, 79].astype(np.int32)
    tree = SpanningTree(sources, sources + 1, np.float32([0] * 117 + [1, 5]), np.arange(120))
    labels, strengths = select_clusters(condense(tree, 5), method)
    assert adjusted_rand_score(labels, np.arange(120) // 40) == 1
    assert labels.min() == 0
    np.testing.assert_array_equal(strengths, 1)


def test_duplicates_leave_their_cluster_mates_some_strength():
    cloud = np.random.default_rng(0).normal(size=(400, 2))
    cloud[200:] += 30
    cloud[:20] = 0
    labels, strengths = select_clusters(condense(tree_of(cloud, 5, Device()), 80), "eom")
    assert adjusted_rand_score(labels, np.arange(400) // 200) == 1
    np.testing.assert_array_equal(strengths[:20], 1)
    assert np.median(strengths[20:200]) > 0.2


def test_identical_points_are_noise():
    condensed = condense(tree_of(np.ones((50, 5)), 5, Device()), 5)
    labels, strengths = select_clusters(condensed, "leaf")
    assert set(labels) == {-1}
    assert set(strengths) == {0}


def test_a_hierarchy_fifty_thousand_levels_deep():
    pairs = np.arange(0, 100_000, 2, dtype=np.int32)
    weights = np.r_[np.full(len(pairs), 0.1), np.arange(1, len(pairs))].astype(np.float32)
    sources = np.r_[pairs, pairs[:-1] + 1]
    tree = SpanningTree(sources, sources + 1, weights, np.arange(100_000))
    labels, _ = select_clusters(condense(tree, 2), "eom")
    np.testing.assert_array_equal(labels[::2], labels[1::2])
    assert len(set(labels)) == len(pairs)


def test_bad_arguments_are_named():
    tree = tree_of(blobs(50, 2), 3, Device())
    with pytest.raises(ValueError, match="min_samples must be at least 1, not 0"):
        tree_of(blobs(50, 2), 0, Device())
    with pytest.raises(ValueError, match="min_cluster_size must be at least 2, not 1"):
        condense(tree, 1)
    with pytest.raises(ValueError, match="not 'best'"):
        select_clusters(condense(tree, 5), "best")
