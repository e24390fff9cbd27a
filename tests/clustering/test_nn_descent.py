"""The approximate graph: recall, determinism and counted work."""

import numpy as np
import pyarrow as pa
import pytest
from scipy.spatial.distance import cdist

from bench.corpora import cache_folder, corpus_embeddings
from gpu_topics.clustering.neighbors import FOR_TOPICS, approximate, build_graph, knn_graph
from gpu_topics.clustering.neighbors.approximate import Effort
from gpu_topics.clustering.neighbors.cpu import descent as cpu_descent
from gpu_topics.clustering.neighbors.cuda import descent as cuda_descent
from gpu_topics.clustering.neighbors.search import choose_backend
from gpu_topics.runtime.device import Device
from gpu_topics.runtime.vectors import unit_vectors
from tests.conftest import needs_cupy
from tests.simulated import counters, simulated_cuda
from tests.support.points import assert_well_formed, normal

ONE_PASS = Effort(0, 0)


def manifold(count, dimension, intrinsic=12):
    """No clusters to make the search easy, and the local dimension of text embeddings."""
    return normal(count, intrinsic) @ normal(intrinsic, dimension, seed=1)


def recall(indices, truth, tie=1e-6):
    radii = np.sort(truth)[:, indices.shape[1] - 1, None]
    return (np.take_along_axis(truth, indices, 1) <= radii + tie).mean()


def search(values, device, effort=ONE_PASS, seed=0):
    vectors = unit_vectors(values, device)
    graph = build_graph(vectors, 15, device, method="nn_descent", seed=seed, effort=effort)
    return [device.to_host(part) for part in graph]


def set_rounds(monkeypatch, rounds):
    for module in (cpu_descent, cuda_descent):
        monkeypatch.setattr(module, "MOST_ROUNDS", rounds)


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
def test_recall_at_awkward_sizes(device, count, dimension, k, metric):
    values = manifold(count, dimension)
    indices, distances = knn_graph(values, k, metric, "nn_descent", device)
    truth = cdist(values, values, metric)
    assert_well_formed(indices, distances)
    np.testing.assert_allclose(distances, np.take_along_axis(truth, indices, 1), atol=1e-3)
    assert recall(indices, truth) >= 0.97


def test_the_descent_alone_mends_a_poor_start(device, monkeypatch):
    # A block on CUDA searches the cells of all its points, and a point on a CPU only its own.
    probes = 1 if device.kind == "cuda" else 2
    monkeypatch.setattr(type(choose_backend(device)), "first_probes", probes)
    monkeypatch.setattr(approximate, "TRAINING_ROUNDS", 0)
    values = manifold(3000, 16)
    truth = cdist(values, values, "cosine")
    assert recall(search(values, device)[0], truth) >= (0.99 if device.kind == "cuda" else 0.95)
    set_rounds(monkeypatch, 0)
    assert recall(search(values, device)[0], truth) < 0.6


def test_a_seed_fixes_the_result_whatever_the_order_of_threads(device, monkeypatch):
    values = normal(1500, 32)  # hard enough that another seed finds other neighbours
    monkeypatch.setattr(cpu_descent, "POINTS_PER_TASK", 100)
    first, other = search(values, device, seed=1), search(values, device, seed=2)
    monkeypatch.setattr(pa, "cpu_count", lambda: 3)
    np.testing.assert_array_equal(first, search(values, device, seed=1))
    assert (first[0] != other[0]).any()


def many_copies():
    values = manifold(3000, 64)
    values[1000:] = values[0]
    return values


def test_many_copies_mislead_nobody(device):
    values = many_copies()
    indices, distances = knn_graph(values, 15, method="nn_descent", device=device)
    assert_well_formed(indices, distances)
    assert recall(indices[:1000], cdist(values[:1000], values, "cosine")) >= 0.97
    assert distances[1000:].max() < 1e-5


