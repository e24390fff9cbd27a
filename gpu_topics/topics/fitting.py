"""The whole fit, from a corpus to topics that still lack their words."""

from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import replace
from threading import Thread
from typing import NamedTuple, TypeVar

import numpy as np

from gpu_topics.clustering.discovery import Discovery, DiscoverySettings
from gpu_topics.clustering.guidance import Guidance, discover_guided
from gpu_topics.clustering.landmarks import Assignment, Landmarks, assign_in_batches
from gpu_topics.clustering.neighbors import KnnGraph
from gpu_topics.corpus import Corpus
from gpu_topics.embedding.sources import VectorSource
from gpu_topics.runtime.device import Array, Device, Engine
from gpu_topics.runtime.progress import StageTimer, log
from gpu_topics.terms import TermCounts
from gpu_topics.topics.assembly import Geometry, assemble, measure_leaves
from gpu_topics.topics.result import Topics, number_by_size

WORKING_SHARE = 0.85  # of the memory budget; the rest is for batches
SMALLEST_SAMPLE = 500

Result = TypeVar("Result")


class Neighborhood(NamedTuple):
    """The fit's graph and layout on the host, which a map of the documents can start from."""

    rows: np.ndarray  # the input row of each point
    graph: KnnGraph
    layout: np.ndarray


class Fit(NamedTuple):
    topics: Topics
    counts: TermCounts  # a row for each distinct text
    neighborhood: Neighborhood | None


def fit_topics(
    corpus: Corpus,
    source: VectorSource,
    count_terms: Callable[[], TermCounts],
    guidance: Guidance,
    settings: DiscoverySettings,
    device: Device,
    engine: Engine,
    timer: StageTimer,
) -> Fit:
    """Finds the topics of the largest sample that fits the device, and assigns the rest."""
    held_values = source.dimension * guidance.vector_copies
    sample = choose_sample(len(corpus.texts), held_values, settings, device)
    labels = guidance.labels
    if labels is not None:  # no label may be missing from the sample
        sample = np.union1d(sample, np.unique(labels, return_index=True)[1])
        labels = labels[sample]
    settings = replace(settings, share=len(sample) / len(corpus.texts))
    counting = in_background(count_terms)  # on the host, while the device works
    with timer("embed"):
        vectors = source.read(sample)
    found, geometry = fit_sample(vectors, sample, labels, guidance, settings, device, engine, timer)
    del vectors
    assignment = found.assignment
    if len(sample) < len(corpus.texts):
        with timer("assign"):
            assignment = assign_rest(
                source, len(corpus.texts), sample, assignment, found.landmarks, device
            )
            _impose_labels(assignment, found, guidance)
    with timer("terms"):
        counts = counting.result()
    with timer("represent"):
        ids = topic_ids(found, assignment, corpus)
        topics = assemble(
            corpus, counts, assignment, ids, geometry, found.ties, found.landmarks, device
        )
    topics = with_given_names(topics, found, guidance)
    if found.graph is None or found.layout is None:
        return Fit(topics, counts, None)
    return Fit(topics, counts, Neighborhood(corpus.first_row[sample], found.graph, found.layout))


def in_background(work: Callable[[], Result]) -> Future[Result]:
    """Unlike an executor's, this thread is not waited for after Ctrl-C or an error."""
    future: Future[Result] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    Thread(target=run, daemon=True).start()
    return future


def fit_sample(
    vectors: Array,
    sample: np.ndarray,
    labels: np.ndarray | None,
    guidance: Guidance,
    settings: DiscoverySettings,
    device: Device,
    engine: Engine,
    timer: StageTimer,
) -> tuple[Discovery, Geometry]:
    """The leaves of the texts at the positions `sample`, which have these vectors and labels."""
    found = discover_guided(vectors, labels, guidance, settings, device, engine, timer)
    with timer("landmarks"):
        geometry = measure_leaves(vectors, found.assignment.leaves, found.group_of_leaf, device)
    return found, geometry._replace(example_texts=sample[geometry.example_texts])


def assign_rest(
    source: VectorSource,
    count: int,
    sample: np.ndarray,
    of_sample: Assignment,
    landmarks: Landmarks,
    device: Device,
) -> Assignment:
    """The sample keeps the leaves that the fit gave it, and the landmarks decide for the rest."""
    leaves, strengths = np.zeros(count, np.int32), np.zeros(count, np.float32)
    leaves[sample], strengths[sample] = of_sample
    rest = np.setdiff1d(np.arange(count), sample, assume_unique=True)
    leaves[rest], strengths[rest] = assign_in_batches(source, rest, landmarks, device)
    return Assignment(leaves, strengths)


def topic_ids(found: Discovery, assignment: Assignment, corpus: Corpus) -> np.ndarray:
    """The topic of each leaf."""
    groups = found.group_of_leaf
    sizes = np.bincount(assignment.leaves, corpus.copies, len(groups))
    return groups.astype(np.int32) if found.keeps_ids else number_by_size(groups[1:], sizes)


def with_given_names(topics: Topics, found: Discovery, guidance: Guidance) -> Topics:
    pairs = zip(topics.topic_of_leaf.tolist(), found.group_of_leaf.tolist(), strict=True)
    names = {topic: guidance.names[group] for topic, group in pairs if group in guidance.names}
    return replace(topics, custom_names=names, titles=frozenset(names.values()))


def _impose_labels(assignment: Assignment, found: Discovery, guidance: Guidance) -> None:
    if guidance.labels is not None:
        leaves, strengths = assignment
        is_given = (guidance.labels >= 0) | guidance.is_complete
        leaves[is_given] = np.searchsorted(found.group_of_leaf, guidance.labels[is_given])
        strengths[is_given] = leaves[is_given] > 0


def choose_sample(
    count: int, dimension: int, settings: DiscoverySettings, device: Device
) -> np.ndarray:
    """The ascending positions of as many texts as the memory budget holds."""
    each = settings.bytes_per_point(dimension, device) / WORKING_SHARE
    capacity = int(device.memory_budget / each)
    if count <= capacity:
        return np.arange(count)
    if capacity < SMALLEST_SAMPLE:
        least = each * min(count, SMALLEST_SAMPLE)
        raise MemoryError(
            f"A budget of {device.memory_budget / 1e6:,.1f} MB holds only {capacity} documents. "
            f"Raise max_memory to {least / 1e6 + 0.1:,.1f} MB or more."
        )
    log.warning(
        f"All {count:,} distinct texts would need about {count * each / 1e6:,.0f} MB on "
        f"{device.name}, and the budget (max_memory) is {device.memory_budget / 1e6:,.0f} MB. "
        f"Topics are found on a random {capacity:,}; the rest are then assigned and counted."
    )
    return np.sort(np.random.default_rng(settings.seed).choice(count, capacity, replace=False))
