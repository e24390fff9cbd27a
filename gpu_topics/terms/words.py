"""From texts to sequences of words.

Rules run on distinct strings. Only those that read a word's neighbours pass over the documents:
names, a user's phrases, negations, and words that are stop words in one language of several.
"""

import re
from dataclasses import replace
from functools import partial
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpu_topics.corpus.chunks import Chunks, number_strings, offsets_of, split_chunks
from gpu_topics.terms.languages import DOTLESS_I
from gpu_topics.terms.names import PUNCTUATION, find_names
from gpu_topics.terms.negations import find_negated_words, find_negations
from gpu_topics.terms.phrases import find_phrases
from gpu_topics.terms.segmenters import UNSPACED, UNSPACED_LANGUAGES, cut_out_entries, rewrite_runs
from gpu_topics.terms.settings import TermSettings
from gpu_topics.terms.stop_words import function_words, list_function_words, list_homographs
from gpu_topics.terms.strings import (
    Strings,
    compose,
    is_listed,
    join_sequences,
    keep_places,
    keep_strings,
    matches,
    put_strings,
    rewrite_where,
    to_strings,
)
from gpu_topics.terms.tokens import BREAK, find_junk, normalize_entries, split_tokens
from gpu_topics.terms.variants import fold_list, fold_variants

WORD, STOP_WORD, JUNK, CLAUSE_END = range(4)

# Token patterns that cannot match or look past white space, so that chunks give the same tokens.
_CLASS = r"(?:\\[wdS]|\[\^\\W(?:\\d|_)*\]|\[(?:\w-\w|\\[wd]|[\w'.+#]|\\-)+-?\])"
WITHIN_CHUNKS = re.compile(
    rf"(?:\(\?u\))?(?:\\b)?{_CLASS}(?:\+|\{{[1-9]\d*,?\d*\}})?"
    rf"(?:{_CLASS}(?:[+*]|\{{\d+,?\d*\}})?)*(?:\\b)?"
)


class Words(NamedTuple):
    sequences: Chunks
    clauses: np.ndarray | None  # where each starts among the words, and the last ends


class _Tokens(NamedTuple):
    """A string can be among the distinct ones twice, as "us" is for the name and the pronoun."""

    sequences: Chunks
    roles: np.ndarray  # of each distinct string

    def join(self, firsts: np.ndarray, lasts: np.ndarray, strings: Strings, role: int) -> Self:
        """With one token of this role in place of each span."""
        sequences = put_strings(self.sequences, firsts, strings)
        roles = np.append(self.roles, np.full(len(sequences.distinct) - len(self.roles), role))
        if (lasts > firsts).any():
            kept = np.ones(len(sequences.ids), bool)
            for step in range(1, (lasts - firsts).max() + 1):
                kept[firsts[lasts - firsts >= step] + step] = False
            sequences = keep_places(sequences, kept)
        return self._replace(sequences=sequences, roles=roles)


def split_words(texts: Strings, settings: TermSettings) -> Chunks:
    """Each text's words in order, without stop words and before their forms are folded.

    Text `d` has the words `distinct[ids[offsets[d]:offsets[d + 1]]]`. A kept phrase is one word,
    and so is a word with its negation.
    """
    return split_clauses(texts, settings).sequences


def split_clauses(texts: Strings, settings: TermSettings) -> Words:
    """`split_words`, and the clauses too if n-grams have to stay within them."""
    chunks = _prepare_chunks(texts, settings)
    plain = len(chunks.distinct)
    if settings.has_current_rules:
        places, names = find_names(chunks, settings)
        chunks = put_strings(chunks, places, pc.utf8_lower(names) if settings.lowercase else names)
    if settings.keep_words:
        chunks = put_strings(chunks, *_find_kept_chunks(chunks, plain, settings))
    has_clauses = settings.has_current_rules and settings.ngram_range[1] > 1
    has_entries = bool(settings.keep_words or settings.extra_stop_words)
    of_chunk = _read_chunks(chunks.distinct, plain, settings, has_clauses or has_entries)
    is_negation = find_negations(of_chunk.sequences.distinct, settings)
    shared = list_homographs(settings.languages) if settings.stop_words is None else frozenset()
    if not (has_clauses or has_entries or shared or is_negation.any()):
        return Words(compose(chunks, _keep_words(of_chunk)), None)

    tokens = of_chunk._replace(sequences=compose(chunks, of_chunk.sequences))
    if has_entries:
        tokens = _apply_entries(tokens, settings)
    if shared:
        tokens = _restore_homographs(tokens, shared)
    if is_negation.any():
        # Later tokens are the user's phrases, and so no negations.
        is_negation = np.pad(is_negation, (0, len(tokens.roles) - len(is_negation)))
        spans = find_negated_words(tokens.sequences, is_negation, tokens.roles == WORD, settings)
        tokens = tokens._replace(roles=np.where(is_negation, STOP_WORD, tokens.roles))
        tokens = tokens.join(*spans, WORD)
    return Words(_keep_words(tokens), _find_clauses(tokens) if has_clauses else None)


