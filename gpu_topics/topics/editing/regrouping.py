"""Merges, deletes and reduces topics by regrouping their leaves."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import connected_components

from gpu_topics.clustering.levels import MergeOrder, cut, level_sizes
from gpu_topics.clustering.levels.merging import communities
from gpu_topics.clustering.levels.partition import default_resolution
from gpu_topics.runtime.arrays import normalized
from gpu_topics.runtime.device import Device
from gpu_topics.runtime.errors import InputError
from gpu_topics.topics.editing.leaves import fold_leaves, number_kept
from gpu_topics.topics.editing.names import pass_names, spread_to_leaves
from gpu_topics.topics.result import Topics, number_by_size

SAME_THEME = 0.8  # the cosine of two topics' centres, seen from the corpus's mean


def merge_topics(topics: Topics, groups: Sequence[Sequence[int]], keeps_ids: bool) -> Topics:
    """Makes one topic of each group, and of groups that overlap. A group with -1 is deleted.

    A group's first topic gives the id, and its first named topic the name.
    """
    heir = {topic: topic for topic in [-1, *topics.ids.tolist()]}
    for group in groups:
        members = {heir[topic] for topic in group}
        target = -1 if -1 in members else heir[group[0]]
        heir |= {topic: target for topic, now in heir.items() if now in members}
    group_of_leaf = spread_to_leaves(topics, np.array([heir[t] for t in topics.ids.tolist()]))
    is_kept = group_of_leaf >= 0
    if not is_kept.any():
        raise InputError(f"That would delete all {topics.count} topics. One at least must stay.")
    if not keeps_ids:
        sizes = np.append(0, topics.leaves.sizes[is_kept])
        group_of_leaf[is_kept] = number_by_size(group_of_leaf[is_kept], sizes)[1:]
    priority = [*(topic for group in groups for topic in group), *heir]
    return replace(
        fold_leaves(topics, number_kept(is_kept), np.append(-1, group_of_leaf[is_kept])),
        order=_order_through(topics, group_of_leaf[1:]),
        level_sizes=level_sizes(int(is_kept.sum()), len(np.unique(group_of_leaf[is_kept]))),
        custom_names=_names(topics, group_of_leaf, priority),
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


def count_separate_topics(topics: Topics) -> int:
    """How many topics are left once those that the data does not keep apart are merged."""
    is_topic = topics.ids >= 0
    ties = csr_matrix(topics.sum_leaves(topics.sum_leaves(topics.leaves.ties).T))
    if ties.nnz:
        resolution = default_resolution(len(topics.leaf_of_row))
        return len(np.unique(communities(ties[is_topic][:, is_topic], resolution)))
    # Labels that came with no graph.
    mean = np.average(topics.centers, axis=0, weights=topics.sizes)
    directions = normalized(topics.centers[is_topic] - mean, Device())
    return connected_components(csr_matrix(directions @ directions.T >= SAME_THEME))[0]


def _order_through(topics: Topics, groups: np.ndarray) -> MergeOrder:
    """The old merges, with those that form `groups` brought forward and group -1 left out."""
    inner = len(groups) - topics.count
    kept = np.flatnonzero(groups >= 0)
    kept = kept[np.argsort(groups[kept], kind="stable")]
    links = np.column_stack([kept[:-1], kept[1:]])[np.diff(groups[kept]) == 0]
    parent, merges = list(range(len(groups))), []

    def root(leaf: int) -> int:
        while parent[leaf] != leaf:
            parent[leaf] = parent[parent[leaf]]
            leaf = parent[leaf]
        return leaf

    for pair in np.concatenate([topics.order[:inner], links, topics.order[inner:]]).tolist():
        # A set goes by one of its kept leaves, if it has any.
        head, other = sorted(map(root, pair), key=lambda leaf: groups[leaf] < 0)
        parent[other] = head
        if head != other and groups[other] >= 0:
            merges.append((head, other))
    return (np.cumsum(groups >= 0, dtype=np.int32) - 1)[np.array(merges, np.intp).reshape(-1, 2)]


def _names(topics: Topics, new_topic_of_leaf: np.ndarray, priority: list[int]) -> dict[int, str]:
    heir = dict(zip(topics.topic_of_leaf.tolist(), new_topic_of_leaf.tolist(), strict=True))
    return pass_names(topics, heir, priority)
