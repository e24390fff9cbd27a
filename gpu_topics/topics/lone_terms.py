"""In a model of passages, a term of several passages may still be one document's own."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_matrix

from gpu_topics.corpus import Corpus
from gpu_topics.runtime.arrays import make_membership
from gpu_topics.topics.result import Topics


def mark_lone_terms(
    topics: Topics,
    passages: Corpus,
    counts: csr_matrix,
    passage_counts: np.ndarray,
    earlier: Topics | None = None,
) -> Topics:
    """With the terms of a single document among `rare_terms`.

    Args:
        counts: A row for each text of `passages`, over the vocabulary of `topics`.
        earlier: The topics before these passages were added.
    """
    documents = np.repeat(np.arange(len(passage_counts)), passage_counts)[passages.first_row]
    is_lone = (make_membership(documents, len(passage_counts)) @ counts).getnnz(axis=0) < 2
    if earlier:
        shared = earlier.vocabulary.filter(pa.array(~earlier.rare_terms))
        is_lone &= ~np.array(pc.is_in(topics.vocabulary, shared))
    return replace(topics, rare_terms=topics.rare_terms | is_lone)
