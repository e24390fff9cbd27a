"""Moves labels along the edges of a symmetric graph with integer weights."""

from typing import NamedTuple

from scipy.sparse import csr_matrix

from gpu_topics.runtime.arrays import best_in_group, csr_on_host, group_totals, owners
from gpu_topics.runtime.device import Array, Device, IntegerCsr

MAX_SPREAD_ROUNDS = 12
RESTING_PERIOD = 3  # a third of the nodes rest in each round, or pairs would swap for ever


class Votes(NamedTuple):
    """For each node and each label among its neighbours, the weight of the edges to them."""

    nodes: Array
    labels: Array
    weights: Array


def count_votes(graph: IntegerCsr, labels: Array, label_count: int, device: Device) -> Votes:
    sums = device.sum_rows(graph, labels, label_count)
    return Votes(sums.indices, owners(sums.indptr, device), sums.data)


def label_ties(graph: IntegerCsr, labels: Array, label_count: int, device: Device) -> csr_matrix:
    """The weight of the edges between and within labels, on the host."""
    votes = device.sum_rows(graph, labels, label_count)
    # Unlabelled nodes go to a spare column, which is dropped.
    columns = device.xp.where(labels >= 0, labels, label_count)[votes.indices]
    repeated = IntegerCsr(votes.data, columns, votes.indptr, (label_count, label_count + 1))
    ties = device.sum_rows(repeated, device.xp.arange(label_count), label_count)
    return csr_on_host(ties, device)[:, :label_count]


def spread(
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


def refine(
    graph: IntegerCsr,
    volumes: Array,
    labels: Array,
    label_count: int,
    resolution: float,
    rounds: int,
    device: Device,
) -> Array:
    """Moves each node to the neighbouring label that raises modularity most.

    Args:
        volumes: The total weight of each node's edges.
    """
    xp = device.xp
    by_chance = resolution / max(int(volumes.sum()), 1)
    turns = xp.arange(len(labels)) % RESTING_PERIOD
    for step in range(rounds):
        nodes, candidates, weights = count_votes(graph, labels, label_count, device)
        own, stays = volumes[nodes], labels[nodes] == candidates
        others = group_totals(volumes, labels + 1, label_count + 1, device)[1:][candidates]
        gains = weights - by_chance * own * (others - own * stays)
        best = best_in_group(gains, candidates, nodes, len(labels), device)
        labels = xp.where((best >= 0) & (turns != step % RESTING_PERIOD), best, labels)
    return labels
