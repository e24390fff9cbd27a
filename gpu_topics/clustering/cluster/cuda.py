"""The walks of the kd-tree on a GPU, and the spanning tree by cuML."""

import numpy as np

from gpu_topics.clustering.cluster.boruvka import Round
from gpu_topics.clustering.cluster.kdtree import KdTree
from gpu_topics.runtime.device import Array, CudaDevice
from gpu_topics.runtime.device.cuda import import_cuml
from gpu_topics.runtime.errors import InputError, spell_argument

BLOCK = 128  # as in boruvka.cu
CUML_MOST_SAMPLES = 1023


class CudaSearches:
    def __init__(self, tree: KdTree, device: CudaDevice) -> None:
        self.tree, self.device = tree, device
        self.count = len(tree.order)
        self.sizes = np.int32(self.count), np.int32(len(tree.boxes) // 2)

    def core_distances(self, k: int) -> Array:
        xp, tree = self.device.xp, self.tree
        core = xp.empty(self.count, np.float32)
        step = self.device.rows_per_batch(4 * k)
        for start in range(0, self.count, step):
            batch = min(step, self.count - start)
            heaps = xp.full((k, batch), np.inf, np.float32)
            scalars = (*self.sizes, np.int32(start), np.int32(batch), np.int32(k))
            self.launch("find_core", batch, tree.leaves, tree.boxes, *scalars, heaps, core)
        return core

    def lightest_edges(self, state: Round) -> None:
        _, leaves, boxes, spans = self.tree
        self.launch("find_edges", self.count, leaves, boxes, spans, *self.sizes, *state)

    def launch(self, name: str, points: int, *arguments: Array) -> None:
        kernel = self.device.kernel("boruvka.cu", name, DIM=self.tree.leaves.shape[1])
        kernel(-(-points // BLOCK), BLOCK, *arguments)


def cuml_edges(layout: Array, min_samples: int, device: CudaDevice) -> np.ndarray:
    """(n - 1, 3) on the host: each edge's two ends and its weight, in no promised order."""
    if min_samples > CUML_MOST_SAMPLES:
        raise InputError(
            f"cuML takes min_samples up to {CUML_MOST_SAMPLES}, not {min_samples}: lower it, or "
            f"pass {spell_argument('engine', 'builtin')}."
        )
    # Only the tree is read, and that does not depend on min_cluster_size.
    model = import_cuml(device).HDBSCAN(
        min_samples=min_samples, min_cluster_size=max(2, min_samples), gen_min_span_tree=True
    )
    return model.fit(layout).minimum_spanning_tree_.to_numpy()
