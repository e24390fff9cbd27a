"""Builds `Topics` from the leaves of distinct texts and their term counts, for every model."""

from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_matrix

from gpu_topics.clustering.landmarks import Assignment, Landmarks
from gpu_topics.corpus import Corpus
from gpu_topics.runtime.arrays import (
    count_host_columns,
    group_vector_sums,
    make_membership,
    normalize_vectors,
    paired_products,
    sum_host_rows,
    top_in_group,
)
from gpu_topics.runtime.device import Array, Device
from gpu_topics.terms import TermCounts
from gpu_topics.topics.result import EXAMPLES_PER_TOPIC, Examples, Leaves, Topics, arrange


class Geometry(NamedTuple):
    """Where the leaves lie, and which texts are typical of them."""

    centers: np.ndarray  # (leaves, dimension)
    example_texts: np.ndarray  # positions in the corpus
    example_scores: np.ndarray


class LeafTerms(NamedTuple):
    counts: csr_matrix  # (leaves, terms)
    documents: csr_matrix  # likewise: the documents that have the term
    vocabulary: pa.LargeStringArray
    texts_with_term: np.ndarray  # copies count once


def measure_leaves(
    vectors: Array, leaf_of_point: np.ndarray, topic_of_leaf: np.ndarray, device: Device
) -> Geometry:
    """Each leaf's mean vector, and its points that are nearest to the centre of its topic."""
    count = len(topic_of_leaf)
    leaves = device.asarray(leaf_of_point)
    sums = device.to_host(group_vector_sums(vectors, leaves, count, device))
    groups = np.unique(topic_of_leaf, return_inverse=True)[1]
    directions = normalize_vectors(make_membership(groups, groups.max() + 1) @ sums, Device())[
        groups
    ]
    points = device.xp.arange(len(vectors))
    scores = paired_products(
        vectors, points, device.asarray(directions, np.float32), leaves, device
    )
    sizes = np.maximum(np.bincount(leaf_of_point, minlength=count), 1)
    centers = (sums / sizes[:, None]).astype(np.float32)
    return Geometry(centers, *best_examples(scores, leaves, count, device))


def best_examples(
    scores: Array, leaves: Array, leaf_count: int, device: Device
) -> tuple[np.ndarray, np.ndarray]:
    """The points of the highest score in each leaf, and those scores."""
    best = top_in_group(scores, leaves, leaf_count, EXAMPLES_PER_TOPIC, device)
    best = best[best >= 0]
    return device.to_host(best), device.to_host(scores[best])


def sum_terms(
    counts: TermCounts, leaves: np.ndarray, leaf_count: int, copies: np.ndarray, device: Device
) -> LeafTerms:
    """Adds up the counts of each leaf's texts, a text as often as it has copies."""
    weights = copies if copies.max() > 1 else None
    return LeafTerms(
        *count_by_leaf(counts.matrix, leaves, leaf_count, weights, device),
        counts.vocabulary,
        count_host_columns(counts.matrix, device),
    )


def count_by_leaf(
    matrix: csr_matrix, leaves: np.ndarray, count: int, copies: np.ndarray | None, device: Device
) -> tuple[csr_matrix, csr_matrix]:
    """Each leaf's uses of each term, and its documents with that term."""
    add_up = partial(sum_host_rows, groups=leaves, group_count=count, device=device, copies=copies)
    if matrix.dtype.kind == "f":  # a matrix of the user's, which may hold fractions
        return add_up(matrix), add_up(matrix.sign())
    # One pass adds up both: the uses in the low half of each sum, and the documents in the high.
    uses = add_up(matrix, extra=1 << 32)
    documents = uses.copy()
    documents.data, uses.data = np.divmod(uses.data, 1 << 32)
    return uses, documents


def assemble_topics(
    corpus: Corpus,
    terms: LeafTerms,
    example_texts: pa.Array,
    assignment: Assignment,
    topic_of_leaf: np.ndarray,
    geometry: Geometry,
    ties: csr_matrix,
    landmarks: Landmarks | None,
    group_of_leaf: np.ndarray | None = None,
) -> Topics:
    """Topics that still lack their words. `assignment` has an entry for each text."""
    leaf_of_row, strength_of_row = map(corpus.spread_to_rows, assignment)
    leaves = Leaves(
        np.bincount(leaf_of_row, minlength=len(topic_of_leaf)),
        terms.counts,
        terms.documents,
        np.asarray(terms.counts.sum(axis=1)).ravel(),
        geometry.centers,
        ties,
    )
    return Topics(
        leaves,
        topic_of_leaf,
        *arrange(leaves, topic_of_leaf, group_of_leaf),
        leaf_of_row,
        strength_of_row,
        terms.vocabulary,
        terms.texts_with_term < 2,
        Examples(corpus.first_row[geometry.example_texts], geometry.example_scores, example_texts),
        landmarks,
        copy_gaps=corpus.measure_copy_gaps(),
    )
