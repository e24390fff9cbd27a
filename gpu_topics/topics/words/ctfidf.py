"""c-TF-IDF: W = tf · ln(1 + A / f), for all topics at once.

tf is a topic's counts over their sum, f a term's count in all topics, and A the mean number of
words in a topic, cut to an integer.
"""

import numpy as np
from scipy.sparse import csr_matrix

from gpu_topics.runtime.arrays import find_entry_rows, group_totals
from gpu_topics.runtime.device import Array, Device


def inverse_frequencies(
    counts: csr_matrix, word_totals: np.ndarray, device: Device, *, bm25: bool = False
) -> Array:
    """The factor of each term. With `bm25` it is ln(1 + (A - f + 0.5) / (f + 0.5))."""
    xp = device.xp
    terms = device.asarray(counts.indices)
    totals = group_totals(device.asarray(counts.data), terms, counts.shape[1], device)
    mean_words = int(word_totals.sum()) // len(word_totals)
    if bm25:
        return xp.log((mean_words + 1) / (totals + 0.5))
    return xp.log1p(mean_words / xp.maximum(totals, 1))


def term_weights(
    counts: csr_matrix,
    word_totals: np.ndarray,
    factors: Array,
    device: Device,
    *,
    square_root: bool = False,
) -> Array:
    """The float32 weight of each entry of `counts`. With `square_root`, tf is replaced by √tf."""
    topics = find_entry_rows(device.asarray(counts.indptr), device)
    shares = device.asarray(counts.data) / device.asarray(word_totals, np.float64)[topics]
    if square_root:
        shares = device.xp.sqrt(shares)
    return (shares * factors[device.asarray(counts.indices)]).astype(np.float32)
