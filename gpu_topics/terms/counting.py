"""Document-term counts: n-grams, one column for all the forms of a word, and pruning."""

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
from gpu_topics.terms.keys import term_keys
from gpu_topics.terms.settings import TermSettings
from gpu_topics.terms.strings import SPACE, Strings, is_listed, matches
from gpu_topics.terms.tokens import CODE, normalize_entries
from gpu_topics.terms.wordless import split_wordless
from gpu_topics.terms.words import Words, split_clauses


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
    copies: np.ndarray | None = None,
) -> TermCounts:
    """Learns a vocabulary, which may be empty, and counts its terms in each text.

    Args:
        copies: How many documents each text stands for. They count towards `min_df`, `max_df`
            and `max_features`; a row of the matrix is still that of one copy.
    """
    return _learn_terms(_list_uses(texts, settings), settings, copies)


def count_known_terms(
    texts: pa.LargeStringArray,
    settings: TermSettings,
    vocabulary: pa.LargeStringArray,
) -> csr_matrix:
    """Counts the terms of a fitted vocabulary, or of any part of it, whatever the batch."""
    return _count_known(_list_uses(texts, settings), settings, vocabulary)


def count_known_words(
    words: Chunks, settings: TermSettings, vocabulary: pa.LargeStringArray
) -> csr_matrix:
    """`count_known_terms` for word sequences, such as windows cut from `split_words`."""
    return _count_known(_ngrams(Words(words, None), settings), settings, vocabulary)


def _count_known(uses: _Uses, settings: TermSettings, vocabulary: Strings) -> csr_matrix:
    return _to_matrix(uses, find_terms(uses.spellings, settings, vocabulary), len(vocabulary))


def find_terms(
    terms: pa.LargeStringArray, settings: TermSettings, vocabulary: pa.LargeStringArray
) -> np.ndarray:
    """The column of each term in the vocabulary, in whichever form, or -1 if it has none."""
    found = pc.index_in(term_keys(terms, settings), term_keys(vocabulary, settings))
    return found.fill_null(-1).to_numpy()


def merge_counts(
    parts: Sequence[TermCounts], settings: TermSettings, *, copies: np.ndarray | None = None
) -> TermCounts:
    """Stacks the parts' rows over one vocabulary, and prunes that by `settings`.

    If the parts were counted with `settings.unpruned()`, the counts are those of one pass over
    all texts. Only a term that the parts spell differently may show another of its forms.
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


def _list_uses(texts: Strings, settings: TermSettings) -> _Uses:
    words = split_clauses(texts, settings)
    uses = _ngrams(words, settings)
    if not settings.count_wordless:
        return uses
    rows, symbols = split_wordless(texts, words.sequences, settings)
    if len(symbols.ids) == 0:
        return uses
    sizes = np.diff(uses.offsets)
    sizes[rows] = np.diff(symbols.offsets)
    ids = np.insert(
        uses.ids, np.repeat(uses.offsets[rows], sizes[rows]), len(uses.spellings) + symbols.ids
    )
    spellings = pa.concat_arrays([uses.spellings, symbols.distinct])
    return _Uses(spellings, ids, offsets_of(sizes))


def _ngrams(words: Words, settings: TermSettings) -> _Uses:
    low, high = settings.ngram_range
    distinct, word_ids, offsets = words.sequences
    if high == 1:
        return _Uses(distinct, word_ids, offsets)
    clauses = offsets if words.clauses is None else words.clauses
    left = np.repeat(clauses[1:], np.diff(clauses)) - np.arange(len(word_ids))  # in its clause
    # "Not working" is two of an n-gram's words. A kept phrase counts whatever its length.
    width_of_word = np.ones(len(distinct), np.int16)
    if settings.token_pattern is None:
        width_of_word += pc.count_substring(distinct, " ").to_numpy().astype(np.int16)
    is_kept = is_listed(distinct, normalize_entries(settings.keep_words, settings))
    # The n-gram that starts at each word, for each n; -1 where there is none.
    table = np.full((len(word_ids), high), -1, np.int32)
    spellings: list[Strings] = []
    grams, ids, starts, widths = distinct, word_ids, np.arange(len(left)), width_of_word[word_ids]
    for n in range(1, high + 1):
        if n > 1:
            tails = word_ids.take(starts + n - 1, mode="clip") if len(starts) else ids
            widths = widths + width_of_word[tails]
            fits = (left[starts] >= n) & (widths <= high)
            starts, widths = starts[fits], widths[fits]
            grams, ids = _join_pairs(grams, ids[fits], distinct, tails[fits])
        counted = (widths >= low) | (n == 1 and is_kept[ids])
        table[starts, n - 1] = np.where(counted, ids + sum(map(len, spellings)), -1)
        spellings.append(grams)
    is_used = table >= 0
    return _Uses(
        pa.concat_arrays(spellings), table[is_used], offsets_of(is_used.ravel())[offsets * high]
    )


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

    is_lone = _find_lone_codes(uses, term_of_spelling, settings, copies)
    shown = shown[(totals[shown] > 0) & ~is_lone[: len(shown)]]
    shown = shown[_sort_order(uses.spellings.take(shown))]
    column_of_term = np.full(len(totals), -1, np.int32)
    column_of_term[term_of_spelling[shown]] = np.arange(len(shown))
    matrix = _to_matrix(uses, column_of_term[term_of_spelling], len(shown))
    counts = TermCounts(matrix, uses.spellings.take(shown))
    return _prune(counts, settings, copies)


def find_codes(terms: Strings, settings: TermSettings) -> np.ndarray:
    """Which terms hold a code or a hash, and so count only if several documents share them."""
    if not settings.has_current_rules or settings.min_df == 0:
        return np.zeros(len(terms), bool)
    kept = normalize_entries(settings.keep_words, settings)
    return matches(terms, CODE) & ~is_listed(terms, kept)


def _find_lone_codes(
    uses: _Uses, term_of_spelling: np.ndarray, settings: TermSettings, copies: np.ndarray | None
) -> np.ndarray:
    """By term."""
    is_code, is_lone = find_codes(uses.spellings, settings), np.zeros(len(uses.spellings), bool)
    if is_code.any():
        places = np.flatnonzero(is_code[uses.ids])
        rows = np.searchsorted(uses.offsets, places, side="right") - 1
        pairs = np.unique(rows << 32 | term_of_spelling[uses.ids[places]])
        documents = np.bincount(pairs & 0xFFFFFFFF, None if copies is None else copies[pairs >> 32])
        is_lone[: len(documents)] = documents == 1
    return is_lone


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
