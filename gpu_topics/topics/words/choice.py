"""Each topic's words: candidates by c-TF-IDF, then a choice among them by MMR."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_matrix

from gpu_topics.runtime.arrays import owners, top_in_group
from gpu_topics.runtime.device import Array, Device
from gpu_topics.topics.result import Topics, Words
from gpu_topics.topics.titles import add_titles
from gpu_topics.topics.words.ctfidf import inverse_frequencies, term_weights
from gpu_topics.topics.words.mmr import select_diverse

CANDIDATES_PER_WORD = 3
# Cosines alone trade a topic's frequent words for rare ones, so the c-TF-IDF rank counts too.
RANK_PENALTY, RANK_OFFSET = 0.06, 3


@dataclass(frozen=True)
class WordSettings:
    count: int = 10
    diversity: float | None = None  # None for no MMR
    bm25: bool = False
    square_root: bool = False
    multipliers: np.ndarray | None = None  # for each term, to favour seed words


def document_means(topics: Topics, terms: np.ndarray, device: Device) -> Array:
    """A word's direction is the mean of its documents, each standing at the centre of its leaf.

    This is the default even where there is an encoder: its vectors for lone words gave less
    coherent and less distinct topics. It needs no documents, so it also serves a loaded model.
    """
    uses = device.csr(topics.leaves.term_counts[:, terms].T)
    return device.sparse_dense(uses, device.asarray(topics.leaves.centers))


def term_factors(topics: Topics, settings: WordSettings, device: Device) -> Array:
    """What c-TF-IDF multiplies each term's frequency by."""
    totals = topics.sum_leaves(topics.leaves.word_totals)
    factors = inverse_frequencies(topics.term_counts, totals, device, bm25=settings.bm25)
    if settings.multipliers is None:
        return factors
    return factors * device.asarray(settings.multipliers)


def describe(topics: Topics, settings: WordSettings, device: Device) -> Topics:
    """These topics with their c-TF-IDF weights and their words."""
    counts, totals = topics.term_counts, topics.sum_leaves(topics.leaves.word_totals)
    factors = term_factors(topics, settings, device)
    scores = term_weights(counts, totals, factors, device, square_root=settings.square_root)
    weights = csr_matrix((device.to_host(scores), counts.indices, counts.indptr), counts.shape)
    return with_weights(topics, weights, settings, device)


def with_weights(
    topics: Topics, weights: csr_matrix, settings: WordSettings, device: Device
) -> Topics:
    """These topics with the given (topics, terms) weights, their words and their titles."""
    if settings.diversity is None or not weights.nnz:
        entries = top_entries(weights, settings.count, device)
    else:
        entries = top_entries(weights, CANDIDATES_PER_WORD * settings.count, device)
        is_word = entries >= 0
        terms, rows = np.unique(weights.indices[entries[is_word]], return_inverse=True)
        candidates = np.full(entries.shape, -1)
        candidates[is_word] = rows
        priors = -RANK_PENALTY * np.log(np.arange(entries.shape[1]) + RANK_OFFSET)
        picks = select_diverse(
            document_means(topics, terms, device),
            device.asarray(candidates),
            device.asarray(topics.centers),
            settings.count,
            settings.diversity,
            device,
            device.asarray(priors, np.float32),
        )
        picks = np.sort(device.to_host(picks), axis=1)  # back in the order of their weights
        entries = np.where(picks >= 0, np.take_along_axis(entries, picks, axis=1), -1)
    words = dict(zip(topics.ids.tolist(), spell(topics.vocabulary, weights, entries), strict=True))
    return add_titles(replace(topics, weights=weights, words=words, aspects={}))


def top_entries(weights: csr_matrix, count: int, device: Device) -> np.ndarray:
    """(rows, count) positions in `weights.data` of each row's largest values, padded with -1."""
    rows = owners(device.asarray(weights.indptr), device)
    scores = device.asarray(weights.data, np.float32)
    return device.to_host(top_in_group(scores, rows, weights.shape[0], count, device))


def spell(vocabulary: pa.Array, weights: csr_matrix, entries: np.ndarray) -> list[Words]:
    """Each row's (word, weight) pairs, from positions in `weights.data`."""
    chosen = entries[entries >= 0]
    words = vocabulary.take(weights.indices[chosen]).to_pylist()
    pairs = list(zip(words, weights.data[chosen].tolist(), strict=True))
    ends = np.cumsum((entries >= 0).sum(axis=1)).tolist()
    return [pairs[start:end] for start, end in zip([0, *ends], ends, strict=False)]
