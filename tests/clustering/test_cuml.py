"""What the cuML engine hands over and how it reads the answer, with a mock in cuML's place.

`tests/cuml_binding.py` checks the same calls against the real cuML.
"""

from importlib.util import find_spec
from unittest import mock

import numpy as np
import pytest
from sklearn.manifold import trustworthiness

from gpu_topics.clustering.cluster import spanning, spanning_tree
from gpu_topics.clustering.reduce import fuzzy_graph, umap_layout
from gpu_topics.runtime.device import Device
from tests.cuml_binding import fake_cuml
from tests.support.points import (
    assert_exact,
    blobs,
    digits,
    edges_by_row,
    exact_graph,
    random_vectors,
)


@pytest.mark.parametrize("engine", ["cuml", "cuml+builtin"])
def test_umap_gets_our_graph_and_start_on_the_device(cuda, engine):
    vectors = random_vectors(100, width=32)
    graph = exact_graph(vectors, 10, cuda)
    arguments = (cuda.asarray(vectors, np.float16), graph, fuzzy_graph(graph, cuda), cuda, engine)
    answer = blobs(100, 3)
    umap = mock.Mock()
    umap.return_value.fit_transform.return_value = cuda.xp.asfortranarray(cuda.asarray(answer))
    with fake_cuml(UMAP=umap):
        for seed in (7, 7, 8):
            layout = umap_layout(*arguments, n_components=3, min_dist=0.2, n_epochs=30, seed=seed)

    assert layout.flags.c_contiguous
    np.testing.assert_array_equal(cuda.to_host(layout), answer)
    first, again, given = (call.kwargs for call in umap.call_args_list)
    assert first["random_state"] == again["random_state"] != given["random_state"]
    expected = {"n_neighbors": 10, "n_components": 3, "min_dist": 0.2, "n_epochs": 30}
    assert {name: given[name] for name in expected} == expected
    assert (given["build_algo"], given["output_type"]) == ("brute_force_knn", "cupy")
    assert type(given["precomputed_knn"]) is tuple
    assert given["precomputed_knn"][0] is graph.indices
    assert given["precomputed_knn"][1] is graph.distances
    for array in (given["init"], *umap.return_value.fit_transform.call_args.args):
        assert isinstance(array, cuda.xp.ndarray)
        assert (array.shape, array.dtype) == ((100, 3), np.float32)


@pytest.mark.parametrize(("count", "min_samples", "given"), [(200, 10, 10), (5, 10, 4), (9, 1, 1)])
def test_hdbscan_edges_are_read_and_sorted(cuda, count, min_samples, given):
    points = blobs(count, 5)
    edges = edges_by_row(spanning_tree(points, min_samples, Device(), "cpu"))
    hdbscan = mock.Mock()
    fit = hdbscan.return_value.fit
    fit.return_value.minimum_spanning_tree_.to_numpy.return_value = edges[::-1]
    with fake_cuml(HDBSCAN=hdbscan):
        tree = spanning_tree(cuda.asarray(points), min_samples, cuda, "cuml")

    assert_exact(tree, points, min_samples)
    assert [part.dtype for part in tree] == [np.int32, np.int32, np.float32, np.int32]
    options = hdbscan.call_args.kwargs
    assert (options["min_samples"], options["gen_min_span_tree"]) == (given, True)
    assert 2 <= options["min_cluster_size"] <= count
    assert isinstance(fit.call_args.args[0], cuda.xp.ndarray)


@pytest.mark.parametrize(
    ("engine", "count", "min_samples", "uses_cuml"),
    [
        ("cuml+builtin", 100, 5, True),
        ("cuml+builtin", 101, 5, False),
        ("cuml+builtin", 100, 21, False),
        ("cuml", 101, 5, True),
    ],
)
def test_auto_keeps_cumls_hdbscan_for_what_it_does_well(
    cuda, monkeypatch, caplog, engine, count, min_samples, uses_cuml
):
    points = blobs(count, 5)
    edges = mock.Mock(
        return_value=edges_by_row(spanning_tree(points, min_samples, Device(), "cpu"))
    )
    monkeypatch.setattr(spanning, "MOST_POINTS_FOR_CUML", 100)
    monkeypatch.setattr(spanning, "CUML_MOST_SAMPLES", 20)
    monkeypatch.setattr(spanning, "cuml_edges", edges)
    assert_exact(
        spanning_tree(cuda.asarray(points), min_samples, cuda, engine), points, min_samples
    )
    assert edges.called == uses_cuml
    assert ("is quadratic" in caplog.text) == (count > 100 and not uses_cuml)


def test_too_many_samples_for_cuml_names_the_other_engine(cuda):
    with pytest.raises(ValueError, match=r'up to 1023, not 1024.*engine="builtin"'):
        spanning_tree(cuda.asarray(blobs(1100, 2)), 1024, cuda, "cuml")


@pytest.mark.skipif(find_spec("cuml") is None, reason="needs cuML")
@pytest.mark.parametrize("cuda", [pytest.param("gpu", marks=pytest.mark.gpu)], indirect=True)
def test_the_real_cuml_agrees_with_the_builtin_engine(cuda):
    graph = exact_graph(digits(), 15, cuda)
    arguments = (cuda.asarray(digits(), np.float16), graph, fuzzy_graph(graph, cuda), cuda)
    ours, theirs = (umap_layout(*arguments, engine) for engine in ("builtin", "cuml"))
    scores = [trustworthiness(digits(), cuda.to_host(layout)) for layout in (ours, theirs)]
    assert scores[1] == pytest.approx(scores[0], abs=0.01)
    totals = [spanning_tree(ours, 10, cuda, engine).weights.sum() for engine in ("builtin", "cuml")]
    assert totals[1] == pytest.approx(totals[0], rel=1e-2)
