"""Merges, deletes and reduces topics by regrouping their leaves."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import connected_components

from gpu_topics.clustering.levels import MergeOrder, cut, level_sizes
from gpu_topics.clustering.levels.separation import LEAST_AFFINITY, find_themes
from gpu_topics.runtime.arrays import normalize_vectors
from gpu_topics.runtime.device import Device
from gpu_topics.runtime.errors import InputError
from gpu_topics.topics.editing.leaves import fold_leaves, number_kept
from gpu_topics.topics.editing.names import pass_names, spread_to_leaves
from gpu_topics.topics.result import Topics, number_by_size

# Landmarks cut more edges than the graph's own borders do, so a fit's topics seem closer.
SETTLED_AFFINITY = 1.3 * LEAST_AFFINITY
SAME_THEME = 0.8  # the cosine of two topics' centres, seen from the corpus's mean


def merge_topics(topics: Topics, merges: Sequence[Sequence[int]], keeps_ids: bool) -> Topics:
    """Makes one topic of each list, and of lists that overlap. A list with -1 is deleted.

    A list's first topic gives the id, its first named topic the name, and its largest the group.
    """
    heir = {topic: topic for topic in [-1, *topics.ids.tolist()]}
    for merge in merges:
        members = {heir[topic] for topic in merge}
        target = -1 if -1 in members else heir[merge[0]]
        heir |= {topic: target for topic, now in heir.items() if now in members}
    heir_of_leaf = spread_to_leaves(topics, np.array([heir[t] for t in topics.ids.tolist()]))
    is_kept = heir_of_leaf >= 0
    if not is_kept.any():
        raise InputError(f"That would delete all {topics.count} topics. One at least must stay.")
    if not keeps_ids:
        sizes = np.append(0, topics.leaves.sizes[is_kept])
        heir_of_leaf[is_kept] = number_by_size(heir_of_leaf[is_kept], sizes)[1:]
    largest = {heir[topic]: topic for topic in reversed(topics.largest_first)}
    is_head = is_kept & np.isin(topics.topic_of_leaf, list(largest.values()))
    group_count = len(np.unique(topics.group_of_leaf[is_head]))
    priority = [*(topic for merge in merges for topic in merge), *heir]
    return replace(
        fold_leaves(topics, number_kept(is_kept), np.append(-1, heir_of_leaf[is_kept])),
        order=_order_through(topics, heir_of_leaf[1:], is_head[1:]),
        level_sizes=level_sizes(int(is_kept.sum()), len(largest.keys() - {-1}), group_count),
        group_cut=group_count,
        custom_names=_names(topics, heir_of_leaf, priority),
    )


def reduce_topics(topics: Topics, count: int, keeps_ids: bool) -> Topics:
    """Follows the merge order down to `count` topics. The largest part gives the id and name."""
    priority = topics.largest_first
    topic_of_leaf = topics.grouping(count)
    if keeps_ids:
        groups = cut(topics.order, count)
        ranks = np.argsort(priority)[np.searchsorted(sorted(priority), topics.topic_of_leaf[1:])]
        best = np.full(count, len(priority))
        np.minimum.at(best, groups, ranks)
        topic_of_leaf = np.array([-1, *priority], np.int32)[np.append(0, best[groups] + 1)]
    return replace(
        topics,
        topic_of_leaf=topic_of_leaf,
        level_sizes=tuple(sorted({*topics.level_sizes, count}, reverse=True)),
        custom_names=_names(topics, topic_of_leaf, priority),
    )


def find_inseparable(topics: Topics) -> list[list[int]]:
    """Lists of topics that the data does not keep apart, each with its largest first."""
    ids, places = np.unique(topics.topic_of_leaf[1:], return_inverse=True)
    sets = topics.leaves.to_sets().unite(places)
    if sets.ties.nnz:
        themes = find_themes(sets, SETTLED_AFFINITY)
    else:  # labels that came with no graph
        mean = np.average(topics.centers, axis=0, weights=topics.sizes)
        directions = normalize_vectors(sets.centers - mean, Device())
        themes = connected_components(csr_matrix(directions @ directions.T >= SAME_THEME))[1]
    order = np.lexsort((-sets.sizes, themes))
    lists = np.split(ids[order], np.flatnonzero(np.diff(themes[order])) + 1)
    return [merge.tolist() for merge in lists if len(merge) > 1]


def _order_through(topics: Topics, heirs: np.ndarray, is_head: np.ndarray) -> MergeOrder:
    """The old merges, with those that form `heirs` brought forward and heir -1 left out.

    Above the topics, a merged one takes the place of its part that `is_head` marks.
    """
    inner, is_kept = len(heirs) - topics.count, heirs >= 0
    kept = np.flatnonzero(is_kept)
    kept = kept[np.argsort(heirs[kept], kind="stable")]
    links = np.column_stack([kept[:-1], kept[1:]])[np.diff(heirs[kept]) == 0]
    below = _restrict_merges(np.concatenate([topics.order[:inner], links]), is_kept)
    above = _restrict_merges(topics.order, is_head)
    above = above[heirs[above[:, 0]] != heirs[above[:, 1]]]
    return (np.cumsum(is_kept, dtype=np.int32) - 1)[np.concatenate([below, above])]


def _restrict_merges(pairs: np.ndarray, is_kept: np.ndarray) -> np.ndarray:
    """The merges that join kept leaves which were apart, each named by kept leaves."""
    parent, merges = list(range(len(is_kept))), []

    def root(leaf: int) -> int:
        while parent[leaf] != leaf:
            parent[leaf] = parent[parent[leaf]]
            leaf = parent[leaf]
        return leaf

    for pair in pairs.tolist():
        # A set goes by one of its kept leaves, if it has any.
        head, other = sorted(map(root, pair), key=lambda leaf: not is_kept[leaf])
        parent[other] = head
        if head != other and is_kept[other]:
            merges.append((head, other))
    return np.array(merges, np.intp).reshape(-1, 2)


def _names(topics: Topics, new_topic_of_leaf: np.ndarray, priority: list[int]) -> dict[int, str]:
    heir = dict(zip(topics.topic_of_leaf.tolist(), new_topic_of_leaf.tolist(), strict=True))
    return pass_names(topics, heir, priority)
