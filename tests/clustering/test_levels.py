import itertools

import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.sparse import csr_matrix
from sklearn.metrics import adjusted_rand_score

from gpu_topics.clustering.levels import cut, label_ties, level_sizes, merge_order, partition
from gpu_topics.clustering.levels.merging import communities
from gpu_topics.runtime.device import IntegerCsr


def planted_graph(rng, sizes, inside=0.4, outside=0.01):
    blocks = np.repeat(np.arange(len(sizes)), sizes)
    chance = np.where(blocks[:, None] == blocks, inside, outside)
    upper = np.triu(rng.random(chance.shape) < chance, 1) * rng.integers(8, 11, chance.shape)
    return csr_matrix(upper + upper.T), blocks


def on_device(graph, device):
    return IntegerCsr(*map(device.asarray, (graph.data, graph.indices, graph.indptr)), graph.shape)


def modularity(ties, groups):
    volumes = ties.sum(axis=1)
    expected = np.outer(volumes, volumes) / ties.sum()
    return (ties - expected)[groups[:, None] == groups].sum() / ties.sum()


@pytest.mark.parametrize("seed", range(8))
def test_every_cut_is_exact_and_nested_and_the_groups_are_one(seed):
    rng = np.random.default_rng(seed)
    count = int(rng.integers(1, 40))
    ties = planted_graph(rng, [count], inside=rng.choice([0, 0.05, 0.5]))[0]
    groups = rng.integers(0, rng.integers(1, 9), count) * 3
    centers = rng.normal(size=(count, 4)).round(seed % 2) * (seed > 0)
    order = merge_order(ties, centers, rng.integers(0, 30, count), groups, groups // 7)
    cuts = [cut(order, size) for size in range(count, 0, -1)]
    assert [len(set(labels)) for labels in cuts] == list(range(count, 0, -1))
    for fine, coarse in itertools.pairwise(cuts):
        assert len(set(zip(fine, coarse, strict=True))) == len(set(fine))
    assert adjusted_rand_score(cut(order, len(set(groups))), groups) == 1
    assert adjusted_rand_score(cut(order, len(set(groups // 7))), groups // 7) == 1


def test_without_edges_the_order_is_wards():
    centers = np.random.default_rng(0).normal(size=(30, 5))
    order = merge_order(csr_matrix((30, 30)), centers, np.ones(30), np.arange(30), np.arange(30))
    tree = linkage(centers, "ward")
    for size in (2, 5, 11, 20):
        assert adjusted_rand_score(cut(order, size), fcluster(tree, size, "maxclust")) == 1


@pytest.mark.parametrize("seed", range(4))
def test_communities_reach_the_planted_modularity(seed):
    ties, blocks = planted_graph(np.random.default_rng(seed), [20, 30, 25], 0.5, 0.04)
    dense = ties.toarray()
    assert modularity(dense, communities(ties, 1.0)) >= modularity(dense, blocks) - 1e-9


def test_a_small_island_stays_apart():
    ties = csr_matrix([[90_000, 0, 0], [0, 9_000, 20], [0, 20, 400]])
    assert len(set(communities(ties, 1.0))) == 3
    ties[2, 2] = 100
    assert len(set(communities(ties, 1.0))) == 2


def test_level_sizes():
    assert level_sizes(100, 12, 12) == (100, 48, 24, 12, 6, 3)
    assert level_sizes(400, 90, 17) == (400, 180, 90, 45, 17, 8, 4, 2)
    assert level_sizes(1, 1, 1) == (1,)


def test_label_ties_equal_the_dense_product(device):
    rng = np.random.default_rng(0)
    graph, _ = planted_graph(rng, [30, 30])
    labels = rng.integers(-1, 5, 60).astype(np.int32)
    members = (labels[:, None] == np.arange(6)).astype(int)
    ties = label_ties(on_device(graph, device), device.asarray(labels), 6, device)
    np.testing.assert_array_equal(ties.toarray(), members.T @ graph.toarray() @ members)


def test_partition_mends_noise_and_wrong_labels(device):
    rng = np.random.default_rng(0)
    graph, blocks = planted_graph(rng, [60, 90, 70])
    clusters = blocks * 3 + rng.integers(0, 3, len(blocks))
    clusters[rng.random(len(blocks)) < 0.5] = -1
    clusters[::25] = 0
    clusters = device.asarray(clusters, np.int32)
    leaves, groups = partition(
        device.asarray(np.eye(3)[blocks], device.vector_dtype),
        on_device(graph, device),
        clusters,
        9,
        device,
    )
    assert device.to_host(leaves).min() >= 0
    assert adjusted_rand_score(groups[device.to_host(leaves)], blocks) == 1
