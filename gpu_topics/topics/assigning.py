"""One pass over the vectors of texts, which gives their leaves and whatever else is wanted."""

from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple, Self

import numpy as np

from gpu_topics.clustering.landmarks import Assignment, Landmarks, assign
from gpu_topics.clustering.landmarks.rule import nearest_landmarks
from gpu_topics.corpus import Corpus
from gpu_topics.embedding.sources import VectorSource, check_dimension
from gpu_topics.runtime.arrays import batches
from gpu_topics.runtime.device import Array, Device
from gpu_topics.runtime.progress import is_verbose, progress_bar, verbosity


class Wanted(NamedTuple):
    """What to keep besides the leaves. Reading the vectors again might mean embedding again."""

    vectors: bool = False
    earlier: Landmarks | None = None  # those of another model, to compare the texts with


LEAVES_ONLY = Wanted()


class Findings(NamedTuple):
    """Host arrays with an entry for each text. Those that were not wanted have no columns."""

    leaves: np.ndarray
    strengths: np.ndarray
    vectors: np.ndarray
    earlier_rows: np.ndarray  # the nearest of the earlier landmarks
    earlier_similarities: np.ndarray

    @classmethod
    def of_leaves(cls, assignment: Assignment) -> Self:
        nothing = np.zeros((len(assignment.leaves), 0))
        return cls(*assignment, nothing, nothing, nothing)

    @property
    def assignment(self) -> Assignment:
        return Assignment(self.leaves, self.strengths)


def gather_findings(
    assignment: Assignment, vectors: Array, wanted: Wanted, device: Device
) -> Findings:
    found = Findings.of_leaves(assignment)
    if wanted.vectors:
        found = found._replace(vectors=device.to_host(vectors))
    if wanted.earlier is not None:
        rows, similarities = nearest_landmarks(vectors, wanted.earlier, device)
        found = found._replace(earlier_rows=rows, earlier_similarities=similarities)
    return found


def assign_texts(
    source: VectorSource,
    count: int,
    landmarks: Landmarks,
    device: Device,
    wanted: Wanted = LEAVES_ONLY,
    known: tuple[np.ndarray, Findings] | None = None,
) -> Findings:
    """Assigns any number of texts in bounded memory.

    Args:
        known: The ascending positions of texts that a fit has already assigned, and their findings.
    """
    if known is None:
        no_leaves = Assignment(np.zeros(0, np.int32), np.zeros(0, np.float32))
        no_vectors = device.xp.zeros((0, source.dimension), device.vector_dtype)
        known = np.zeros(0, np.int64), gather_findings(no_leaves, no_vectors, wanted, device)
    if len(known[0]) == count:
        return known[1]
    rest = np.setdiff1d(np.arange(count), known[0], assume_unique=True)
    whole = Findings(*(np.empty((count, *part.shape[1:]), part.dtype) for part in known[1]))
    for positions, found in chain(
        [known], _assign_batches(source, rest, landmarks, wanted, device)
    ):
        for column, part in zip(whole, found, strict=True):
            column[positions] = part
    return whole


def assign_rows(
    corpus: Corpus, source: VectorSource, landmarks: Landmarks, device: Device, keeps_vectors: bool
) -> Findings:
    """The findings for new documents, with an entry for each row."""
    check_dimension(source.dimension, landmarks.vectors.shape[1], "the fit's")
    found = assign_texts(source, len(corpus.texts), landmarks, device, Wanted(keeps_vectors))
    source.report_cut()
    return Findings(*map(corpus.spread_to_rows, found))


def _assign_batches(
    source: VectorSource,
    positions: np.ndarray,
    landmarks: Landmarks,
    wanted: Wanted,
    device: Device,
) -> Iterator[tuple[np.ndarray, Findings]]:
    step = device.rows_per_batch(4 * source.dimension)
    with progress_bar("Assigning", len(positions)) as advance:
        for part in batches(len(positions), step):
            with verbosity(is_verbose() and len(positions) <= step):  # one bar for all batches
                vectors = source.read(positions[part])
            assignment = assign(vectors, landmarks, device)
            yield positions[part], gather_findings(assignment, vectors, wanted, device)
            advance(len(vectors))