def space_unspaced(texts: Strings, settings: TermSettings) -> Strings:
    """The texts with our words in place of each run of unspaced script, for another tokenizer."""
    ours = TermSettings(settings.languages, keep_words=settings.keep_words)
    if settings.stop_words:
        unspaced = filter(re.compile(f"[{UNSPACED}]").match, settings.stop_words)
        ours = replace(ours, extra_stop_words=tuple({*unspaced} - {*settings.keep_words}))
    return rewrite_runs(
        texts, f"[{UNSPACED}]+", lambda runs: join_sequences(split_words(runs, ours))
    )


def widen_pattern(pattern: str) -> str:
    """A token pattern that also takes the words of `space_unspaced` whole."""
    return f"[{UNSPACED}]+|{pattern.removeprefix('(?u)')}"


def _prepare_chunks(texts: Strings, settings: TermSettings) -> Chunks:
    pattern = settings.token_pattern
    if pattern is not None and not WITHIN_CHUNKS.fullmatch(pattern):
        return Chunks(texts, np.arange(len(texts), dtype=np.int32), np.arange(len(texts) + 1))
    chunks = split_chunks(texts)
    if pattern is not None:
        return chunks
    spaced = cut_out_entries(chunks.distinct, settings)
    if settings.has_current_rules and UNSPACED_LANGUAGES.intersection(settings.languages):
        # Names and codes are found among chunks, so those in unspaced text need their own.
        space = partial(
            pc.replace_substring_regex,
            pattern=f"[{UNSPACED}，。、；：！？（）]+",
            replacement=r" \0 ",
        )
        spaced = rewrite_where(spaced, pc.match_substring_regex(spaced, "[A-Z0-9]"), space)
    return chunks if spaced is chunks.distinct else compose(chunks, split_chunks(spaced))


def _find_kept_chunks(
    chunks: Chunks, plain: int, settings: TermSettings
) -> tuple[np.ndarray, Strings]:
    """The uses of `keep_words` that the tokenizer would take apart, such as "A*" and "401(k)"."""
    entries = to_strings(normalize_entries(settings.keep_words, settings))
    whole = join_sequences(_split_entries(entries, settings))
    entries = entries.filter(pc.not_equal(entries, whole))
    cores = pc.utf8_trim(chunks.distinct[:plain], PUNCTUATION)
    found = pc.index_in(
        pc.utf8_lower(cores) if settings.lowercase else cores, pc.utf8_trim(entries, PUNCTUATION)
    )
    entry_of_chunk = np.append(found.fill_null(-1), np.full(len(chunks.distinct) - plain, -1))
    places = np.flatnonzero((entry_of_chunk >= 0)[chunks.ids])
    return places, entries.take(entry_of_chunk[chunks.ids[places]])


def _split_entries(entries: Strings, settings: TermSettings) -> Chunks:
    chunks = _prepare_chunks(entries, settings)
    return compose(chunks, _tokenize(chunks.distinct, settings, True))


def _tokenize(chunks: Strings, settings: TermSettings, marks_clauses: bool) -> Chunks:
    pattern = settings.token_pattern
    if pattern is None:
        return split_tokens(chunks, settings, marks_clauses)
    if settings.segment_unspaced:
        chunks, pattern = space_unspaced(chunks, settings), widen_pattern(pattern)
    return _find_matches(chunks, pattern, settings.lowercase)


