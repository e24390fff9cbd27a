"""NN-Descent: recall, determinism and counted work."""

import sys
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from bench.corpora import cache_folder, corpus_embeddings
from gpu_topics.clustering.neighbors import cells, cpu, knn_graph, nn_descent
from gpu_topics.clustering.neighbors.cuda_search import euclidean_points, unpack
from gpu_topics.runtime.device import Device
from gpu_topics.runtime.vectors import unit_vectors
from tests.support.points import assert_well_formed, normal


def manifold(count, dimension, intrinsic=12):
    """No clusters to make the search easy, and the local dimension of text embeddings."""
    return normal(count, intrinsic) @ normal(intrinsic, dimension, seed=1)


def recall(indices, truth, tie=1e-6):
    radii = np.sort(truth)[:, indices.shape[1] - 1, None]
    return (np.take_along_axis(truth, indices, 1) <= radii + tie).mean()


def descend(values, k, cuda, seed=0):
    points = euclidean_points(unit_vectors(values, cuda), cuda)
    indices, distances, work = nn_descent.nn_descent(points, k, cuda, seed)
    return indices.get(), distances.get(), work


@pytest.mark.parametrize(
    ("count", "dimension", "k", "metric"),
    [
        (2, 3, 2, "cosine"),
        (31, 5, 20, "cosine"),
        (1501, 67, 15, "cosine"),
        (1201, 20, 15, "euclidean"),
        (301, 4096, 5, "cosine"),
        (701, 24, 128, "cosine"),
    ],
)
def test_recall_at_awkward_sizes(cuda, count, dimension, k, metric):
    values = manifold(count, dimension)
    indices, distances = knn_graph(values, k, metric, "nn_descent", cuda)
    truth = cdist(values, values, metric)
    assert_well_formed(indices, distances)
    np.testing.assert_allclose(distances, np.take_along_axis(truth, indices, 1), atol=1e-3)
    assert recall(indices, truth) >= 0.98


def test_the_descent_alone_mends_a_poor_start(cuda, monkeypatch):
    monkeypatch.setattr(cells, "PROBES", 1)
    monkeypatch.setattr(cells, "TRAINING_ROUNDS", 0)
    values = manifold(3000, 16)
    truth = cdist(values, values, "cosine")
    points = euclidean_points(unit_vectors(values, cuda), cuda)
    start = cells.search_cells(points, 32, 55, cuda, np.random.default_rng(0))
    assert recall(unpack(start.lists, 15, cuda)[0].get(), truth) < 0.6

    indices, _, work = descend(values, 15, cuda)
    assert recall(indices, truth) >= 0.99
    assert work.attempts == 1
    assert 2 <= work.iterations <= 10  # it converged
    assert work.join_vector_bytes <= work.iterations * 3000 * 64 * 16 * 2
    # Without the flags, the 32 forward candidates alone would be paired in every round.
    assert 3000 * 496 <= work.join_evaluations < work.iterations * 3000 * 496


def test_a_seed_fixes_the_result_whatever_the_order_of_threads(cuda):
    values = normal(1500, 32)  # hard enough that another seed finds other neighbours
    first, again, other = (descend(values, 15, cuda, seed) for seed in (1, 1, 2))
    np.testing.assert_array_equal(first[0], again[0])
    np.testing.assert_array_equal(first[1], again[1])
    assert first[2] == again[2]
    assert (first[0] != other[0]).any()


def test_many_copies_cost_no_more_and_mislead_nobody(cuda):
    values = manifold(3000, 16)
    values[1000:] = values[0]
    indices, distances = knn_graph(values, 15, method="nn_descent", device=cuda)
    assert_well_formed(indices, distances)
    assert recall(indices[:1000], cdist(values[:1000], values, "cosine")) >= 0.97
    assert distances[1000:].max() < 1e-5
    assert descend(values, 15, cuda)[2].evaluations < 3000 * 3000


def test_short_recall_widens_the_search(cuda, monkeypatch):
    monkeypatch.setattr(nn_descent, "MOST_ROUNDS", 0)
    values = normal(1200, 64)
    indices, _, work = descend(values, 15, cuda)
    assert work.attempts > 1
    assert recall(indices, cdist(values, values, "cosine")) >= 0.95


def test_a_cpu_mends_what_pynndescent_leaves(monkeypatch):
    values = normal(200, 8)
    truth = cdist(values, values, "cosine")
    widths = []

    def stand_in(vectors, metric, n_neighbors, **options):
        """Misses the nearest points at first, and always leaves one list unfilled."""
        widths.append(n_neighbors)
        missed = 5 if len(widths) == 1 else 0
        indices = np.argsort(truth)[:, missed : missed + n_neighbors]
        indices[3, 4:] = -1
        return SimpleNamespace(neighbor_graph=(indices, np.take_along_axis(truth, indices, 1)))

    monkeypatch.setitem(sys.modules, "pynndescent", SimpleNamespace(NNDescent=stand_in))
    monkeypatch.setattr(cpu, "PAIR_COST", 0)
    graph = knn_graph(values, 15, method="nn_descent", device="cpu")
    assert_well_formed(*graph)
    assert recall(graph.indices, truth) == 1
    assert widths == [26, 52]


@pytest.mark.slow
@pytest.mark.parametrize("corpus", ["banking77", "20ng"])
def test_recall_on_real_embeddings(cuda, corpus):
    faiss = pytest.importorskip("faiss")
    if not (cache_folder() / f"{corpus}.npy").exists():
        pytest.skip("needs the corpus's embeddings in GPU_TOPICS_CACHE")
    vectors = unit_vectors(corpus_embeddings(corpus), Device())
    radii = faiss.knn(vectors, vectors, 15, faiss.METRIC_INNER_PRODUCT)[0][:, -1]
    indices, _, work = descend(vectors, 15, cuda)
    # By similarity and not by index, because 20ng has hundreds of copies of the blank text.
    found = np.mean([np.vecdot(vectors, vectors[column]) >= radii - 1e-6 for column in indices.T])
    print(f"{corpus}: recall@15 {found:.4f}, {len(vectors)} points, {work}")
    assert found >= 0.95
    assert work.attempts == 1
    assert work.evaluations < len(vectors) ** 2 / 3


@pytest.mark.slow  # numba takes a minute to compile pynndescent
@pytest.mark.parametrize(
    ("values", "k", "metric"),
    [
        (manifold(3000, 32), 15, "cosine"),
        (manifold(3000, 32) + 1e4, 15, "euclidean"),
        (normal(3000, 128), 15, "cosine"),  # needs wider lists
        (normal(100, 8), 70, "cosine"),  # has neighbours at negative cosines
    ],
)
def test_pynndescent_on_a_cpu(values, k, metric):
    graph, again = (knn_graph(values, k, metric, "nn_descent", Device()) for _ in range(2))
    truth = cdist(values, values, metric)
    assert_well_formed(*graph)
    np.testing.assert_array_equal(graph.indices, again.indices)
    np.testing.assert_allclose(
        graph.distances, np.take_along_axis(truth, graph.indices, 1), atol=1e-4
    )
    assert recall(graph.indices, truth) >= 0.95
