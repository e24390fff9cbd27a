"""Merges the finest topics by how strongly the kNN graph ties them. Small arrays, on the host.

The lift of two groups is the weight of the edges between them over what chance would give. Both
loops here merge, in each round, all pairs that are each other's best partner.
"""

from typing import TypeAlias

import numpy as np
from scipy.sparse import coo_matrix, csr_matrix, diags
from scipy.sparse.csgraph import connected_components

from gpu_topics.runtime.arrays import batches, membership

# (leaves - 1, 2): each row names a leaf from each of the two groups that merge at that step.
MergeOrder: TypeAlias = np.ndarray

# Modularity swallows small groups. One with a smaller share of its edges leaving it is spared.
ISLAND_SHARE = 0.1
TRACE_TIE = 1e-6  # joins leaves of one topic that share no edge, after those that do
BASE_LIFT = 0.02  # lets topics that share no edge merge by their centres alone
MAX_MOVE_ROUNDS = 100
PAIRS_PER_BATCH = 1 << 22


def merge_order(
    ties: csr_matrix, centers: np.ndarray, sizes: np.ndarray, groups: np.ndarray
) -> MergeOrder:
    """All merges: first those within each of `groups`, then those between them."""
    count = len(groups)
    by_group = np.argsort(groups, kind="stable")
    chain = csr_matrix((np.full(count, TRACE_TIE), (by_group, np.roll(by_group, 1))), ties.shape)
    inner = (ties + chain + chain.T).tocoo()
    inner.data[groups[inner.row] != groups[inner.col]] = 0
    within = _merge_by_lift(inner, _volumes(ties) + TRACE_TIE, small_first=True)
    return np.concatenate([within, _merge_topics(ties, centers, sizes, groups)]).astype(np.int32)


def communities(ties: csr_matrix, resolution: float) -> np.ndarray:
    """Each leaf's group: merges, and then moves of single leaves, while modularity rises."""
    volumes, count = _volumes(ties), ties.shape[0]
    groups = _components(_merge_by_lift(ties.tocoo(), volumes, resolution, ISLAND_SHARE), count)
    outer = csr_matrix(ties - diags(ties.diagonal(), dtype=ties.dtype))
    is_open = _volumes(outer) >= ISLAND_SHARE * volumes
    by_chance = resolution * volumes / max(volumes.sum(), 1)
    for _ in range(MAX_MOVE_ROUNDS):
        votes = (outer @ membership(groups, count).T).tocoo()
        leaves, targets, totals = votes.row, votes.col, np.bincount(groups, volumes, count)
        staying = np.bincount(leaves, votes.data * (targets == groups[leaves]), count)
        staying = staying - by_chance * (totals[groups] - volumes)
        gains = votes.data - by_chance[leaves] * totals[targets] - staying[leaves]
        moves = np.flatnonzero((gains > 1e-9) & is_open[leaves])
        if not len(moves):
            break
        # One move for each group in a round, so that the gains hold together.
        moves = moves[np.argsort(-gains[moves], kind="stable")]
        ends = np.column_stack([groups[leaves[moves]], targets[moves]])
        moves = moves[_first_at_both_ends(ends, count)]
        groups[leaves[moves]] = targets[moves]
    return groups


def cut(order: MergeOrder, count: int) -> np.ndarray:
    """The group of each leaf when `count` groups are left."""
    leaf_count = len(order) + 1
    return _components(order[: leaf_count - count], leaf_count)


def level_sizes(leaf_count: int, topic_count: int) -> tuple[int, ...]:
    """Topic counts from the leaves down to two or three, halving, through `topic_count`."""
    doubled = (topic_count << step for step in range(leaf_count.bit_length()))
    halved = (topic_count >> step for step in range(topic_count.bit_length()))
    between = (size for size in (*doubled, *halved) if 2 <= size <= 0.75 * leaf_count)
    return tuple(sorted({leaf_count, topic_count, *between}, reverse=True))


def _volumes(ties: csr_matrix) -> np.ndarray:
    return np.asarray(ties.sum(axis=1), np.float64).ravel()


def _components(pairs: np.ndarray, count: int) -> np.ndarray:
    edges = csr_matrix((np.ones(len(pairs)), (pairs[:, 0], pairs[:, 1])), (count, count))
    return connected_components(edges, directed=False)[1] if count else np.zeros(0, np.int32)


