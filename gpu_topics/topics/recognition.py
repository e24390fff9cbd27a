"""Whether some texts are the training documents, in their order.

The evidence is each leaf's term counts, which a model holds anyway. A hash of the texts would let
anyone with a saved model confirm a guess at one.
"""

from enum import Enum, auto

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_matrix, diags

from gpu_topics.corpus import Corpus
from gpu_topics.corpus.chunks import number_strings
from gpu_topics.runtime.arrays import make_membership, sum_host_rows
from gpu_topics.runtime.device import Device
from gpu_topics.topics.result import Topics

# Of the terms, with the fit's totals. Not all: a batch may bring back a term that a save dropped.
SAME_TOTALS = 0.95
ENOUGH_WORDS, ENOUGH_SHARE = 200, 0.2  # known ones, and of the fit's, to judge rewritten texts by
LEAST_AGREEMENT = 0.1  # from 0 for a random order to 1 for the training documents


class Match(Enum):
    SAME = auto()
    REWRITTEN = auto()  # other texts for the same rows, or too different to tell
    MISPLACED = auto()  # in another order, or other documents


def compare_texts(texts: pa.LargeStringArray, training: pa.LargeStringArray) -> Match | None:
    """With the training documents at hand. None if only the counts can tell."""
    if texts.equals(training):
        return Match.SAME
    given, known = np.sort(number_strings(pa.concat_arrays([texts, training]))[0].reshape(2, -1))
    return Match.MISPLACED if np.array_equal(given, known) else None


def compare_examples(topics: Topics, texts: pa.LargeStringArray) -> Match:
    """By the few texts that a model holds."""
    is_stored = topics.examples.texts.is_valid()
    stored = topics.examples.texts.filter(is_stored)
    found = texts.take(topics.examples.rows).filter(is_stored)
    if found.equals(stored):
        return Match.SAME if len(stored) else Match.REWRITTEN
    ids = number_strings(pa.concat_arrays([stored, texts]))[0]
    is_reordered = np.isin(ids[: len(stored)], ids[len(stored) :]).all()
    return Match.MISPLACED if is_reordered else Match.REWRITTEN


def compare_counts(topics: Topics, corpus: Corpus, counts: csr_matrix) -> Match:
    """`counts` has a row for each text of `corpus`, over the vocabulary of `topics`."""
    rows, expected = np.flatnonzero(corpus.text_of_row >= 0), topics.leaves.term_counts
    by_row = counts if len(rows) == counts.shape[0] else counts[corpus.text_of_row[rows]]
    found = sum_host_rows(by_row, topics.leaf_of_row[rows], expected.shape[0], Device())
    is_blank = (expected.getnnz(axis=1) == 0) & (topics.leaves.word_totals > 0)  # by a save
    found = csr_matrix(diags(~is_blank, dtype=np.int8) @ found)
    totals = _sum_columns(expected)
    has_same_total = _sum_columns(found) == totals
    if totals.any() and has_same_total[totals > 0].mean() >= SAME_TOTALS:
        is_moved = has_same_total[(found != expected).tocsr().indices].any()
        return Match.MISPLACED if is_moved else Match.SAME
    if found.sum() < max(ENOUGH_WORDS, ENOUGH_SHARE * totals.sum()):
        return Match.REWRITTEN
    adder = make_membership(
        np.unique(topics.topic_of_leaf, return_inverse=True)[1], len(topics.ids) + 1
    )
    found, expected = adder @ found, adder @ expected
    shares = csr_matrix(expected @ diags(1 / np.maximum(totals, 1)))
    is_unrelated = _measure_lift(found, shares) < LEAST_AGREEMENT * _measure_lift(expected, shares)
    return Match.MISPLACED if is_unrelated else Match.REWRITTEN


def _measure_lift(counts: csr_matrix, shares: csr_matrix) -> float:
    """How much more than by chance these words stand in the topics that hold most of their uses."""
    of_topics = np.asarray(counts.sum(axis=1)).ravel() / counts.sum()
    by_chance = of_topics @ (shares @ _sum_columns(counts))
    return (counts.multiply(shares).sum() - by_chance) / counts.sum() + 1e-9


def _sum_columns(counts: csr_matrix) -> np.ndarray:
    return np.bincount(counts.indices, counts.data, counts.shape[1])
