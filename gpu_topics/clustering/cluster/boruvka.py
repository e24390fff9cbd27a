"""The exact mutual-reachability spanning tree by Borůvka's algorithm over a kd-tree.

Points go by their position in the tree, and distances and weights are squared. Edges are ordered by
(weight, lower end, higher end). No two tie, so the tree is unique, whatever order threads run in.
"""

from typing import NamedTuple, Protocol

import numpy as np

from gpu_topics.clustering.cluster.kdtree import LEAF, KdTree, node_minima
from gpu_topics.runtime.device import Array, Device
from gpu_topics.runtime.progress import progress_bar


class Round(NamedTuple):
    """The arrays of one round's search, in the kernel's order. A search writes the last three."""

    core: Array  # (n,) float32
    node_core: Array  # (nodes,) float32: the least core distance in each node
    component: Array  # (n,) int32, numbered from 0
    node_component: Array  # (nodes,) int32: -1 where a node's points differ
    limit: Array  # (components,) float32: the weight of some edge that leaves the component
    target: Array  # (n,) int32: the far end of a point's lightest edge out, or -1 if not known
    weight: Array  # (n,) float32: that edge's weight if known, else a lower bound on it


class Searches(Protocol):
    """The two walks of the tree, on a CPU or a GPU."""

    def core_distances(self, k: int) -> Array:
        """Each point's squared distance to its k-th nearest point, counting itself."""

    def lightest_edges(self, state: Round) -> None:
        """Finds a target for each point whose lightest edge out may be its component's."""


class Forest(NamedTuple):
    ends: Array  # (n - 1, 2) positions
    weights: Array


def boruvka(tree: KdTree, min_samples: int, searches: Searches, device: Device) -> Forest:
    xp = device.xp
    count = components = len(tree.order)
    core = searches.core_distances(min_samples + 1)
    leaf_core = core[xp.minimum(xp.arange(len(tree.leaves) * LEAF), count - 1)]
    node_core = node_minima(leaf_core.reshape(-1, LEAF).min(axis=1), len(tree.boxes) // 2, device)
    component = xp.arange(count, dtype=np.int32)
    target, weight = xp.full(count, -1, np.int32), core.copy()
    ends, weights = [], []
    with progress_bar("Linking points", count - 1) as advance:
        while components > 1:
            # A point's lightest edge out stays so for as long as it leads out.
            target = xp.where(component[target] == component, np.int32(-1), target)
            _, limit = lightest_known(component, components, target, weight, device)
            uniform = node_components(tree, component, device)
            state = Round(core, node_core, component, uniform, limit, target, weight)
            searches.lightest_edges(state)

            pairs, lightest = choose_edges(state, components, device)
            renumbered, is_new = merge_components(component[pairs], device)
            kept = xp.flatnonzero(is_new)
            ends.append(pairs[kept])
            weights.append(lightest[kept])
            component = renumbered[component]
            components -= len(kept)
            advance(len(kept))
    return Forest(xp.concatenate(ends), xp.concatenate(weights))


def node_components(tree: KdTree, component: Array, device: Device) -> Array:
    xp = device.xp
    changes = xp.zeros(len(component), np.int32)
    changes[1:] = xp.cumsum(component[1:] != component[:-1])
    first, last = tree.spans[:, 0], tree.spans[:, 1]
    return xp.where(changes[first] == changes[last], component[first], np.int32(-1))


def lightest_known(
    component: Array, components: int, target: Array, weight: Array, device: Device
) -> tuple[Array, Array]:
    """The points that have a target, and the least of their weights in each component."""
    xp = device.xp
    sources = xp.flatnonzero(target >= 0)
    lightest = xp.full(components, np.finfo(np.float32).max, np.float32)
    # Floats that are not negative order as their bits do.
    xp.minimum.at(lightest.view(np.int32), component[sources], weight[sources].view(np.int32))
    return sources, lightest


def choose_edges(state: Round, components: int, device: Device) -> tuple[Array, Array]:
    """Each component's first edge out: its (components, 2) ends, and its weight."""
    xp = device.xp
    component, target, weight = state.component, state.target, state.weight
    sources, lightest = lightest_known(component, components, target, weight, device)
    sources = sources[weight[sources] == lightest[component[sources]]]
    low, high = xp.minimum(sources, target[sources]), xp.maximum(sources, target[sources])
    packed = xp.full(components, 2**63 - 1, np.int64)
    xp.minimum.at(packed.view(np.uint64), component[sources], (low << 32 | high).view(np.uint64))
    return xp.stack([packed >> 32, packed & 0xFFFFFFFF], axis=1), lightest


def merge_components(joined: Array, device: Device) -> tuple[Array, Array]:
    """From the two components that each one's edge joins: new numbers, and which edges to keep."""
    xp = device.xp
    own = xp.arange(len(joined), dtype=np.int32)
    parent = xp.where(joined[:, 0] == own, joined[:, 1], joined[:, 0])
    # In each merged group exactly two components chose the same edge. The lower is the root.
    is_root = (parent[parent] == own) & (own < parent)
    parent = xp.where(is_root, own, parent)
    for _ in range(len(joined).bit_length()):  # enough for any chain, with no wait for the device
        parent = parent[parent]
    return (xp.cumsum(is_root) - 1).astype(np.int32)[parent], ~is_root
