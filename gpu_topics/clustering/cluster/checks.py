"""The first-use checks of `kernels/boruvka.cu`. See `runtime/device/proof.py`.

The kd-tree is built on the host, so that a failure here is the kernel's.
"""

import numpy as np

from gpu_topics.clustering.cluster.boruvka import Round, node_components
from gpu_topics.clustering.cluster.cuda import CudaSearches
from gpu_topics.clustering.cluster.kdtree import KdTree, build_kdtree
from gpu_topics.runtime.device import CudaDevice, Device

COUNT, DIMENSIONS, SAMPLES, COMPONENTS = 150, 5, 6, 10


def check_core(device: CudaDevice) -> None:
    _, searches, squared = _make_points(device)
    found = device.to_host(searches.core_distances(SAMPLES))
    np.testing.assert_allclose(found, np.sort(squared)[:, SAMPLES - 1], rtol=1e-4)


def check_edges(device: CudaDevice) -> None:
    tree, searches, squared = _make_points(device)
    core = np.sort(squared)[:, SAMPLES - 1]
    component = np.arange(COUNT, dtype=np.int32) * COMPONENTS // COUNT
    on_host = Round(
        core=core,
        node_core=np.zeros(len(tree.boxes), np.float32),
        component=component,
        node_component=node_components(tree, component, Device()),
        limit=np.full(COMPONENTS, 1e30, np.float32),
        target=np.full(COUNT, -1, np.int32),
        weight=core.copy(),
    )
    state = Round(*map(device.asarray, on_host))
    searches.lightest_edges(state)

    reach = np.maximum(squared, np.maximum(core, core[:, None]))
    reach[component == component[:, None]] = np.inf
    targets = device.to_host(state.target)
    found = np.where(targets >= 0, reach[np.arange(COUNT), targets], np.inf)
    for weights in (found, device.to_host(state.limit)):
        lightest = weights.reshape(COMPONENTS, -1).min(axis=1)
        np.testing.assert_allclose(lightest, reach.reshape(COMPONENTS, -1).min(axis=1), rtol=1e-4)


def _make_points(device: CudaDevice) -> tuple[KdTree, CudaSearches, np.ndarray]:
    """A tree, its walks on the device, and the squared distances between its positions."""
    points = np.random.default_rng(0).standard_normal((COUNT, DIMENSIONS), np.float32)
    tree = build_kdtree(points, Device())
    points = points[tree.order]
    searches = CudaSearches(KdTree(*map(device.asarray, tree)), device)
    return tree, searches, ((points[:, None] - points) ** 2).sum(axis=2)