@needs_cupy
@pytest.mark.parametrize("values", [manifold(3000, 64), many_copies()], ids=["distinct", "copies"])
def test_the_descent_converges_and_compares_few_pairs(values):
    with simulated_cuda() as cuda:
        search(values, cuda)
    pairs_per_product = 16**3 / values.shape[1]
    rounds, pairs = counters.launches["join"], pairs_per_product * counters.tile_products["join"]
    assert 1 <= rounds <= 10
    assert 0 < pairs <= rounds * 3000 * 10 * 256  # 64 candidates make 10 pairs of tiles
    assert pairs_per_product * counters.tile_products["search"] < 1.2 * 3000**2


def watch_cells(device, monkeypatch):
    """Starts from one cell. Returns the list that gets the probes of each search of cells."""
    monkeypatch.setattr(type(choose_backend(device)), "first_probes", 1)
    kind = cuda_descent.CudaDescent if device.kind == "cuda" else cpu_descent.CpuDescent
    search_cells, probes = kind.search_cells, []

    def watched(descent, near_cells, first, cell_count):
        probes.append((first, near_cells.shape[1]))
        search_cells(descent, near_cells, first, cell_count)

    monkeypatch.setattr(kind, "search_cells", watched)
    return probes


def test_a_wider_search_keeps_the_lists_and_a_topic_fit_stops(device, monkeypatch, caplog):
    set_rounds(monkeypatch, 1)
    probes, values = watch_cells(device, monkeypatch), normal(2000, 96)
    narrow = search(values, device)
    wide = search(values, device, FOR_TOPICS._replace(least_recall=1))
    assert probes[1:] == [(0, 1), (1, 2), (2, 4)]
    assert_well_formed(*wide)  # no point is listed twice
    assert (wide[1] <= narrow[1]).all() and wide[1].mean() < narrow[1].mean()
    assert "topics may be weak" in caplog.text


def test_exact_search_is_the_last_resort_and_little_is_spent_before_it(device, monkeypatch):
    set_rounds(monkeypatch, 0)
    probes, values = watch_cells(device, monkeypatch), normal(1200, 64)
    indices, _ = search(values, device, Effort(least_recall=1))
    assert probes == [(0, 1), (1, 2), (2, 4), (4, 8)]  # under a quarter of the 35 cells
    assert recall(indices, cdist(values, values, "cosine"), tie=1e-3) == 1


@pytest.mark.parametrize(
    ("values", "metric"),
    [
        (manifold(3000, 32) + 1e4, "euclidean"),
        (normal(5000, 2), "euclidean"),
        (normal(100, 8), "cosine"),
    ],
    ids=["offset", "too flat for bytes", "negative cosines"],
)
def test_odd_data_on_a_cpu(values, metric):
    graph = knn_graph(values, 70, metric, "nn_descent", Device())
    truth = cdist(values, values, metric)
    assert_well_formed(*graph)
    expected = np.take_along_axis(truth, graph.indices, 1)
    np.testing.assert_allclose(graph.distances, expected, atol=1e-4)
    assert recall(graph.indices, truth) >= 0.95


@pytest.mark.slow
@pytest.mark.parametrize("corpus", ["banking77", "20ng"])
def test_recall_on_real_embeddings(device, corpus):
    faiss = pytest.importorskip("faiss")
    if not (cache_folder() / f"{corpus}.npy").exists():
        pytest.skip("needs the corpus's embeddings in GPU_TOPICS_CACHE")
    vectors = unit_vectors(corpus_embeddings(corpus), Device())
    radii = faiss.knn(vectors, vectors, 15, faiss.METRIC_INNER_PRODUCT)[0][:, -1]
    indices, _ = search(vectors, device)
    # By similarity and not by index, because 20ng has hundreds of copies of the blank text.
    found = np.mean([np.vecdot(vectors, vectors[column]) >= radii - 1e-6 for column in indices.T])
    print(f"{corpus} on {device.name}: recall@15 {found:.4f}, {len(vectors)} points")
    assert found >= 0.95
