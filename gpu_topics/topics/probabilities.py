"""A probability for every document and every topic, when the user asks for that much."""

import numpy as np

from gpu_topics.runtime.arrays import batches, normalize_vectors
from gpu_topics.runtime.device import Device
from gpu_topics.topics.result import Topics

TEMPERATURE = 0.05  # in cosine similarity
OWN_LEAD = 0.005  # keeps a document's own topic the likeliest


def topic_probabilities(
    vectors: np.ndarray,
    labels: np.ndarray,
    topics: Topics,
    device: Device,
    strengths: np.ndarray | None = None,
) -> np.ndarray:
    """(documents, topics besides -1): a softmax of the similarities to the topics' centres.

    Where `strengths` are calibrated, a document's own topic gets that, and the others the rest.

    Args:
        vectors: Unit vectors on the host. A zero vector gets equal shares.
    """
    xp = device.xp
    centers = normalize_vectors(device.asarray(topics.centers[topics.ids >= 0]), device)
    columns = np.where(labels >= 0, np.searchsorted(topics.ids[topics.ids >= 0], labels), -1)
    own_odds, landmarks = None, topics.landmarks
    if strengths is not None and topics.count > 1 and landmarks and landmarks.is_calibrated:
        own_odds = (strengths / np.maximum(1 - strengths, 1e-6)).astype(np.float32)
    result = np.empty((len(vectors), topics.count), np.float32)
    for part in batches(len(vectors), device.rows_per_batch(16 * sum(centers.shape))):
        similarities = device.asarray(vectors[part]).astype(np.float32, copy=False) @ centers.T
        best = similarities.max(axis=1, keepdims=True)
        is_own = device.asarray(columns[part])[:, None] == xp.arange(topics.count)
        weights = xp.exp(xp.where(is_own, np.float32(OWN_LEAD), similarities - best) / TEMPERATURE)
        if own_odds is not None:
            others = weights * ~is_own
            odds = device.asarray(own_odds[part])[:, None] * others.sum(axis=1, keepdims=True)
            least = np.float32(np.exp(OWN_LEAD / TEMPERATURE)) * others.max(axis=1, keepdims=True)
            weights = xp.where(is_own, xp.maximum(odds, least), others)
        result[part] = device.to_host(weights / weights.sum(axis=1, keepdims=True))
    return result
