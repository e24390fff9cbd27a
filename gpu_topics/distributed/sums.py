"""Each leaf's term counts, added up over pieces that each have a vocabulary of their own."""

import numpy as np
from scipy.sparse import csr_matrix, vstack

from gpu_topics.runtime.arrays import make_membership
from gpu_topics.runtime.device import Device
from gpu_topics.terms import TermCounts, TermSettings, merge_counts
from gpu_topics.terms.counting import find_codes, select_terms
from gpu_topics.topics.assembly import LeafTerms, sum_terms

# Sums have a row of uses for each leaf, a row of documents for each leaf, and a last row of texts.


def piece_sums(
    counts: TermCounts, leaves: np.ndarray, leaf_count: int, copies: np.ndarray, device: Device
) -> TermCounts:
    terms = sum_terms(counts, leaves, leaf_count, copies, device)
    rows = [terms.counts, terms.documents, csr_matrix(terms.texts_with_term[None])]
    return TermCounts(vstack(rows, "csr"), counts.vocabulary)


def add_sums(parts: list[TermCounts], settings: TermSettings) -> TermCounts:
    stacked, vocabulary = merge_counts(parts, settings.unpruned())
    height = parts[0].matrix.shape[0]
    adder = make_membership(np.tile(np.arange(height), len(parts)), height).astype(np.int64)
    return TermCounts((adder @ stacked).sorted_indices(), vocabulary)


def leaf_terms(sums: TermCounts, settings: TermSettings, documents: int) -> LeafTerms:
    """The terms within the limits of `settings`, in a corpus of that many documents."""
    leaves = sums.matrix.shape[0] // 2
    counts, with_term = sums.matrix[:leaves], sums.matrix[leaves:-1]
    in_texts, in_documents = sums.matrix[-1].toarray()[0], np.asarray(with_term.sum(axis=0))[0]
    in_documents[find_codes(sums.vocabulary, settings) & (in_documents == 1)] = 0
    kept = select_terms(
        settings, documents, in_documents, lambda: np.asarray(counts.sum(axis=0))[0]
    )
    return LeafTerms(
        counts[:, kept], with_term[:, kept], sums.vocabulary.take(kept), in_texts[kept]
    )
