"""A kd-tree without pointers, built a level at a time by sorting."""

from typing import NamedTuple

import numpy as np

from gpu_topics.runtime.device import Array, Device

LEAF = 32  # points; kernels/boruvka.cu repeats it
SPLIT_SAMPLE = 16  # points of a node that choose its axis


class KdTree(NamedTuple):
    """Node 1 is the root, and node i has children 2i and 2i + 1. Each node is a run of `order`.

    The leaves fill from the left; nodes past the last point have empty boxes, infinitely far away.
    """

    order: Array  # (n,) the row of the layout at each position
    leaves: Array  # (used leaves, dim, LEAF) float32; the last point fills up the last leaf
    boxes: Array  # (nodes, 2, dim) float32: the lowest and highest corner
    spans: Array  # (nodes, 2) int32: the first and last position


def build_kdtree(layout: Array, device: Device) -> KdTree:
    xp = device.xp
    count, dim = layout.shape
    used = -(-count // LEAF)
    width = 1 << (used - 1).bit_length()
    order = kd_order(layout, width * LEAF, device)
    positions = xp.minimum(xp.arange(used * LEAF), count - 1)
    leaves = layout[order[positions]].reshape(used, LEAF, dim)
    leaves = xp.ascontiguousarray(leaves.transpose(0, 2, 1))
    boxes = xp.empty((2 * width, 2, dim), np.float32)
    boxes[:, 0] = node_minima(leaves.min(axis=2), width, device)
    boxes[:, 1] = -node_minima(-leaves.max(axis=2), width, device)
    starts = xp.arange(width, dtype=np.int32) * LEAF
    first = node_minima(starts.astype(np.float64), width, device)
    last = -node_minima(1.0 - LEAF - starts, width, device)
    spans = xp.clip(xp.stack([first, last], axis=1), 0, count - 1).astype(np.int32)
    return KdTree(order, leaves, boxes, spans)


def kd_order(layout: Array, capacity: int, device: Device) -> Array:
    """Sorts each node's points along its widest axis, from the root of `capacity` points down."""
    xp = device.xp
    count, dim = layout.shape
    coordinates = layout.ravel()
    positions = order = xp.arange(count)
    # A key is the node's number plus the coordinate scaled to below 1.
    scale = 0.25 / max(float(xp.abs(layout).max()), 1e-30)
    while capacity > LEAF:
        sample = xp.arange(0, count, capacity)[None, :]
        sample = sample + xp.arange(0, capacity, capacity // SPLIT_SAMPLE)[:, None]
        axes = layout[order[xp.minimum(sample, count - 1)]].var(axis=0).argmax(axis=1)
        nodes = positions // capacity
        keys = coordinates[order * dim + axes[nodes]].astype(np.float64) * scale + nodes
        order = order[xp.argsort(keys)]
        capacity //= 2
    return order


def node_minima(leaf_values: Array, width: int, device: Device) -> Array:
    """For each node of a tree with `width` leaves, the least value in its leaves."""
    xp = device.xp
    minima = xp.full((2 * width, *leaf_values.shape[1:]), np.inf, leaf_values.dtype)
    minima[width : width + len(leaf_values)] = leaf_values
    while width > 1:
        children = minima[width : 2 * width]
        xp.minimum(children[::2], children[1::2], out=minima[width // 2 : width])
        width //= 2
    return minima
