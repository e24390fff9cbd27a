"""Document-term counts: n-grams, one column for a singular and its plural, and pruning."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_matrix

from gpu_topics.corpus.chunks import (
    BLOCK_CHUNKS,
    Chunks,
    number_strings,
    offsets_of,
    row_blocks,
    string_buffers,
)
from gpu_topics.runtime.threads import map_threads
from gpu_topics.terms.plurals import SPACE, term_keys
from gpu_topics.terms.settings import TermSettings
from gpu_topics.terms.words import split_words


class TermCounts(NamedTuple):
    matrix: csr_matrix  # int32 (documents, terms), with sorted indices
    vocabulary: pa.LargeStringArray  # sorted


class _Uses(NamedTuple):
    """Row `r` uses `spellings[ids[i]]` for i in `offsets[r]:offsets[r + 1]`, `times[i]` times."""

    spellings: pa.LargeStringArray
    ids: np.ndarray
    offsets: np.ndarray
    times: np.ndarray | None = None  # None for once each


def count_terms(
    texts: pa.LargeStringArray,
    settings: TermSettings,
    *,
    chunks: Chunks | None = None,
    copies: np.ndarray | None = None,
) -> TermCounts:
    """Learns a vocabulary, which may be empty, and counts its terms in each text.

    Args:
        chunks: `split_chunks(texts)`, if the caller has it already.
        copies: How many documents each text stands for. They count towards `min_df`, `max_df`
            and `max_features`; a row of the matrix is still that of one copy.
    """
    uses = _ngrams(split_words(texts, settings, chunks=chunks), settings.ngram_range)
    return _learn_terms(uses, settings, copies)


def count_known_terms(
    texts: pa.LargeStringArray,
    settings: TermSettings,
    vocabulary: pa.LargeStringArray,
    *,
    chunks: Chunks | None = None,
) -> csr_matrix:
    """Counts the terms of a fitted vocabulary, or of any part of it, whatever the batch."""
    return count_known_words(split_words(texts, settings, chunks=chunks), settings, vocabulary)


def count_known_words(
    words: Chunks, settings: TermSettings, vocabulary: pa.LargeStringArray
) -> csr_matrix:
    """`count_known_terms` for word sequences, such as windows cut from `split_words`."""
    uses = _ngrams(words, settings.ngram_range)
    return _to_matrix(uses, find_terms(uses.spellings, settings, vocabulary), len(vocabulary))


def find_terms(
    terms: pa.LargeStringArray, settings: TermSettings, vocabulary: pa.LargeStringArray
) -> np.ndarray:
    """The column of each term in the vocabulary, as singular or plural, or -1 if it has none."""
    found = pc.index_in(term_keys(terms, settings), term_keys(vocabulary, settings))
    return found.fill_null(-1).to_numpy()


def merge_counts(
    parts: Sequence[TermCounts], settings: TermSettings, *, copies: np.ndarray | None = None
) -> TermCounts:
    """Stacks the parts' rows over one vocabulary, and prunes that by `settings`.

    If the parts were counted with `settings.unpruned()`, the counts are those of one pass over
    all texts. Only a term that the parts spell differently may show its other form (singular or
    plural) than it would then.
    """
    starts = offsets_of([len(part.vocabulary) for part in parts])
    spellings = pa.concat_arrays([part.vocabulary for part in parts])
    ids, firsts = number_strings(spellings)
    uses = _Uses(
        spellings.take(firsts),
        np.concatenate([ids[starts[at] :][part.matrix.indices] for at, part in enumerate(parts)]),
        offsets_of(np.concatenate([np.diff(part.matrix.indptr) for part in parts])),
        np.concatenate([part.matrix.data for part in parts]),
    )
    return _learn_terms(uses, settings, copies)


def _ngrams(words: Chunks, ngram_range: tuple[int, int]) -> _Uses:
    low, high = ngram_range
    if high == 1:
        return _Uses(*words)
    lengths = np.diff(words.offsets)
    left = np.repeat(words.offsets[1:], lengths) - np.arange(len(words.ids))  # in its document
    # The n-gram that starts at each word, for each n; -1 where it would cross a document's end.
    table = np.full((len(words.ids), high - low + 1), -1, np.int32)
    spellings: list[pa.LargeStringArray] = []
    grams, ids, starts = words.distinct, words.ids, np.arange(len(words.ids))
    for n in range(1, high + 1):
        if n > 1:
            fits = left[starts] >= n
            starts = starts[fits]
            grams, ids = _join_pairs(grams, ids[fits], words.distinct, words.ids[starts + n - 1])
        if n >= low:
            table[starts, n - low] = ids + sum(len(shorter) for shorter in spellings)
            spellings.append(grams)
    sizes = np.sum([np.maximum(lengths - n + 1, 0) for n in range(low, high + 1)], axis=0)
    return _Uses(pa.concat_arrays(spellings), table[table >= 0], offsets_of(sizes))


def _join_pairs(
    heads: pa.LargeStringArray,
    head_ids: np.ndarray,
    tails: pa.LargeStringArray,
    tail_ids: np.ndarray,
) -> tuple[pa.LargeStringArray, np.ndarray]:
    """The distinct "head tail" strings, and the id of each pair. Threads share out the heads."""
    parts = min(32, 1 + len(head_ids) // BLOCK_CHUNKS)
    part_of_pair = head_ids.astype(np.uint8) % parts
    ids = np.empty(len(head_ids), np.int32)

    def join_part(part: int) -> pa.LargeStringArray:
        members = np.flatnonzero(part_of_pair == part)
        encoded = pc.dictionary_encode(head_ids[members].astype(np.int64) << 32 | tail_ids[members])
        ids[members], pairs = encoded.indices.to_numpy(), encoded.dictionary.to_numpy()
        halves = heads.take(pairs >> 32), tails.take(pairs & 0xFFFFFFFF)
        return pc.binary_join_element_wise(*halves, SPACE)

    joined = map_threads(join_part, range(parts))
    ids += offsets_of([len(part) for part in joined]).astype(np.int32)[part_of_pair]
    return pa.concat_arrays(joined), ids


def _sort_order(strings: pa.LargeStringArray) -> np.ndarray:
    """By the first two bytes, and then within those groups on all cores."""
    data, offsets = string_buffers(strings)
    prefixes = np.zeros(len(strings), np.uint16)
    for byte in range(2):
        has_byte = np.diff(offsets) > byte
        prefixes <<= 8
        prefixes[has_byte] |= data[offsets[:-1][has_byte] + byte]
    order = np.argsort(prefixes, kind="stable")
    edges = offsets_of(np.bincount(prefixes))

    def sort_groups(groups: slice) -> np.ndarray:
        members = order[edges[groups.start] : edges[groups.stop]]
        return members[pc.sort_indices(strings.take(members)).to_numpy()]

    return np.concatenate(map_threads(sort_groups, row_blocks(edges, BLOCK_CHUNKS // 16)))


def _learn_terms(uses: _Uses, settings: TermSettings, copies: np.ndarray | None) -> TermCounts:
    """Makes one term of all spellings with the same key, shown as the most used of them."""
    totals = _add_up(uses, copies)
    term_of_spelling, shown = number_strings(term_keys(uses.spellings, settings))
    rivals = np.flatnonzero(np.bincount(term_of_spelling)[term_of_spelling] > 1)
    rivals = rivals[_sort_order(uses.spellings.take(rivals))]
    rivals = rivals[np.argsort(-totals[rivals], kind="stable")]
    terms, best = np.unique(term_of_spelling[rivals], return_index=True)
    shown[terms] = rivals[best]

    shown = shown[totals[shown] > 0]
    shown = shown[_sort_order(uses.spellings.take(shown))]
    column_of_term = np.full(len(totals), -1, np.int32)
    column_of_term[term_of_spelling[shown]] = np.arange(len(shown))
    matrix = _to_matrix(uses, column_of_term[term_of_spelling], len(shown))
    counts = TermCounts(matrix, uses.spellings.take(shown))
    return _prune(counts, settings, copies)


def _prune(counts: TermCounts, settings: TermSettings, copies: np.ndarray | None) -> TermCounts:
    if not settings.limits_terms:
        return counts
    matrix, vocabulary = counts
    uses = _Uses(vocabulary, matrix.indices, matrix.indptr)
    kept = select_terms(
        settings,
        matrix.shape[0] if copies is None else np.sum(copies),
        _add_up(uses, copies),
        lambda: _add_up(uses._replace(times=matrix.data), copies),
    )
    return TermCounts(matrix[:, kept], vocabulary.take(kept))


def select_terms(
    settings: TermSettings,
    documents: int,
    documents_with_term: np.ndarray,
    count_uses: Callable[[], np.ndarray],
) -> np.ndarray:
    """The ascending columns that `min_df`, `max_df` and `max_features` keep."""
    fewest, most = (
        limit if isinstance(limit, int) else limit * documents
        for limit in (settings.min_df, settings.max_df)
    )
    kept = np.flatnonzero((documents_with_term >= fewest) & (documents_with_term <= most))
    if settings.max_features is None:
        return kept
    # NumPy's default sort, so that equal counts fall as they do in CountVectorizer.
    return np.sort(kept[np.argsort(-count_uses()[kept])[: settings.max_features]])


def _add_up(uses: _Uses, copies: np.ndarray | None) -> np.ndarray:
    """The number of uses of each spelling."""
    size = len(uses.spellings)

    def add_block(rows: slice) -> np.ndarray:
        offsets = uses.offsets[rows.start : rows.stop + 1]
        span = slice(offsets[0], offsets[-1])
        weights = None if uses.times is None else uses.times[span].astype(np.float64)
        if copies is not None:
            repeats = np.repeat(copies[rows], np.diff(offsets))
            weights = repeats if weights is None else repeats * weights
        return np.bincount(uses.ids[span], weights, size)

    blocks = row_blocks(uses.offsets, max(BLOCK_CHUNKS, 4 * size))
    return np.sum(map_threads(add_block, blocks), axis=0).astype(np.int64)


def _to_matrix(uses: _Uses, column_of_spelling: np.ndarray, width: int) -> csr_matrix:
    """Counts by sorting (row, column) keys, block by block. Column -1 is left out."""

    def count_block(rows: slice) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        offsets = uses.offsets[rows.start : rows.stop + 1]
        span = slice(offsets[0], offsets[-1])
        row_keys = np.arange(len(offsets)) << 32
        keys = np.repeat(row_keys[:-1], np.diff(offsets)) | column_of_spelling.take(uses.ids[span])
        if uses.times is None:
            keys.sort()
            starts = np.flatnonzero(np.diff(keys, prepend=-1))  # which passes over the keys of -1
            counts = np.diff(starts, append=len(keys))
        else:
            order = np.argsort(keys)
            keys = keys[order]
            starts = np.flatnonzero(np.diff(keys, prepend=-1))
            counts = np.add.reduceat(uses.times[span][order], starts)
        keys = keys[starts]
        row_sizes = np.diff(np.searchsorted(keys, row_keys))
        return counts.astype(np.int32), keys.astype(np.int32), row_sizes

    blocks = map_threads(count_block, row_blocks(uses.offsets, BLOCK_CHUNKS))
    counts, columns, row_sizes = map_threads(np.concatenate, zip(*blocks, strict=True))
    return csr_matrix((counts, columns, offsets_of(row_sizes)), shape=(len(row_sizes), width))
