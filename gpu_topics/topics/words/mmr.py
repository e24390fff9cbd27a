"""Maximal marginal relevance, for many topics at once."""

import numpy as np

from gpu_topics.runtime.arrays import batches, normalize_vectors
from gpu_topics.runtime.device import Array, Device


def select_diverse(
    word_vectors: Array,
    candidates: Array,
    topic_vectors: Array,
    count: int,
    diversity: float,
    device: Device,
    priors: Array | None = None,
) -> Array:
    """Picks words that are near their topic and far from the words picked before.

    The first pick is the nearest word. Each later one maximizes
    (1 - diversity) · cos(word, topic) - diversity · max cos(word, picked).

    Args:
        candidates: (topics, candidates) rows of `word_vectors`, padded with -1.
        priors: For each entry of `candidates`, a number to add to cos(word, topic).

    Returns:
        (topics, count) columns of `candidates` in the order picked, padded with -1.
    """
    xp = device.xp
    topic_count, width = candidates.shape
    picks = xp.full((topic_count, count), -1, np.int64)
    words = normalize_vectors(word_vectors.astype(np.float32), device)
    topics = normalize_vectors(topic_vectors.astype(np.float32), device)
    step = device.rows_per_batch(8 * width * (width + words.shape[1]))
    for part in batches(topic_count, step):
        is_open = candidates[part] >= 0
        vectors = words[xp.maximum(candidates[part], 0)]
        relevance = (vectors @ topics[part, :, None])[:, :, 0]
        if priors is not None:
            relevance = relevance + priors[part]
        likeness = vectors @ vectors.transpose(0, 2, 1)
        rows = xp.arange(len(vectors))
        overlap = xp.full(relevance.shape, -1, np.float32)
        scores = relevance
        for place in range(min(count, width)):
            pick = xp.where(is_open, scores, np.float32(-np.inf)).argmax(axis=1)
            picks[part, place] = xp.where(is_open[rows, pick], pick, -1)
            is_open[rows, pick] = False
            overlap = xp.maximum(overlap, likeness[rows, pick])
            scores = (1 - diversity) * relevance - diversity * overlap
    return picks
