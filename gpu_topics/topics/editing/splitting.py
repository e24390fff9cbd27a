"""Splits one topic into the parts that it was merged from."""

from dataclasses import replace

import numpy as np

from gpu_topics.clustering.levels import cut, level_sizes
from gpu_topics.runtime.arrays import make_membership
from gpu_topics.topics.result import Topics, number_by_size

MOST_PARTS = 10  # unless more are asked for


def split_topic(topics: Topics, topic: int, count: int | None, next_id: int) -> Topics:
    """Undoes the topic's last merges. Its largest part keeps its id, and the words are stale.

    Args:
        count: From 2 to the topic's leaves. By default the one that parts it most clearly.
    """
    is_own, inner = topics.topic_of_leaf[1:] == topic, len(topics.order) + 1 - topics.count
    own = np.flatnonzero(is_own[topics.order[:inner, 0]])
    others = np.delete(topics.order[:inner], own, axis=0)
    order = np.concatenate([others, topics.order[own], topics.order[inner:]])
    sizes, centers = topics.leaves.sizes[1:][is_own], topics.leaves.centers[1:][is_own]
    counts = [count] if count else range(2, min(len(sizes), MOST_PARTS) + 1)
    cuts = (cut(order, topics.count + size - 1)[is_own] for size in counts)
    best = max(cuts, key=lambda parts: _score_parts(parts, sizes, centers))
    parts = number_by_size(best, np.append(0, sizes))[1:]
    topic_of_leaf = topics.topic_of_leaf.copy()
    topic_of_leaf[1:][is_own] = np.where(parts > 0, next_id + parts - 1, topic)
    return replace(
        topics,
        topic_of_leaf=topic_of_leaf,
        order=order,
        level_sizes=level_sizes(len(is_own), topics.count + int(parts.max()), topics.group_count),
        group_cut=topics.group_count,
    )


def cluster_documents(vectors: np.ndarray, count: int) -> np.ndarray:
    """Parts from 0 on, the largest first, for a topic that has too few leaves to split along."""
    from sklearn.cluster import KMeans

    parts = KMeans(count, n_init=4, random_state=0).fit_predict(vectors.astype(np.float32))
    return number_by_size(parts, np.ones(len(parts) + 1))[1:]


def _score_parts(parts: np.ndarray, sizes: np.ndarray, centers: np.ndarray) -> float:
    """Calinski and Harabasz's index of the documents, which for unit vectors follows from sums."""
    names, parts = np.unique(parts, return_inverse=True)
    sums = make_membership(parts, len(names)) @ (centers * sizes[:, None])
    explained = ((sums**2).sum(axis=1) / np.bincount(parts, sizes)).sum()
    between = explained - (sums.sum(axis=0) ** 2).sum() / sizes.sum()
    within = max(sizes.sum() - explained, 1e-9)
    return between / (len(names) - 1) * (sizes.sum() - len(names)) / within
