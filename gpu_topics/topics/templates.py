"""Recognizes documents that are all one text but for a number or a code.

Their embeddings do form clusters, by the digits, so only their words show that there is no theme.
"""

import numpy as np

from gpu_topics.topics.result import Topics

SHARED_BY = 0.9  # of the documents: the template's own words
OWN_SHARE, OWN_LIFT, OWN_USES = 0.25, 2.0, 5  # for a word that sets a topic apart
# The mean cosine of two documents. Given embeddings may come with mere placeholders for texts.
ALIKE, GIVEN_ALIKE = 0.5, 0.8


def is_one_template(topics: Topics, has_given_vectors: bool) -> bool:
    """Whether the documents are alike, all share a word, and no topic has a word of its own."""
    is_topic = topics.ids >= 0
    sizes = topics.sizes[is_topic]
    mean = np.average(topics.centers[is_topic], axis=0, weights=sizes)
    if mean @ mean < (GIVEN_ALIKE if has_given_vectors else ALIKE) or topics.count < 2:
        return False
    counts = topics.term_counts[is_topic].tocoo()
    totals, own_sizes = np.bincount(counts.col, counts.data), sizes[counts.row]
    elsewhere = (totals[counts.col] - counts.data) / (sizes.sum() - own_sizes)
    is_own = counts.data >= np.maximum(OWN_SHARE, OWN_LIFT * elsewhere) * own_sizes
    is_own &= counts.data >= np.minimum(OWN_USES, own_sizes)
    return bool(totals.max(initial=0) >= SHARED_BY * sizes.sum() and not is_own.any())
