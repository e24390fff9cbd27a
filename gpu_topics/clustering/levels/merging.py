"""Merges the finest topics by how strongly the kNN graph ties them. Small arrays, on the host.

The lift of two groups is the weight of the edges between them over what chance would give. Both
loops here merge, in each round, all pairs that are each other's best partner.
"""

from collections.abc import Iterator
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
PLAIN_MODULARITY_UP_TO = 20_000  # documents
FEW_TOPICS, MOST_GROUPS = 20, 40  # for topics that came with no graph


def merge_order(
    ties: csr_matrix, centers: np.ndarray, sizes: np.ndarray, topics: np.ndarray, groups: np.ndarray
) -> MergeOrder:
    """All merges: within each of `topics`, then within each of `groups`, then between groups."""
    count = len(topics)
    by_topic = np.argsort(topics, kind="stable")
    chain = csr_matrix((np.full(count, TRACE_TIE), (by_topic, np.roll(by_topic, 1))), ties.shape)
    inner = (ties + chain + chain.T).tocoo()
    inner.data[topics[inner.row] != topics[inner.col]] = 0
    stages = [_merge_by_lift(inner, sum_ties(ties) + TRACE_TIE, small_first=True)]
    for parts, wholes in (topics, groups), (groups, np.zeros(count, np.int32)):
        stages.append(_merge_parts(ties, centers, sizes, parts, wholes))
    return np.concatenate(stages).astype(np.int32)


def find_groups(
    ties: csr_matrix, centers: np.ndarray, sizes: np.ndarray, topics: np.ndarray
) -> np.ndarray:
    """Each leaf's broad group, which holds whole topics."""
    topics = np.unique(topics, return_inverse=True)[1]
    count = int(topics.max()) + 1
    if ties.nnz:
        adder = membership(topics, count)
        return communities(adder @ ties @ adder.T, default_resolution(sizes.sum()))[topics]
    if count <= FEW_TOPICS:
        return topics
    pairs = topics[_merge_parts(ties, centers, sizes, topics, np.zeros_like(topics))]
    return cut(pairs, min(round(2 * count**0.5), MOST_GROUPS))[topics]


def default_resolution(point_count: int) -> float:
    """Modularity alone finds no more groups in a larger corpus, though its readers expect more."""
    return max(1.0, point_count / PLAIN_MODULARITY_UP_TO) ** 0.4


def communities(ties: csr_matrix, resolution: float) -> np.ndarray:
    """Each leaf's group: merges, and then moves of single leaves, while modularity rises."""
    volumes, count = sum_ties(ties), ties.shape[0]
    groups = _components(_merge_by_lift(ties.tocoo(), volumes, resolution, ISLAND_SHARE), count)
    outer = csr_matrix(ties - diags(ties.diagonal(), dtype=ties.dtype))
    is_open = sum_ties(outer) >= ISLAND_SHARE * volumes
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
        moves = moves[mark_first_pairs(ends, count)]
        groups[leaves[moves]] = targets[moves]
    return groups


def cut(order: MergeOrder, count: int) -> np.ndarray:
    """The group of each leaf when `count` groups are left."""
    leaf_count = len(order) + 1
    return _components(order[: leaf_count - count], leaf_count)


def level_sizes(leaf_count: int, topic_count: int, group_count: int) -> tuple[int, ...]:
    """Topic counts from the leaves down to two or three, halving, through the two given."""
    steps = range(leaf_count.bit_length())
    finer = (size for step in steps if (size := topic_count << step) <= 0.75 * leaf_count)
    between = (size for step in steps if 0.75 * (size := topic_count >> step) >= group_count)
    coarser = (size for step in steps if (size := group_count >> step) >= 2)
    sizes = {leaf_count, topic_count, group_count, *finer, *between, *coarser}
    return tuple(sorted(sizes, reverse=True))


def sum_ties(ties: csr_matrix) -> np.ndarray:
    return np.asarray(ties.sum(axis=1), np.float64).ravel()


