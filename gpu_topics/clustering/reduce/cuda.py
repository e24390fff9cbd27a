"""The layout on a GPU, by our kernel or by cuML."""

from collections.abc import Iterable

import numpy as np

from gpu_topics.clustering.neighbors import KnnGraph
from gpu_topics.clustering.reduce.epoch import GROUP, USUAL_EPOCHS, Epoch
from gpu_topics.runtime.device import Array, CudaDevice
from gpu_topics.runtime.device.cuda import import_cuml

CUML_SERIAL_COMPONENTS = 512  # the most that cuML's serial kernel takes


def default_epochs(count: int) -> int:
    return USUAL_EPOCHS


def optimize(layout: Array, neighbors: Array, epochs: Iterable[Epoch], device: CudaDevice) -> Array:
    """One launch for each epoch, and no wait for the device."""
    count, dim = layout.shape
    moved = device.xp.empty_like(layout)
    moments = device.xp.zeros((2, dim, count), np.float32)
    launch = device.kernel("umap_epoch.cu", "umap_epoch", DIM=dim)
    for number, epoch in enumerate(epochs):
        phase = neighbors[number % len(neighbors)]
        launch(-(-count // GROUP), GROUP, layout, phase, moments, moved, np.int32(count), *epoch)
        layout, moved = moved, layout
    return layout


def cuml_layout(
    start: Array,
    graph: KnnGraph,
    min_dist: float,
    n_epochs: int | None,
    seed: int,
    device: CudaDevice,
) -> Array:
    model = import_cuml(device).UMAP(
        n_neighbors=graph.indices.shape[1],
        n_components=start.shape[1],
        min_dist=float(min_dist),
        n_epochs=n_epochs,
        init=start,
        precomputed_knn=(graph.indices, graph.distances),
        build_algo="brute_force_knn",  # no search runs; "nn_descent" would copy to the host
        random_state=seed,
        # As cuML does for its own spectral start, from which its batch kernel throws outliers.
        force_serial_epochs=start.shape[1] <= CUML_SERIAL_COMPONENTS,
        output_type="cupy",
    )
    # With a graph and a start given, the data supply only the number of rows. The embeddings
    # would be copied to float32 for nothing.
    return device.asarray(model.fit_transform(start), np.float32)
