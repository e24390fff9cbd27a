"""Chooses a topic for outliers, from any measure of how well each topic suits them."""

import numpy as np

from gpu_topics.runtime.arrays import batches, normalize_vectors
from gpu_topics.runtime.device import Device
from gpu_topics.topics.result import Topics


def best_topics(scores: np.ndarray, topics: Topics, threshold: float) -> np.ndarray:
    """From (documents, topics besides -1). -1 unless one is positive and reaches `threshold`."""
    best = scores.max(axis=1)
    is_near = (best > 0) & (best >= threshold)
    return np.where(is_near, topics.ids[topics.ids >= 0][scores.argmax(axis=1)], -1)


def center_similarities(vectors: np.ndarray, topics: Topics, device: Device) -> np.ndarray:
    """(documents, topics besides -1) cosines, for unit vectors on the host."""
    centers = normalize_vectors(device.asarray(topics.centers[topics.ids >= 0]), device)
    result = np.empty((len(vectors), topics.count), np.float32)
    for part in batches(len(vectors), device.rows_per_batch(8 * sum(centers.shape))):
        result[part] = device.to_host(device.asarray(vectors[part], np.float32) @ centers.T)
    return result
