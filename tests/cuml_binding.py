"""Binds the product's cuML calls against the installed cuML: `python -m tests.cuml_binding`.

It needs cuML and hdbscan, but no GPU. The calls are recorded from the product's own code. Then the
real estimators are built from them, and cuML's validators check the graph and the data.
"""

import inspect
import sys
from types import SimpleNamespace
from unittest import mock

import numpy as np

from gpu_topics.clustering.cluster import spanning_tree
from gpu_topics.clustering.cluster.cuda import cuml_edges
from gpu_topics.clustering.neighbors import KnnGraph
from gpu_topics.clustering.reduce.cuda import cuml_layout
from gpu_topics.runtime.device import Device
from gpu_topics.runtime.device.cuda import import_cuml
from tests.support.points import edges_by_row


def fake_cuml(**estimators):
    """A context in which `cuml.UMAP` and the like are the `estimators`."""
    return mock.patch.dict(sys.modules, cuml=SimpleNamespace(**estimators))


def bind(real, recorded, method):
    """Builds the real estimator as the product did. Returns it and the data that it was given."""
    estimator = real(*recorded.call_args.args, **recorded.call_args.kwargs)
    call = getattr(recorded.return_value, method).call_args
    bound = inspect.signature(getattr(estimator, method)).bind(*call.args, **call.kwargs)
    from cuml.internals.validation import check_array

    data = check_array(bound.arguments["X"], dtype="float32", mem_type="host", ensure_min_samples=2)
    print(f"{real.__name__}({', '.join(recorded.call_args.kwargs)}).{method}(X): bound")
    return estimator, data


def check_umap(points):
    from cuml.manifold import UMAP, umap

    distances = np.linalg.norm(points[:, None] - points, axis=2)
    indices = np.argsort(distances, axis=1)[:, :15].astype(np.int32)
    graph = KnnGraph(indices, np.take_along_axis(distances, indices, axis=1))
    recorded = mock.Mock()
    recorded.return_value.fit_transform.return_value = points
    with fake_cuml(UMAP=recorded):
        cuml_layout(points, graph, 0.0, None, 2**31 - 1, Device())
    model, data = bind(UMAP, recorded, "fit_transform")

    internals = umap.umap
    assert model.init.shape == (len(data), model.n_components)
    assert model.build_algo in internals._BUILD_ALGOS
    assert internals.check_random_seed(model.random_state) == model.random_state
    extract = internals.extract_knn_graph
    if "n_samples" in inspect.signature(extract).parameters:  # from 26.10
        found = extract(model.precomputed_knn, len(data), model.n_neighbors, mem_type=None)
    else:
        found = extract(model.precomputed_knn, model.n_neighbors, mem_type=False)
        found = [part.to_output("numpy") for part in found]
    for theirs, ours in zip(found, graph, strict=True):
        np.testing.assert_array_equal(theirs, ours.ravel())
    print("precomputed_knn: accepted unchanged")


def check_hdbscan(points):
    from cuml.cluster import HDBSCAN

    recorded = mock.Mock()
    with fake_cuml(HDBSCAN=recorded):
        cuml_edges(points, 10, Device())
    model, data = bind(HDBSCAN, recorded, "fit")

    # Leave on the real estimator what its fit would, and let the product read that.
    assert model.gen_min_span_tree
    edges = edges_by_row(spanning_tree(data, model.min_samples, Device(), "cpu"))
    model._min_spanning_tree, model._raw_data_cpu = edges, data
    recorded.return_value.fit.return_value = model
    with fake_cuml(HDBSCAN=recorded):
        np.testing.assert_array_equal(cuml_edges(points, 10, Device()), edges)
    print("minimum_spanning_tree_: read")


def main():
    import cupy
    import hdbscan.plots  # noqa: F401  # mock.patch.dict would undo an import made inside it

    allocator = cupy.cuda.get_allocator()
    cuml = import_cuml(Device())
    print(f"cuML {cuml.__version__}")
    points = np.random.default_rng(0).normal(size=(200, 5)).astype(np.float32)
    check_umap(points)
    check_hdbscan(points)
    assert cupy.cuda.get_allocator() == allocator
    print("CuPy's allocator: kept")


if __name__ == "__main__":
    main()
