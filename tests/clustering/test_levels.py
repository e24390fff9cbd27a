import itertools

import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.sparse import csr_matrix
from sklearn.metrics import adjusted_rand_score

from gpu_topics.clustering.levels import (
    LeafSets,
    cut,
    find_groups,
    find_partition,
    find_themes,
    force_partition,
    grow_leaves,
    label_ties,
    level_sizes,
    measure_points,
    merge_order,
)
from gpu_topics.runtime.device import IntegerCsr


def planted_graph(rng, sizes, inside=0.4, outside=0.01):
    blocks = np.repeat(np.arange(len(sizes)), sizes)
    chance = np.where(blocks[:, None] == blocks, inside, outside)
    upper = np.triu(rng.random(chance.shape) < chance, 1) * rng.integers(8, 11, chance.shape)
    return csr_matrix(upper + upper.T), blocks


def on_device(graph, device):
    return IntegerCsr(*map(device.asarray, (graph.data, graph.indices, graph.indptr)), graph.shape)


def block_sets(ties, directions, sizes):
    return LeafSets(
        csr_matrix(ties), 0.7 * np.eye(8, dtype=np.float32)[directions], np.array(sizes)
    )


@pytest.mark.parametrize("seed", range(8))
def test_every_cut_is_exact_and_nested_and_the_groups_are_one(seed):
    rng = np.random.default_rng(seed)
    count = int(rng.integers(1, 40))
    ties = planted_graph(rng, [count], inside=rng.choice([0, 0.05, 0.5]))[0]
    groups = rng.integers(0, rng.integers(1, 9), count) * 3
    centers = rng.normal(size=(count, 4)).round(seed % 2) * (seed > 0)
    order = merge_order(LeafSets(ties, centers, rng.integers(0, 30, count)), groups, groups // 7)
    cuts = [cut(order, size) for size in range(count, 0, -1)]
    assert [len(set(labels)) for labels in cuts] == list(range(count, 0, -1))
    for fine, coarse in itertools.pairwise(cuts):
        assert len(set(zip(fine, coarse, strict=True))) == len(set(fine))
    assert adjusted_rand_score(cut(order, len(set(groups))), groups) == 1
    assert adjusted_rand_score(cut(order, len(set(groups // 7))), groups // 7) == 1


def test_without_edges_the_order_is_wards():
    centers = np.random.default_rng(0).normal(size=(30, 5))
    order = merge_order(
        LeafSets(csr_matrix((30, 30)), centers, np.ones(30)), np.arange(30), np.arange(30)
    )
    tree = linkage(centers, "ward")
    for size in (2, 5, 11, 20):
        assert adjusted_rand_score(cut(order, size), fcluster(tree, size, "maxclust")) == 1


@pytest.mark.parametrize("seed", range(4))
def test_groups_are_the_planted_blocks_of_topics(seed):
    rng = np.random.default_rng(seed)
    ties, blocks = planted_graph(rng, [8, 12, 10, 6, 9], 0.8, 0.02)
    centers = (np.eye(8)[blocks] + rng.normal(0, 0.2, (45, 8))) / 2
    order = rng.permutation(45)
    leaves = LeafSets(ties[order][:, order], centers[order], np.full(45, 20))
    topics = np.unique(100 * blocks + np.arange(45) // 2, return_inverse=True)[1][order]
    assert adjusted_rand_score(find_groups(leaves, topics), blocks[order]) == 1


@pytest.mark.parametrize(("count", "groups"), [(1, 1), (20, 20), (100, 20), (900, 40)])
def test_topics_with_no_graph_are_grouped_only_if_they_are_many(count, groups):
    centers = np.random.default_rng(0).normal(size=(count, 5))
    leaves = LeafSets(csr_matrix((count, count)), centers, np.ones(count))
    assert len(set(find_groups(leaves, np.arange(count)))) == groups


def test_a_small_theme_stays_and_a_large_one_is_whole():
    # Leaves 0 to 2 are one theme. Leaf 3 has many edges to it, but lies elsewhere.
    ties = np.diag([9000, 9000, 9000, 200, 20_000])
    ties[:3, :3] += 900
    ties[0, 3] = ties[3, 0] = 80
    sizes = [500, 500, 500, 12, 900]
    assert find_themes(block_sets(ties, [0, 0, 0, 1, 2], sizes)).tolist() == [0, 0, 0, 1, 2]
    assert find_themes(block_sets(ties, [0, 0, 0, 0, 2], sizes)).tolist() == [0, 0, 0, 0, 1]


def test_leaves_that_keep_few_of_their_edges_are_no_themes():
    ties = np.diag([200, 200, 200, 200, 5000])
    ties[:4, :4] += 100
    assert find_themes(block_sets(ties, range(5), [20] * 5)).tolist() == [0, 1, 2, 3, 4]
    ties[range(4), range(4)] = 100
    assert len(set(find_themes(block_sets(ties, range(5), [20] * 5)))) < 5


def test_equal_sets_merge_in_few_rounds(monkeypatch):
    rounds, unite = [], LeafSets.unite
    monkeypatch.setattr(LeafSets, "unite", lambda *given: rounds.append(1) or unite(*given))
    leaves = LeafSets(csr_matrix((1024, 1024)), np.zeros((1024, 4)), np.zeros(1024))
    assert len(merge_order(leaves, np.arange(1024), np.zeros(1024, int))) == 1023
    assert len(rounds) < 20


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


@pytest.mark.parametrize("wanted", [None, 3])
def test_a_partition_mends_noise_and_wrong_labels(device, wanted):
    rng = np.random.default_rng(0)
    graph, blocks = planted_graph(rng, [60, 90, 70])
    vectors = np.eye(8)[blocks] + rng.normal(0, 0.1, (len(blocks), 8))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    clusters = blocks * 3 + rng.integers(0, 3, len(blocks))
    clusters[rng.random(len(blocks)) < 0.5] = -1
    clusters[::25] = 0
    vectors = device.asarray(vectors, device.vector_dtype)
    points = measure_points(vectors, on_device(graph, device), device)
    leaves = grow_leaves(points, clusters, device)
    if wanted:
        leaves, topics, _ = force_partition(points, leaves, wanted, 3, device)
    else:
        leaves, topics, _ = find_partition(points, leaves, device)
    assert device.to_host(leaves).min() >= 0
    assert adjusted_rand_score(topics[device.to_host(leaves)], blocks) == 1
