"""A document belongs to the leaf of its nearest landmark, or to leaf 0 if that is not near."""

from typing import NamedTuple, Self

import numpy as np

from gpu_topics.clustering.neighbors import nearest
from gpu_topics.runtime.device import Array, Device

VOTERS = 4  # the nearest landmarks, which decide a document's probability
VOTE_SOFTNESS = 0.25  # a voter this much lower in height counts 1/e times as much
# The odds that a fit with another seed agrees, as a power of the votes' odds. Fitted to such fits.
ODDS_FACTOR, ODDS_POWER, SPARE_VOTE = 5.3, 1.36, 0.03
SAFE_HEIGHT = 0.2  # below this, another fit may well give -1
TYPICAL_CLOSENESS = 0.9
SINGLE_LENGTH = 0.999  # a mean of unit vectors that is longer is that of one text


class Landmarks(NamedTuple):
    """Host arrays with a row for each landmark."""

    vectors: np.ndarray  # unit length, float16 so that every device sees the same numbers
    leaves: np.ndarray
    floors: np.ndarray  # the least cosine similarity of a member
    typical: np.ndarray  # the median similarity in the landmark's topic
    topics: np.ndarray  # any numbers for the topics as fitted, which edits leave as they are
    support: np.ndarray  # the share of its members' edges that stay in the topic; NaN if unknown
    is_moved: np.ndarray  # it is one document that the user moved, and no mean
    is_single: np.ndarray  # the fit made it from one text, so a private save leaves it out

    @classmethod
    def without_support(
        cls, vectors: np.ndarray, leaves: np.ndarray, floors: np.ndarray, typical: np.ndarray
    ) -> Self:
        support, unmarked = np.full(len(leaves), np.nan, "f4"), np.zeros(len(leaves), bool)
        return cls(vectors, leaves, floors, typical, leaves, support, unmarked, unmarked.copy())

    @property
    def is_calibrated(self) -> bool:
        return not np.isnan(self.support).any()

    def take(self, rows: np.ndarray) -> Self:
        return type(self)(*(column[rows] for column in self))

    def join(self, later: "Landmarks") -> Self:
        """These and then `later`, whose topics are all others."""
        later = later._replace(topics=later.topics + (self.topics.max(initial=0) + 1))
        return type(self)(*map(np.concatenate, zip(self, later, strict=True)))


class Assignment(NamedTuple):
    """Host arrays with an entry for each document."""

    leaves: np.ndarray
    strengths: np.ndarray  # the probabilities; see `judge`


def assign(vectors: Array, landmarks: Landmarks, device: Device) -> Assignment:
    """The leaves of unit vectors. Each depends on its own vector alone."""
    return judge(*find_voters(vectors, landmarks, device), landmarks)


def find_voters(
    vectors: Array, landmarks: Landmarks, device: Device, count: int = VOTERS
) -> tuple[np.ndarray, np.ndarray]:
    """(documents, up to `count`) rows of the nearest landmarks, and their similarities."""
    base = device.asarray(landmarks.vectors, device.vector_dtype)
    rows, similarities = nearest(vectors, base, min(count, len(base)), device)
    return device.to_host(rows), device.to_host(similarities)


def nearest_landmarks(
    vectors: Array, landmarks: Landmarks, device: Device
) -> tuple[np.ndarray, np.ndarray]:
    rows, similarities = find_voters(vectors, landmarks, device, 1)
    return rows[:, 0], similarities[:, 0]


def choose_leaves(rows: np.ndarray, similarities: np.ndarray, landmarks: Landmarks) -> np.ndarray:
    """Applies the floors to each document's nearest landmark."""
    is_near = similarities >= landmarks.floors[rows]
    return np.where(is_near, landmarks.leaves[rows], 0).astype(np.int32)


def judge(rows: np.ndarray, similarities: np.ndarray, landmarks: Landmarks) -> Assignment:
    """Each document's leaf, and the chance that a fit with another seed gives it the same topic.

    Landmarks of unknown support, as of topics that the user gave, yield a closeness instead: 0 at
    the floor, 0.9 for a typical member, and rising towards 1.
    """
    first, best = rows[:, 0], similarities[:, 0]
    leaves = choose_leaves(first, best, landmarks)
    floors = landmarks.floors[first]
    spans = landmarks.typical[first] - floors
    heights = np.maximum((best - floors) / spans, 0)
    weights = np.exp((similarities - best[:, None]) / (VOTE_SOFTNESS * spans[:, None]))
    agrees = landmarks.topics[rows] == landmarks.topics[first, None]
    support = np.nan_to_num(landmarks.support, nan=1)[rows]
    votes = (weights * agrees * support).sum(axis=1) / weights.sum(axis=1)
    odds = ODDS_FACTOR * ((votes + SPARE_VOTE) / (1 + SPARE_VOTE - votes)) ** ODDS_POWER
    chances = odds / (1 + odds) * np.minimum(0.5 + 0.5 * heights / SAFE_HEIGHT, 1)
    closeness = np.tanh(heights * np.arctanh(TYPICAL_CLOSENESS))
    strengths = np.where(np.isnan(landmarks.support[first]), closeness, chances)
    return Assignment(leaves, (strengths * (leaves > 0)).astype(np.float32))