def _first_at_both_ends(ends: np.ndarray, count: int) -> np.ndarray:
    """Marks the pairs that come before every other pair with which they share an end."""
    ranks = np.arange(len(ends))
    first = np.full(count, len(ends))
    np.minimum.at(first, ends.ravel(), ranks.repeat(2))
    return (first[ends] == ranks[:, None]).all(axis=1)


def _merge_by_lift(
    ties: coo_matrix,
    volumes: np.ndarray,
    least_lift: float = 0,
    island_share: float = 0,
    small_first: bool = False,
) -> np.ndarray:
    """Merges along edges, the best first.

    A merged group never scores more than the better of its parts, so rounds give the same merges
    as taking one pair at a time would.
    """
    count, total = len(volumes), volumes.sum()
    renamed = np.arange(count)  # a group goes by one of its leaves
    pairs, pair_scores = [np.zeros((0, 2), np.int32)], [np.zeros(0)]
    while count:
        volumes = np.bincount(renamed, volumes, count)
        rows, columns = renamed[ties.row], renamed[ties.col]
        keep = (rows != columns) & (ties.data > 0)
        ties = csr_matrix((ties.data[keep], (rows[keep], columns[keep])), ties.shape).tocoo()
        left, right = volumes[ties.row], volumes[ties.col]
        is_open = np.bincount(ties.row, ties.data, count) >= island_share * volumes
        lifts = ties.data * total / (left * right)
        scores = lifts * np.sqrt(1 / left + 1 / right) if small_first else lifts
        smaller = np.where(left < right, ties.row, ties.col)
        usable = (ties.row < ties.col) & (lifts > least_lift) & is_open[smaller]
        ranking = np.flatnonzero(usable)[np.argsort(-scores[usable], kind="stable")]
        if not len(ranking):
            break
        ends = np.column_stack([ties.row[ranking], ties.col[ranking]])
        mutual = _first_at_both_ends(ends, count)
        pairs.append(ends[mutual])
        pair_scores.append(scores[ranking[mutual]])
        renamed = np.arange(count)
        renamed[ends[mutual, 1]] = ends[mutual, 0]
    return np.concatenate(pairs)[np.argsort(-np.concatenate(pair_scores), kind="stable")]


def _merge_topics(
    ties: csr_matrix, centers: np.ndarray, sizes: np.ndarray, groups: np.ndarray
) -> np.ndarray:
    """Merges the groups down to one by Ward's cost over their lift, the cheapest first."""
    _, leaves, groups = np.unique(groups, return_index=True, return_inverse=True)
    sizes = np.maximum(sizes, 1).astype(np.float64)
    sums, heights = centers * sizes[:, None], np.zeros(len(leaves))
    pairs, costs = [np.zeros((0, 2), np.int32)], [np.zeros(0)]
    while len(leaves) > 1:
        joining = membership(groups, len(leaves))
        ties, sums, sizes = joining @ ties @ joining.T, joining @ sums, joining @ sizes
        partners, partner_costs = _best_partners(ties, sums / sizes[:, None], sizes)
        own = np.arange(len(leaves))
        first = np.flatnonzero((partners[partners] == own) & (own < partners))
        if not len(first):  # equal costs can form a ring
            first = np.array([partner_costs.argmin()])
        second = partners[first]
        # No merge may sort before those that made its parts.
        heights[first] = np.max([partner_costs[first], heights[first], heights[second]], axis=0)
        pairs.append(np.column_stack([leaves[first], leaves[second]]))
        costs.append(heights[first])
        own[second] = first
        kept, groups = np.unique(own, return_inverse=True)
        leaves, heights = leaves[kept], heights[kept]
    return np.concatenate(pairs)[np.argsort(np.concatenate(costs), kind="stable")]


def _best_partners(
    ties: csr_matrix, means: np.ndarray, sizes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    count = len(sizes)
    volumes = np.maximum(_volumes(ties), 1)
    squares = (means * means).sum(axis=1)
    partners, least = np.empty(count, np.intp), np.empty(count)
    for part in batches(count, max(1, PAIRS_PER_BATCH // count)):
        gaps = np.maximum(squares[part, None] + squares - 2 * means[part] @ means.T, 1e-12)
        lifts = ties[part].toarray() * volumes.sum() / (volumes[part, None] * volumes)
        costs = gaps / (1 / sizes[part, None] + 1 / sizes) / (lifts + BASE_LIFT)
        np.fill_diagonal(costs[:, part], np.inf)
        partners[part], least[part] = costs.argmin(axis=1), costs.min(axis=1)
    return partners, least