def _components(pairs: np.ndarray, count: int) -> np.ndarray:
    edges = csr_matrix((np.ones(len(pairs)), (pairs[:, 0], pairs[:, 1])), (count, count))
    return connected_components(edges, directed=False)[1] if count else np.zeros(0, np.int32)


def mark_first_pairs(ends: np.ndarray, count: int) -> np.ndarray:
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
        mutual = mark_first_pairs(ends, count)
        pairs.append(ends[mutual])
        pair_scores.append(scores[ranking[mutual]])
        renamed = np.arange(count)
        renamed[ends[mutual, 1]] = ends[mutual, 0]
    return np.concatenate(pairs)[np.argsort(-np.concatenate(pair_scores), kind="stable")]


def _merge_parts(
    ties: csr_matrix, centers: np.ndarray, sizes: np.ndarray, parts: np.ndarray, wholes: np.ndarray
) -> np.ndarray:
    """Merges the parts of each whole by Ward's cost over their lift, the cheapest first."""
    _, leaves, parts = np.unique(parts, return_index=True, return_inverse=True)
    adder, sizes = membership(parts, len(leaves)), np.maximum(sizes, 1).astype(np.float64)
    ties, sums, sizes = adder @ ties @ adder.T, adder @ (centers * sizes[:, None]), adder @ sizes
    volumes = np.maximum(sum_ties(ties), 1)
    ties = ties * volumes.sum()
    pairs, costs = [np.zeros((0, 2), np.int32)], [np.zeros(0)]
    names, counts = np.unique(wholes[leaves], return_counts=True)
    for whole in names[counts > 1]:
        rows = np.flatnonzero(wholes[leaves] == whole)
        rounds = _merge_by_ward(ties[rows][:, rows], sums[rows], sizes[rows], volumes[rows])
        for merged, heights in rounds:
            pairs.append(leaves[rows[merged]])
            costs.append(heights)
    return np.concatenate(pairs)[np.argsort(np.concatenate(costs), kind="stable")]


def _merge_by_ward(
    ties: csr_matrix, sums: np.ndarray, sizes: np.ndarray, volumes: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The pairs that merge in each round, and their costs."""
    rows, heights = np.arange(len(sizes)), np.zeros(len(sizes))
    while len(rows) > 1:
        partners, costs = _best_partners(ties, sums / sizes[:, None], sizes, volumes)
        own = np.arange(len(rows))
        first = np.flatnonzero((partners[partners] == own) & (own < partners))
        if not len(first):  # equal costs can form a ring
            first = np.array([costs.argmin()])
        second = partners[first]
        # No merge may sort before those that made its parts.
        heights[first] = np.max([costs[first], heights[first], heights[second]], axis=0)
        yield np.column_stack([rows[first], rows[second]]), heights[first]
        own[second] = first
        kept, merged = np.unique(own, return_inverse=True)
        adder = membership(merged, len(kept))
        ties, rows, heights = adder @ ties @ adder.T, rows[kept], heights[kept]
        sums, sizes, volumes = adder @ sums, adder @ sizes, adder @ volumes


def _best_partners(
    ties: csr_matrix, means: np.ndarray, sizes: np.ndarray, volumes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    count = len(sizes)
    squares = (means * means).sum(axis=1)
    partners, least = np.empty(count, np.intp), np.empty(count)
    for part in batches(count, max(1, PAIRS_PER_BATCH // count)):
        gaps = np.maximum(squares[part, None] + squares - 2 * means[part] @ means.T, 1e-12)
        lifts = ties[part].toarray() / (volumes[part, None] * volumes)
        costs = gaps / (1 / sizes[part, None] + 1 / sizes) / (lifts + BASE_LIFT)
        np.fill_diagonal(costs[:, part], np.inf)
        partners[part], least[part] = costs.argmin(axis=1), costs.min(axis=1)
    return partners, least