def _find_matches(strings: Strings, pattern: str, lowercase: bool) -> Chunks:
    """With Python's own `re` and `lower`, which differ from Arrow's in rare characters."""
    items = strings.to_pylist()
    found = map(re.compile(pattern).findall, map(str.lower, items) if lowercase else items)
    lists = pa.array(found, pa.large_list(pa.large_string()))
    ids, firsts = number_strings(lists.values)
    return Chunks(lists.values.take(firsts), ids, np.array(lists.offsets))


def _read_chunks(
    chunks: Strings, plain: int, settings: TermSettings, marks_clauses: bool
) -> _Tokens:
    """Each chunk's tokens. The chunks from `plain` on are words as they stand."""
    tokens, ids, offsets = _tokenize(chunks[:plain], settings, marks_clauses)
    roles = np.where(_find_stop_words(tokens, settings), STOP_WORD, WORD)
    if settings.token_pattern is None:
        junk = np.flatnonzero(find_junk(tokens, settings))
        roles[junk] = np.where(matches(tokens.take(junk), BREAK), CLAUSE_END, JUNK)
    added = np.arange(len(chunks) - plain, dtype=np.int32)
    sequences = Chunks(
        pa.concat_arrays([tokens, chunks[plain:]]),
        np.append(ids, len(tokens) + added),
        np.append(offsets, offsets[-1] + 1 + added),
    )
    return _Tokens(sequences, np.append(roles, np.full(len(added), WORD)))


def _find_stop_words(tokens: Strings, settings: TermSettings) -> np.ndarray:
    if settings.stop_words is not None and settings.token_pattern is not None:
        return is_listed(tokens, settings.stop_words)  # exactly, as CountVectorizer does
    lowered = tokens if settings.lowercase else pc.utf8_lower(tokens)
    listed = fold_list(list_function_words(settings), settings)
    if settings.has_current_rules and DOTLESS_I.intersection(settings.languages):
        listed += ["ı" + word[1:] for word in function_words("english") if word[0] == "i"]
    return is_listed(lowered, listed) | is_listed(fold_variants(lowered, settings), listed)


def _apply_entries(tokens: _Tokens, settings: TermSettings) -> _Tokens:
    """Kept phrases come first, so that they may hold an extra stop word."""
    for entries, role in ((settings.keep_words, WORD), (settings.extra_stop_words, JUNK)):
        if not entries:
            continue
        spellings = to_strings(normalize_entries(entries, settings))
        split = _split_entries(spellings, settings)
        firsts, lasts, found = find_phrases(tokens.sequences, split, settings)
        is_whole = np.array(pc.equal(spellings, join_sequences(split)))
        # "A*" is not every "a". A word that is kept already stays in the form that it has.
        has_other_role = tokens.roles[tokens.sequences.ids[firsts]] != role
        is_new = (lasts > firsts) | (is_whole[found] & has_other_role)
        tokens = tokens.join(firsts[is_new], lasts[is_new], spellings.take(found[is_new]), role)
    return tokens


def _restore_homographs(tokens: _Tokens, shared: frozenset[str]) -> _Tokens:
    """In an English document "war" is a word, and in a German one a stop word."""
    distinct, ids, offsets = tokens.sequences
    lowered, is_stop = pc.utf8_lower(distinct), tokens.roles == STOP_WORD
    is_shared = is_listed(lowered, shared) & is_stop
    votes = np.where(is_listed(lowered, function_words("english")), -1, ~is_shared) * is_stop
    is_english = np.diff(offsets_of(votes[ids])[offsets]) <= 0
    places = np.flatnonzero(np.repeat(is_english, np.diff(offsets)) & is_shared[ids])
    return tokens.join(places, places, distinct.take(ids[places]), WORD)


def _keep_words(tokens: _Tokens) -> Chunks:
    words = keep_strings(tokens.sequences, tokens.roles == WORD)
    ids, firsts = number_strings(words.distinct)
    if len(firsts) == len(ids):
        return words
    return Chunks(words.distinct.take(firsts), ids[words.ids], words.offsets)


def _find_clauses(tokens: _Tokens) -> np.ndarray:
    roles = tokens.roles.astype(np.uint8)[tokens.sequences.ids]
    starts = np.append(np.flatnonzero(roles == CLAUSE_END), tokens.sequences.offsets)
    return np.sort(offsets_of(roles == WORD)[starts])
