"""Moves labels along the edges of a symmetric graph with integer weights."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_matrix

from gpu_topics.runtime.arrays import (
    best_in_group,
    csr_on_host,
    find_entry_rows,
    group_sizes,
    group_totals,
    group_vector_sums,
    paired_products,
)
from gpu_topics.runtime.device import Array, Device, IntegerCsr

MAX_SPREAD_ROUNDS = 12
CENTER_REACH = 0.08  # times their weight: the share of a node's edges that centres can outweigh
RESTING_PERIOD = 3  # a third of the nodes rest in each round, or pairs would swap for ever


class Points(NamedTuple):
    """The documents that a fit clusters, on the device."""

    vectors: Array
    graph: IntegerCsr
    volumes: Array  # the total weight of each one's edges


def measure_points(vectors: Array, graph: IntegerCsr, device: Device) -> Points:
    volumes = group_totals(graph.data, find_entry_rows(graph.indptr, device), len(vectors), device)
    return Points(vectors, graph, volumes)


class Votes(NamedTuple):
    """For each node and each label among its neighbours, the weight of the edges to them."""

    nodes: Array
    labels: Array
    weights: Array


def count_votes(graph: IntegerCsr, labels: Array, label_count: int, device: Device) -> Votes:
    sums = device.sum_rows(graph, labels, label_count)
    return Votes(sums.indices, find_entry_rows(sums.indptr, device), sums.data)


def label_ties(graph: IntegerCsr, labels: Array, label_count: int, device: Device) -> csr_matrix:
    """The weight of the edges between and within labels, on the host."""
    votes = device.sum_rows(graph, labels, label_count)
    # Unlabelled nodes go to a spare column, which is dropped.
    columns = device.xp.where(labels >= 0, labels, label_count)[votes.indices]
    repeated = IntegerCsr(votes.data, columns, votes.indptr, (label_count, label_count + 1))
    ties = device.sum_rows(repeated, device.xp.arange(label_count), label_count)
    return csr_on_host(ties, device)[:, :label_count]


def spread_labels(
    graph: IntegerCsr,
    labels: Array,
    label_count: int,
    device: Device,
    within: tuple[Array, Array] | None = None,
) -> Array:
    """Gives each node labelled -1 the heaviest label of its neighbours, if one can be reached.

    Args:
        within: The group of each label and of each node, if a label must stay in its group.
    """
    xp = device.xp
    fresh = labels  # a node that is still open has no usable neighbour among the older ones
    for _ in range(MAX_SPREAD_ROUNDS):
        nodes, candidates, weights = count_votes(graph, fresh, label_count, device)
        if within is not None:
            candidates = xp.where(within[0][candidates] == within[1][nodes], candidates, -1)
            weights = weights * (candidates >= 0)
        best = best_in_group(weights, candidates, nodes, len(labels), device)
        fresh = xp.where(labels < 0, best, -1)
        if not bool((fresh >= 0).any()):
            break
        labels = xp.maximum(labels, fresh)
    return labels


def raise_modularity(
    points: Points, labels: Array, label_count: int, rounds: int, device: Device
) -> Array:
    """Moves each node to the neighbouring label that raises modularity most."""
    volumes = points.volumes
    by_chance = 1 / max(int(volumes.sum()), 1)
    for step in range(rounds):
        votes = nodes, candidates, weights = count_votes(points.graph, labels, label_count, device)
        own, stays = volumes[nodes], labels[nodes] == candidates
        others = group_totals(volumes, labels + 1, label_count + 1, device)[1:][candidates]
        gains = weights - by_chance * own * (others - own * stays)
        labels = _take_best(labels, votes, gains, step, device)
    return labels


def move_borders(
    points: Points, leaves: Array, homes: np.ndarray, weight: float, rounds: int, device: Device
) -> Array:
    """Moves each point to the neighbouring home with the most of its edges and the nearest centre.

    Args:
        homes: The topic or the group of each leaf.
        weight: Of half the squared distance to a centre, as a share of the corpus's variance.

    Returns:
        The leaves again: a point that crossed a border joins a leaf on its new side.
    """
    xp, count, home_of_leaf = device.xp, int(homes.max()) + 1, device.asarray(homes, np.int32)
    if count == 1:
        return leaves
    labels = xp.where(leaves >= 0, home_of_leaf[leaves], -1)
    sums = group_vector_sums(points.vectors, labels, count, device)
    mean = device.to_host(sums).sum(axis=0) / len(labels)
    scale = weight / (2 * max(1 - float(mean @ mean), 1e-6))
    least = group_sizes(labels + 1, count + 1, device) // 2  # or large homes would empty small ones
    for step in range(rounds):
        sizes = group_sizes(labels + 1, count + 1, device)
        votes = count_votes(points.graph, labels, count, device)
        is_free = (sizes > least + 1)[labels + 1] & ~_mark_resting(len(labels), step, device)
        votes = _keep_contested(
            votes, labels, points.volumes, is_free, CENTER_REACH * weight, device
        )
        if not len(votes.nodes):
            continue
        distances = _measure_distances(
            points.vectors, labels, sums, xp.maximum(sizes[1:], 1), votes, device
        )
        gains = votes.weights / points.volumes[votes.nodes] - scale * distances
        before, labels = labels, _take_best(labels, votes, gains, step, device)
        moved = xp.flatnonzero(labels != before)
        if len(moved):
            sums += group_vector_sums(points.vectors, labels[moved], count, device, moved)
            sums -= group_vector_sums(points.vectors, before[moved], count, device, moved)
    stayed = xp.where(home_of_leaf[leaves] == labels, leaves, -1)
    return spread_labels(points.graph, stayed, len(homes), device, (home_of_leaf, labels))


def _keep_contested(
    votes: Votes, labels: Array, volumes: Array, is_free: Array, margin: float, device: Device
) -> Votes:
    """Of free nodes that have a rival within `margin` of their own label, the votes for both."""
    nodes, candidates, weights = votes
    is_own = labels[nodes] == candidates
    own = group_totals(weights * is_own, nodes, len(labels), device)
    is_close = (weights > (own - margin * volumes)[nodes]) & is_free[nodes]
    is_contested = group_totals(is_close & ~is_own, nodes, len(labels), device) > 0
    kept = device.xp.flatnonzero(is_close & is_contested[nodes])
    return Votes(nodes[kept], candidates[kept], weights[kept])


def _measure_distances(
    vectors: Array, labels: Array, sums: Array, sizes: Array, votes: Votes, device: Device
) -> Array:
    """Squared, from each voter to the mean of its candidate's other points."""
    means = sums / sizes[:, None].astype(np.float32)
    products = paired_products(vectors, votes.nodes, means, votes.labels, device)
    distances = 1 - 2 * products + (means * means).sum(axis=1)[votes.labels]
    without_self = (sizes / device.xp.maximum(sizes - 1, 1)) ** 2
    is_own = labels[votes.nodes] == votes.labels
    return distances * device.xp.where(is_own, without_self[votes.labels], 1)


def _take_best(labels: Array, votes: Votes, gains: Array, step: int, device: Device) -> Array:
    best = best_in_group(gains, votes.labels, votes.nodes, len(labels), device)
    return device.xp.where((best < 0) | _mark_resting(len(labels), step, device), labels, best)


def _mark_resting(count: int, step: int, device: Device) -> Array:
    return device.xp.arange(count) % RESTING_PERIOD == step % RESTING_PERIOD
