"""Fits that the user steers: by labels, by named (zero-shot) topics, or by seed words."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.sparse import block_diag, csr_matrix

from gpu_topics.clustering.discovery import Discovery, DiscoverySettings, discover, from_labels
from gpu_topics.clustering.landmarks import Assignment
from gpu_topics.clustering.neighbors import nearest
from gpu_topics.runtime.arrays import batches, group_vector_sums, normalize_vectors
from gpu_topics.runtime.device import Array, Device, Engine
from gpu_topics.runtime.errors import ArgumentError, InputError
from gpu_topics.runtime.progress import StageTimer, log

SEED_PULL = 1 / 3  # of a document's own weight
LABELLED_SHARE = 0.5  # of what is usual around labelled documents; a topic with less is new
ENOUGH_LABELS = 5  # a topic that is due fewer may lack them by chance, so its group decides


@dataclass(frozen=True)
class Guidance:
    """What the user has said about the topics.

    Attributes:
        labels: A topic for each text, or -1.
        is_complete: Whether -1 there means an outlier, and not a text that awaits a topic.
        names: The user's names for labels, or for the rows of `named_vectors`.
    """

    labels: np.ndarray | None = None
    is_complete: bool = False
    named_vectors: Array | None = None
    least_similarity: float = 0.7
    names: dict[int, str] = field(default_factory=dict)
    seed_vectors: Array | None = None

    @property
    def vector_copies(self) -> int:
        """Named topics and seeds each make the fit hold the vectors once more."""
        return 1 + (self.named_vectors is not None) + (self.seed_vectors is not None)


def read_labels(y: Any) -> tuple[np.ndarray, dict[int, str]]:
    """Integer labels as they are. Any others are numbered, and become the topics' names."""
    import pandas as pd

    values = Device().to_host(y) if hasattr(y, "ndim") else np.array(list(y), dtype=object)
    if values.ndim != 1:
        raise ArgumentError(
            "y", f"must have one label for each document, not shape {values.shape}."
        )
    column = pd.Series(values).convert_dtypes()
    if not pd.api.types.is_integer_dtype(column):
        codes, names = pd.factorize(column.mask(column.isin([-1])))
        return codes, dict(enumerate(map(str, names)))
    labels = column.fillna(-1).to_numpy(np.int64)
    if not -1 <= labels.min() <= labels.max() < 2**30:
        raise InputError(
            f"Integer labels must lie between -1 and 2**30, but y runs from {labels.min()} to "
            f"{labels.max()}. Pass them as strings to have them numbered."
        )
    return labels, {}


def discover_guided(
    vectors: Array,
    labels: np.ndarray | None,
    guidance: Guidance,
    settings: DiscoverySettings,
    device: Device,
    engine: Engine,
    timer: StageTimer,
) -> Discovery:
    """`discover` under the guidance. `labels` are those of `vectors`, which may be a sample."""

    def unguided(points: Array, settings: DiscoverySettings = settings) -> Discovery:
        seeds = guidance.seed_vectors
        drawn = None if seeds is None else _draw_to_seeds(points, seeds, device)
        return discover(points, settings, device, engine, timer, drawn)

    if labels is not None:
        if not guidance.is_complete and (labels < 0).any():
            labels = _complete_labels(vectors, labels, unguided(vectors), settings, device)
        with timer("landmarks"):
            return from_labels(vectors, labels, None, settings, device)._replace(keeps_ids=True)
    if guidance.named_vectors is None:
        return unguided(vectors)

    best, similarities = map(device.to_host, nearest(vectors, guidance.named_vectors, 1, device))
    is_named = similarities[:, 0] >= guidance.least_similarity
    labels = np.where(is_named, best[:, 0], -1)
    if unused := [name for row, name in guidance.names.items() if row not in labels]:
        log.warning(
            f"No document reaches zeroshot_min_similarity={guidance.least_similarity} with "
            f"{unused}, so they are not topics. The highest is {similarities.max():.2f}."
        )
    rest = np.flatnonzero(~is_named)
    first_free = len(guidance.named_vectors)
    if len(rest) == len(vectors):
        found = unguided(vectors)
        return found._replace(topic_of_leaf=np.append(-1, found.topic_of_leaf[1:] + first_free))
    named = from_labels(vectors, labels, None, settings, device)
    if not len(rest):
        return named
    others = settings.take(rest)
    return _join_found(named, unguided(vectors[device.asarray(rest)], others), rest, first_free)


def _join_found(named: Discovery, found: Discovery, rest: np.ndarray, first_free: int) -> Discovery:
    shift = len(named.topic_of_leaf) - 1
    leaves, strengths = (column.copy() for column in named.assignment)
    leaves[rest] = np.where(found.assignment.leaves > 0, found.assignment.leaves + shift, 0)
    strengths[rest] = found.assignment.strengths
    later = found.landmarks._replace(leaves=found.landmarks.leaves + shift)
    return Discovery(
        Assignment(leaves, strengths),
        np.concatenate([named.topic_of_leaf, found.topic_of_leaf[1:] + first_free]),
        named.landmarks.join(later),
        csr_matrix(block_diag([named.ties, found.ties[1:, 1:]])),
    )


def _complete_labels(
    vectors: Array,
    labels: np.ndarray,
    found: Discovery,
    settings: DiscoverySettings,
    device: Device,
) -> np.ndarray:
    """Where a found topic is well labelled, the rest of it takes the nearest label.

    The other found topics become new ones, numbered after the labels.
    """
    group_of_leaf = found.topic_of_leaf if found.group_of_leaf is None else found.group_of_leaf
    topics, groups = (
        np.unique(of_leaf, return_inverse=True)[1][found.assignment.leaves]
        for of_leaf in (found.topic_of_leaf, group_of_leaf)
    )
    is_labelled = labels >= 0
    is_open = ~is_labelled & (topics > 0)
    completed = labels.copy()
    if is_labelled.any():
        in_topic, in_group = (
            np.bincount(sets, is_labelled)[sets] / np.bincount(sets)[sets]
            for sets in (topics, groups)
        )
        usual = in_group[is_labelled].mean()
        is_telling = usual * np.bincount(topics)[topics] >= ENOUGH_LABELS
        shares = np.where(is_telling, in_topic, np.maximum(in_topic, in_group))
        joins = np.flatnonzero(is_open & (shares >= LABELLED_SHARE * usual))
        known = from_labels(vectors, labels, None, settings, device)
        base = device.asarray(known.landmarks.vectors, device.vector_dtype)
        rows = device.to_host(nearest(vectors, base, 1, device)[0])[joins, 0]
        completed[joins] = known.topic_of_leaf[known.landmarks.leaves[rows]]
        is_open[joins] = False
    completed[is_open] = labels.max() + 1 + np.unique(topics[is_open], return_inverse=True)[1]
    return completed


def _draw_to_seeds(vectors: Array, seeds: Array, device: Device) -> Array:
    """Moves each document that is nearer to a seed than to the corpus's mean towards that seed."""
    xp = device.xp
    mean = group_vector_sums(vectors, xp.zeros(len(vectors), np.int32), 1, device)
    targets = xp.concatenate([seeds, normalize_vectors(mean, device).astype(seeds.dtype)])
    best = nearest(vectors, targets, 1, device)[0][:, 0]
    pulls = SEED_PULL * targets.astype(np.float32)
    pulls[-1] = 0
    drawn = xp.empty_like(vectors)
    for part in batches(len(vectors), device.rows_per_batch(16 * vectors.shape[1])):
        drawn[part] = normalize_vectors(vectors[part] + pulls[best[part]], device)
    return drawn
