"""Each topic's words: candidates by c-TF-IDF, then a choice among them by MMR."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_matrix

from gpu_topics.runtime.arrays import find_entry_rows, top_in_group
from gpu_topics.runtime.device import Array, Device
from gpu_topics.topics.result import NAME_WORDS, Topics, Words
from gpu_topics.topics.titles import add_titles
from gpu_topics.topics.words.ctfidf import inverse_frequencies, term_weights
from gpu_topics.topics.words.mmr import select_diverse

CANDIDATES_PER_WORD = 3
SHORTEST_STEM, LONGEST_STEM = 4, 10
COMMON_SHARE = 0.05  # of a topic's documents, which a word of its name is in
# Cosines alone trade a topic's frequent words for rare ones, so the c-TF-IDF rank counts too.
RANK_PENALTY, RANK_OFFSET = 0.06, 3
SHARE_BONUS = 0.1  # likewise, for a word that all of the topic's documents have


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
        entries = _choose_common_words(topics, weights, settings, device)
    words = dict(
        zip(topics.ids.tolist(), spell_entries(topics.vocabulary, weights, entries), strict=True)
    )
    return add_titles(replace(topics, weights=weights, words=words, aspects={}))


def _choose_common_words(
    topics: Topics, weights: csr_matrix, settings: WordSettings, device: Device
) -> np.ndarray:
    """As `top_entries`, but MMR picks among the candidates that are common in their topic.

    Rare ones only fill the places that are left, and never stand before a word of the name.
    """
    count, width = settings.count, CANDIDATES_PER_WORD * settings.count
    entries = top_entries(weights, width + count, device)
    rows, ranks = np.nonzero(entries[:, :width] >= 0)
    terms = weights.indices[entries[rows, ranks]]
    documents = np.asarray(topics.sum_leaves(topics.leaves.document_counts)[rows, terms]).ravel()
    is_common = documents >= np.maximum(COMMON_SHARE * topics.sizes[rows], 2)
    is_common &= ~_find_repeats(topics.vocabulary, terms, rows)
    if settings.multipliers is not None:
        is_common |= settings.multipliers[terms] > 1
    candidates = np.full(entries.shape, -1)
    terms, candidates[rows[is_common], ranks[is_common]] = np.unique(
        terms[is_common], return_inverse=True
    )
    picks = np.full((len(entries), count), -1)
    if len(terms):
        assert settings.diversity is not None
        priors = np.zeros(entries.shape)
        priors[rows, ranks] = SHARE_BONUS * documents / topics.sizes[rows].clip(min=1)
        priors -= RANK_PENALTY * np.log(np.arange(entries.shape[1]) + RANK_OFFSET)
        picks = device.to_host(
            select_diverse(
                document_means(topics, terms, device),
                device.asarray(candidates),
                device.asarray(topics.centers),
                count,
                settings.diversity,
                device,
                device.asarray(priors, np.float32),
            )
        )
    is_picked = np.zeros(entries.shape, bool)
    is_picked[np.nonzero(picks >= 0)[0], picks[picks >= 0]] = True
    picked = is_picked.cumsum(axis=1)
    may_fill = ~is_picked & (picked >= np.minimum(picked[:, -1:], NAME_WORDS))
    is_picked |= may_fill & (may_fill.cumsum(axis=1) <= count - picked[:, -1:])
    # In the order of their weights.
    order = np.argsort(~is_picked, axis=1, kind="stable")[:, :count]
    return np.take_along_axis(np.where(is_picked, entries, -1), order, axis=1)


def _find_repeats(vocabulary: pa.Array, terms: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Which candidates are another form of an earlier one of their row.

    "activation" is one of "activate": it starts with all of it but for a last letter.
    """
    words = vocabulary.take(terms)
    is_plain = np.array(pc.utf8_is_alpha(words))
    lengths, is_repeat = pc.utf8_length(words).to_numpy(), np.zeros(len(terms), bool)
    for size in range(SHORTEST_STEM, LONGEST_STEM + 1):
        at = np.flatnonzero(is_plain & (lengths >= size))
        stems = pc.utf8_slice_codeunits(words.take(at), 0, size).dictionary_encode().indices
        _, firsts, sets = np.unique(rows[at] << 32 | stems.to_numpy(), True, True)
        has_stem = np.bincount(sets, lengths[at] <= size + 1)[sets] > 0
        is_repeat[at] |= has_stem & (firsts[sets] < np.arange(len(at)))
    return is_repeat


def top_entries(weights: csr_matrix, count: int, device: Device) -> np.ndarray:
    """(rows, count) positions in `weights.data` of each row's largest values, padded with -1."""
    rows = find_entry_rows(device.asarray(weights.indptr), device)
    scores = device.asarray(weights.data, np.float32)
    return device.to_host(top_in_group(scores, rows, weights.shape[0], count, device))


def spell_entries(vocabulary: pa.Array, weights: csr_matrix, entries: np.ndarray) -> list[Words]:
    """Each row's (word, weight) pairs, from positions in `weights.data`."""
    chosen = entries[entries >= 0]
    words = vocabulary.take(weights.indices[chosen]).to_pylist()
    pairs = list(zip(words, weights.data[chosen].tolist(), strict=True))
    ends = np.cumsum((entries >= 0).sum(axis=1)).tolist()
    return [pairs[start:end] for start, end in zip([0, *ends], ends, strict=False)]
