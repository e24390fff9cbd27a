"""A document belongs to the leaf of its nearest landmark, or to leaf 0 if that is not near."""

from typing import NamedTuple, Self

import numpy as np

from gpu_topics.clustering.neighbors import nearest
from gpu_topics.runtime.device import Array, Device

TYPICAL_STRENGTH = 0.9


class Landmarks(NamedTuple):
    """Host arrays with a row for each landmark."""

    vectors: np.ndarray  # unit length, float16 so that every device sees the same numbers
    leaves: np.ndarray
    floors: np.ndarray  # the least cosine similarity of a member
    typical: np.ndarray  # the median similarity in the landmark's topic

    def take(self, rows: np.ndarray) -> Self:
        return type(self)(*(column[rows] for column in self))


class Assignment(NamedTuple):
    """Host arrays with an entry for each document."""

    leaves: np.ndarray
    strengths: np.ndarray  # 0 at the floor, 0.9 for a typical member, and rising towards 1


def assign(vectors: Array, landmarks: Landmarks, device: Device) -> Assignment:
    """The leaves of unit vectors. Each depends on its own vector alone."""
    return judge(*nearest_landmarks(vectors, landmarks, device), landmarks)


def nearest_landmarks(
    vectors: Array, landmarks: Landmarks, device: Device
) -> tuple[np.ndarray, np.ndarray]:
    base = device.asarray(landmarks.vectors, device.vector_dtype)
    rows, similarities = nearest(vectors, base, 1, device)
    return device.to_host(rows)[:, 0], device.to_host(similarities)[:, 0]


def judge(rows: np.ndarray, similarities: np.ndarray, landmarks: Landmarks) -> Assignment:
    """Applies the floors to each document's nearest landmark."""
    floors = landmarks.floors[rows]
    heights = (similarities - floors) / (landmarks.typical[rows] - floors)
    leaves = np.where(heights >= 0, landmarks.leaves[rows], 0).astype(np.int32)
    strengths = np.tanh(heights * np.arctanh(TYPICAL_STRENGTH)) * (leaves > 0)
    return Assignment(leaves, np.abs(strengths, dtype=np.float32))
