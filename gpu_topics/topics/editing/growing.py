"""Adds a batch of documents: to the known topics, or to new ones where those cover it poorly."""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_matrix

from gpu_topics.clustering.discovery import Discovery, DiscoverySettings, discover
from gpu_topics.clustering.landmarks import Assignment, Landmarks, assign, assign_in_batches
from gpu_topics.corpus import Corpus
from gpu_topics.embedding.sources import VectorSource
from gpu_topics.runtime.arrays import membership
from gpu_topics.runtime.device import Array, Device, Engine
from gpu_topics.runtime.progress import StageTimer
from gpu_topics.terms import TermCounts
from gpu_topics.terms.counter import TermCounter
from gpu_topics.topics.assembly import assemble, measure_leaves
from gpu_topics.topics.editing.leaves import (
    both_landmarks,
    joined,
    landmarks_of,
    majorities,
    moved_landmarks,
    numbered,
    united_vocabulary,
)
from gpu_topics.topics.editing.novelty import ComparedVectors, group_like, novel_leaves
from gpu_topics.topics.fitting import choose_sample
from gpu_topics.topics.result import Topics, number_by_size

VOCABULARY_ROOM = 500_000  # terms that batches may grow a smaller vocabulary to


def grown(
    topics: Topics,
    corpus: Corpus,
    source: VectorSource,
    counter: TermCounter,
    settings: DiscoverySettings,
    next_id: int,
    device: Device,
    engine: Engine,
    timer: StageTimer,
) -> Topics:
    """These topics with the documents of `corpus` after their own. No landmark moves or goes."""
    count, old = len(corpus.texts), landmarks_of(topics)
    is_closed = hasattr(settings.clusterer, "n_clusters")  # the user fixed the number of topics
    least = settings.topic_size(len(topics.leaf_of_row) + count)
    # A user's reducer and clusterer hold the state of the first fit, which a refit would overwrite.
    settings = replace(settings, reducer=None, clusterer=None)
    settings = replace(settings, min_topic_size=least, outliers="auto", wanted_topics=1)
    sample = choose_sample(count, source.dimension, settings, device)
    compared = ComparedVectors(source, count, topics, device)
    with timer("embed"):
        vectors = compared.read(sample)
    found = discover(vectors, settings, device, engine, timer)
    with timer("landmarks"):
        leaves, groups = found.assignment.leaves, found.group_of_leaf
        centers = measure_leaves(vectors, leaves, groups, device).centers
        is_new = novel_leaves(compared, sample, leaves, centers, groups) & (not is_closed)
        themes = np.full(len(groups), -1)
        themes[is_new] = group_like(centers[is_new], topics)
        added, new_ids, in_sample = _settle(vectors, found, themes, topics, least, device)
        topic_of_leaf = np.append(topics.topic_of_leaf, next_id + new_ids)
        geometry = measure_leaves(vectors, in_sample.leaves, topic_of_leaf, device)
        del vectors
        rest = np.setdiff1d(np.arange(count), sample, assume_unique=True)
        in_rest = assign_in_batches(source, rest, both_landmarks(old, added), device)
        order = np.argsort(np.concatenate([sample, rest]))
        assignment = Assignment(
            *(np.concatenate(pair)[order] for pair in zip(in_sample, in_rest, strict=True))
        )
    with timer("terms"):
        adder = membership(majorities(leaves, in_sample.leaves, len(groups)), len(topic_of_leaf))
        batch = assemble(
            corpus,
            _batch_counts(corpus, counter, topics),
            assignment,
            topic_of_leaf,
            geometry._replace(example_texts=sample[geometry.example_texts]),
            csr_matrix(adder @ found.ties @ adder.T),
            added,
            device,
        )
        both = joined(topics, batch, np.arange(len(topic_of_leaf)), topic_of_leaf, counter.settings)
        room = counter.settings.max_features or max(VOCABULARY_ROOM, len(topics.vocabulary))
        return _with_commonest_terms(both, room)


def _settle(
    vectors: Array, found: Discovery, themes: np.ndarray, topics: Topics, least: int, device: Device
) -> tuple[Landmarks, np.ndarray, Assignment]:
    """Lets the old and new landmarks decide together, and drops themes that then fall short.

    Args:
        themes: For each leaf of `found`, from 0 on, or -1 if it is not new.

    Returns:
        The new landmarks, the topic from 0 on of each new leaf, and the leaves of `vectors`.
    """
    old, known = landmarks_of(topics), len(topics.topic_of_leaf)
    # Floors are set against the corpus's mean, which in a narrow batch lies among the members.
    floors = np.minimum(found.landmarks.floors, np.median(old.floors))
    candidates = found.landmarks._replace(floors=floors)
    is_new = themes >= 0
    while True:
        added = moved_landmarks(candidates, known - 1 + numbered(is_new))
        added = added.take(is_new[candidates.leaves])
        assignment = assign(vectors, both_landmarks(old, added), device)
        sizes = np.bincount(assignment.leaves, minlength=known + is_new.sum())[known:]
        stays = (sizes > 0) & (np.bincount(themes[is_new], sizes)[themes[is_new]] >= least)
        if stays.all():
            return added, number_by_size(themes[is_new], np.append(0, sizes))[1:], assignment
        is_new[is_new] = stays


def _batch_counts(corpus: Corpus, counter: TermCounter, topics: Topics) -> TermCounts:
    counts = counter.learn(corpus.texts, corpus.copies)
    if counter.settings == counter.settings.unpruned():
        return counts
    # The limits decide which terms enter the vocabulary. Those already in it always count.
    vocabulary = united_vocabulary(topics.vocabulary, counts.vocabulary, counter.settings)[0]
    return TermCounts(counter.count(corpus.texts, vocabulary), vocabulary)


def _with_commonest_terms(topics: Topics, room: int) -> Topics:
    if len(topics.vocabulary) <= room:
        return topics
    counts = topics.leaves.term_counts
    kept = np.sort(np.argsort(-np.asarray(counts.sum(axis=0)).ravel(), kind="stable")[:room])
    return replace(
        topics,
        leaves=topics.leaves._replace(term_counts=counts[:, kept]),
        vocabulary=topics.vocabulary.take(kept),
        rare_terms=topics.rare_terms[kept],
    )
