"""The walks of the kd-tree on a CPU: kernels/boruvka.cu with SIMD lanes across each leaf."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy import float32

from gpu_topics.clustering.cluster.boruvka import Round
from gpu_topics.clustering.cluster.kdtree import LEAF, KdTree
from gpu_topics.runtime.device import Device
from gpu_topics.runtime.jit import compiled, inlined
from gpu_topics.runtime.threads import map_threads

POINTS_PER_TASK = 4096
STACK = 32  # one pending node for each level


class CpuSearches:
    def __init__(self, tree: KdTree, device: Device) -> None:
        self.tree = tree

    def core_distances(self, k: int) -> np.ndarray:
        core = np.empty(len(self.tree.order), float32)
        in_parallel(find_core, len(core), self.tree.leaves, self.tree.boxes, k, core)
        return core

    def lightest_edges(self, state: Round) -> None:
        order, leaves, boxes, spans = self.tree
        in_parallel(find_edges, len(order), leaves, boxes, spans, *state)


def in_parallel(search: Callable[..., None], count: int, *arguments: Any) -> None:
    def run(start: int) -> None:
        search(start, min(start + POINTS_PER_TASK, count), *arguments)

    map_threads(run, range(0, count, POINTS_PER_TASK))


# No fastmath: a box must never seem farther than a point inside it, so both round alike.
@inlined
def box_distance(query: np.ndarray, boxes: np.ndarray, node: int) -> float32:
    total, row = float32(0), np.uint64(node)
    for axis in range(len(query)):
        gap = query[axis] - min(max(query[axis], boxes[row, 0, axis]), boxes[row, 1, axis])
        total += gap * gap
    return total


@inlined
def leaf_distances(query: np.ndarray, leaves: np.ndarray, leaf: int, out: np.ndarray) -> None:
    for lane in range(leaves.shape[2]):
        out[lane] = 0
    for axis in range(len(query)):
        coordinate = query[axis]
        for lane in range(leaves.shape[2]):
            gap = coordinate - leaves[np.uint64(leaf), axis, lane]
            out[lane] += gap * gap


@inlined
def push_children(
    nodes: np.ndarray, bounds: np.ndarray, pending: int, node: int, left: Any, right: Any
) -> int:
    """The child with the lower bound goes on top, the left one on a tie."""
    near = 2 * node + (right < left)
    nodes[pending], bounds[pending] = near ^ 1, max(left, right)
    nodes[pending + 1], bounds[pending + 1] = near, min(left, right)
    return pending + 2


@compiled
def find_core(
    start: int,
    stop: int,
    leaves: np.ndarray,
    boxes: np.ndarray,
    k: int,
    core: np.ndarray,
) -> None:
    width = len(boxes) // 2
    query, distances = np.empty(boxes.shape[2], float32), np.empty(LEAF, float32)
    nodes, bounds = np.empty(STACK, np.int64), np.empty(STACK, float32)
    heap = np.empty(k + 1, float32)  # the k least distances, largest first, and a sentinel
    for point in range(start, stop):
        for axis in range(len(query)):
            query[axis] = leaves[point // LEAF, axis, point % LEAF]
        for slot in range(k + 1):
            heap[slot] = np.inf if slot < k else 0
        nodes[0], bounds[0], pending = 1, 0, 1
        while pending:
            pending -= 1
            node = nodes[pending]
            if bounds[pending] >= heap[0]:
                continue
            if node < width:
                left = box_distance(query, boxes, 2 * node)
                right = box_distance(query, boxes, 2 * node + 1)
                pending = push_children(nodes, bounds, pending, node, left, right)
                continue
            leaf_distances(query, leaves, node - width, distances)
            for lane in range(min(LEAF, len(core) - (node - width) * LEAF)):
                if distances[lane] < heap[0]:
                    slot = 0
                    while 2 * slot + 1 < k:
                        child = 2 * slot + 1 + (heap[2 * slot + 2] > heap[2 * slot + 1])
                        if heap[child] <= distances[lane]:
                            break
                        heap[slot], slot = heap[child], child
                    heap[slot] = distances[lane]
        core[point] = heap[0]


@compiled
def find_edges(
    start: int,
    stop: int,
    leaves: np.ndarray,
    boxes: np.ndarray,
    spans: np.ndarray,
    core: np.ndarray,
    node_core: np.ndarray,
    component: np.ndarray,
    node_component: np.ndarray,
    limit: np.ndarray,
    target: np.ndarray,
    weight: np.ndarray,
) -> None:
    count, width = len(core), len(boxes) // 2
    query, distances = np.empty(boxes.shape[2], float32), np.empty(LEAF, float32)
    nodes, bounds = np.empty(STACK, np.int64), np.empty(STACK, float32)
    for point in range(start, stop):
        own = component[point]
        best, found = limit[own], count
        if target[point] >= 0 or weight[point] > best:
            continue
        for axis in range(len(query)):
            query[axis] = leaves[point // LEAF, axis, point % LEAF]
        floor = weight[point]
        nodes[0], bounds[0], pending = 1, floor, 1
        while pending:
            pending -= 1
            node, bound = nodes[pending], bounds[pending]
            first = spans[node, 0]
            if bound > best or (bound == best and first >= found) or node_component[node] == own:
                continue
            if node < width:
                left = max(box_distance(query, boxes, 2 * node), node_core[2 * node], floor)
                right = max(
                    box_distance(query, boxes, 2 * node + 1), node_core[2 * node + 1], floor
                )
                pending = push_children(nodes, bounds, pending, node, left, right)
                continue
            leaf_distances(query, leaves, node - width, distances)
            for lane in range(min(LEAF, count - first)):
                other = first + lane
                if distances[lane] <= best and component[other] != own:
                    reach = max(distances[lane], core[other], floor)
                    if reach < best or (reach == best and other < found):
                        best, found = reach, other
        weight[point] = best
        if found < count:
            target[point] = found
            # Threads may race here, but whatever they store is the weight of a real edge.
            limit[own] = min(limit[own], best)
