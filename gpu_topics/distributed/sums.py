"""Each leaf's term counts, added up over pieces that each have a vocabulary of their own."""

import numpy as np
from scipy.sparse import csr_matrix, vstack

from gpu_topics.runtime.arrays import membership
from gpu_topics.runtime.device import Device
from gpu_topics.terms import TermCounts, TermSettings, merge_counts
from gpu_topics.terms.counting import select_terms
from gpu_topics.topics.assembly import LeafTerms, sum_terms

# Sums have a row for each leaf, and then these two: the texts and the documents with each term.
TEXTS, DOCUMENTS = -2, -1


def piece_sums(
    counts: TermCounts, leaves: np.ndarray, leaf_count: int, copies: np.ndarray, device: Device
) -> TermCounts:
    terms = sum_terms(counts, leaves, leaf_count, copies, device)
    documents = counts.matrix.sign().T @ copies
    totals = csr_matrix(np.stack([terms.texts_with_term, documents]))
    return TermCounts(vstack([terms.counts, totals], "csr"), counts.vocabulary)


def add_sums(parts: list[TermCounts], settings: TermSettings) -> TermCounts:
    stacked, vocabulary = merge_counts(parts, settings.unpruned())
    height = parts[0].matrix.shape[0]
    adder = membership(np.tile(np.arange(height), len(parts)), height).astype(np.int64)
    return TermCounts((adder @ stacked).sorted_indices(), vocabulary)


def leaf_terms(sums: TermCounts, settings: TermSettings, documents: int) -> LeafTerms:
    """The terms within the limits of `settings`, in a corpus of that many documents."""
    counts = sums.matrix[:TEXTS]
    in_texts, in_documents = sums.matrix[[TEXTS, DOCUMENTS]].toarray()
    kept = select_terms(
        settings, documents, in_documents, lambda: np.asarray(counts.sum(axis=0))[0]
    )
    return LeafTerms(counts[:, kept], sums.vocabulary.take(kept), in_texts[kept])
