"""Two ways to merge sets of leaves down to one. Small arrays, on the host.

The lift of two sets is the weight of the edges between them over what chance would give. Both loops
merge, in each round, all pairs that are each other's best partner.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_matrix

from gpu_topics.runtime.arrays import batches, make_membership

TRACE_TIE = 1e-6  # joins leaves of one topic that share no edge, after those that do
BASE_LIFT = 0.02  # lets sets that share no edge merge by their centres alone
ROWS_PER_BATCH = 128


class LeafSets(NamedTuple):
    """Leaves, or sets of them, a row each."""

    ties: csr_matrix  # the weight of the kNN edges between and within them
    centers: np.ndarray  # the mean of their unit vectors
    sizes: np.ndarray

    @property
    def volumes(self) -> np.ndarray:
        """The weight of all edges of each set."""
        return _sum_ties(self.ties)

    def unite(self, labels: np.ndarray) -> Self:
        """A row for each label from 0 on."""
        adder = make_membership(labels, labels.max() + 1).astype(np.float32)
        sizes = np.bincount(labels, self.sizes)
        shares = (self.sizes / np.maximum(sizes, 1)[labels]).astype(np.float32)
        edges = self.ties.tocoo()
        ties = csr_matrix((edges.data, (labels[edges.row], labels[edges.col])), (len(sizes),) * 2)
        return type(self)(ties, adder @ (self.centers * shares[:, None]), sizes)


def merge_by_lift(ties: csr_matrix, wholes: np.ndarray) -> np.ndarray:
    """The merges within each of `wholes`: the best tied and the smallest first.

    A merged set never scores more than the better of its parts, so rounds give the same merges as
    taking one pair at a time would.
    """
    count, volumes = len(wholes), _sum_ties(ties) + TRACE_TIE
    by_whole = np.argsort(wholes, kind="stable")
    chain = csr_matrix((np.full(count, TRACE_TIE), (by_whole, np.roll(by_whole, 1))), ties.shape)
    edges = (ties + chain + chain.T).tocoo()
    renamed = np.arange(count)  # a set goes by one of its leaves
    pairs, pair_scores = [np.zeros((0, 2), np.int32)], [np.zeros(0)]
    while True:
        volumes = np.bincount(renamed, volumes, count)
        rows, columns = renamed[edges.row], renamed[edges.col]
        keep = (rows != columns) & (wholes[rows] == wholes[columns])
        if not keep.any():
            return np.concatenate(pairs)[np.argsort(-np.concatenate(pair_scores), kind="stable")]
        edges = csr_matrix((edges.data[keep], (rows[keep], columns[keep])), ties.shape).tocoo()
        left, right = volumes[edges.row], volumes[edges.col]
        scores = edges.data / (left * right) * np.sqrt(1 / left + 1 / right)
        ranking = np.lexsort((edges.row ^ edges.col, -scores))  # equals pair off, not queue up
        ranking = ranking[(edges.row < edges.col)[ranking]]
        ends = np.column_stack([edges.row[ranking], edges.col[ranking]])
        mutual = mark_first_ends(ends, count).all(axis=1)
        pairs.append(ends[mutual])
        pair_scores.append(scores[ranking[mutual]])
        renamed = np.arange(count)
        renamed[ends[mutual, 1]] = ends[mutual, 0]


def merge_by_ward(sets: LeafSets, wholes: np.ndarray) -> np.ndarray:
    """The merges within each of `wholes`, by Ward's cost over the lift, the cheapest first."""
    rows = np.argsort(wholes, kind="stable")
    sets = sets._replace(sizes=np.maximum(sets.sizes, 1)).unite(np.argsort(rows))
    heights = np.zeros(len(rows))
    pairs, pair_costs = [np.zeros((0, 2), np.int32)], [np.zeros(0)]
    for _ in range(len(rows)):
        partners, costs = _find_partners(sets, wholes[rows])
        if np.isinf(costs).all():
            break
        own = np.arange(len(rows))
        first = np.flatnonzero((partners[partners] == own) & (own < partners) & np.isfinite(costs))
        if not len(first):  # rounding can form a ring
            first = np.array([costs.argmin()])
        second = partners[first]
        # No merge may sort before those that made its parts.
        heights[first] = np.max([costs[first], heights[first], heights[second]], axis=0)
        pairs.append(np.column_stack([rows[first], rows[second]]))
        pair_costs.append(heights[first])
        own[second] = first
        kept, merged = np.unique(own, return_inverse=True)
        sets, rows, heights = sets.unite(merged), rows[kept], heights[kept]
    return np.concatenate(pairs)[np.argsort(np.concatenate(pair_costs), kind="stable")]


def mark_first_ends(ends: np.ndarray, count: int) -> np.ndarray:
    """Marks each end of a pair that no earlier pair has."""
    ranks = np.arange(len(ends))
    first = np.full(count, len(ends))
    np.minimum.at(first, ends.ravel(), ranks.repeat(2))
    return first[ends] == ranks[:, None]


def _find_partners(sets: LeafSets, wholes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each set's cheapest partner in its whole, and the cost. `wholes` ascend."""
    ties, means, sizes = sets
    count, volumes = len(sizes), np.maximum(sets.volumes, 1)
    squares, total = (means * means).sum(axis=1), volumes.sum()
    places, partners, least = np.arange(count), np.empty(count, np.intp), np.empty(count)
    for part in batches(count, ROWS_PER_BATCH):
        near = slice(*np.searchsorted(wholes, [wholes[part][0], wholes[part][-1] + 1]))
        gaps = squares[part, None] + squares[near] - 2 * means[part] @ means[near].T
        offsets = places[part, None] ^ places[near]
        gaps = np.maximum(gaps, 1e-12 * offsets)  # equal centres pair off, not queue up
        lifts = ties[part, near].toarray() * (total / volumes[part, None]) / volumes[near]
        costs = gaps / ((1 / sizes[part, None] + 1 / sizes[near]) * (lifts + BASE_LIFT))
        costs[(offsets == 0) | (wholes[part, None] != wholes[near])] = np.inf
        partners[part], least[part] = near.start + costs.argmin(axis=1), costs.min(axis=1)
    return partners, least


def _sum_ties(ties: csr_matrix) -> np.ndarray:
    return np.asarray(ties.sum(axis=1), np.float64).ravel()
