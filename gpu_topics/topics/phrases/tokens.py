"""Texts as runs of tokens that keep their case, their function words and their punctuation."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpu_topics.corpus.chunks import Chunks, expand, number_strings, offsets_of, split_chunks
from gpu_topics.runtime.arrays import best_in_group, owners
from gpu_topics.runtime.device import Device
from gpu_topics.terms import (
    TermSettings,
    list_negations,
    list_stop_words,
    space_words,
    split_words,
)
from gpu_topics.terms.keys import term_keys

BREAK, NUMBER, FILLER, NEGATION, WORD = range(5)  # a filler is a function word
NEGATED = "¬"  # starts the key of a word that is negated
STOP = " . "
# Addresses and code stay in one piece, so that no part of them passes for a word.
TOKEN = r"(?:\pL\.){2,}|\.?[\pL\pN](?:[\pL\pM\pN'’&@:/_=.+#\-\x{200C}]*[\pL\pM\pN+#])?"
LETTERS = r"^[\pL\pM]+(?:['’]\pL+)?$"
PARTICLE = r"^(?:\pL{1,3}|\d{1,4})$"
LEAST_USES = 5  # of a word, before its habits are judged
UNIT_SHARE = 0.6  # of its uses, in which a unit follows a number
PARTICLE_SHARE, CLOSING_SHARE = 0.4, 0.08


class Tokens(NamedTuple):
    """The arrays have an entry for each token of all texts. Every text ends in a break."""

    forms: pa.LargeStringArray  # distinct, as written
    ids: np.ndarray  # in `forms`
    plain_ids: np.ndarray  # the same for forms that differ only in case
    texts: np.ndarray
    kinds: np.ndarray
    has_own_case: np.ndarray  # if not, `ids` gives the token in its usual case
    is_tied: np.ndarray  # a phrase has this token only together with the one before
    words: Chunks  # the keys of the words in each token


def read_tokens(texts: pa.LargeStringArray, settings: TermSettings) -> Tokens:
    """`settings` decide which tokens are words, and which words are one."""
    forms, ids, offsets = _split_tokens(texts, settings)
    text_of_token = owners(offsets, Device())
    words, kind_of_form = _classify_forms(forms, settings)
    plain_of_form = number_strings(pc.utf8_lower(forms))[0]
    plain_ids = plain_of_form[ids]
    kinds = _mark_units(plain_ids, kind_of_form[ids])

    is_lower = _to_mask(pc.equal(forms, pc.utf8_lower(forms)))
    has_own_case = is_lower[ids] | ~_find_forced_capitals(forms, ids, kinds, text_of_token)
    # Capitals are often for emphasis, so lower case counts double.
    votes = np.bincount(ids, np.where(has_own_case, 1, 0.01)) * (1 + is_lower)
    usual = best_in_group(votes, np.arange(len(forms)), plain_of_form, len(forms), Device())

    is_negated, is_tied = _tie_negations(kinds)
    is_tied |= _find_particles(plain_ids, kinds, _match(forms, PARTICLE)[ids])
    keys = pa.concat_arrays([words.distinct, pc.utf8_replace_slice(words.distinct, 0, 0, NEGATED)])
    is_word = kinds == WORD
    key_ids, starts = expand(Chunks(forms, ids[is_word], offsets_of(is_word)), *words[1:])
    key_ids[starts[:-1][is_negated]] += len(words.distinct)
    ids = np.where(has_own_case, ids, usual[plain_ids])
    token_words = Chunks(keys, key_ids, starts)
    return Tokens(forms, ids, plain_ids, text_of_token, kinds, has_own_case, is_tied, token_words)


def follows(is_marked: np.ndarray, steps: int = 1) -> np.ndarray:
    """Which tokens come right after a marked one."""
    return np.roll(is_marked, steps)


def precedes(is_marked: np.ndarray) -> np.ndarray:
    return follows(is_marked, -1)


def number_pairs(firsts: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    """An id for each pair of ids."""
    return pc.dictionary_encode(firsts.astype(np.int64) << 32 | seconds).indices.to_numpy()


def _split_tokens(texts: pa.LargeStringArray, settings: TermSettings) -> Chunks:
    lines = pc.replace_substring(pc.utf8_replace_slice(texts, 2**31, 2**31, STOP), "\n", STOP)
    chunks = split_chunks(lines)
    spaced = space_words(chunks.distinct, settings)
    tokens = split_chunks(pc.replace_substring_regex(spaced, TOKEN, r" \0 "))
    return Chunks(tokens.distinct, *expand(chunks, tokens.ids, tokens.offsets))


def _classify_forms(
    forms: pa.LargeStringArray, settings: TermSettings
) -> tuple[Chunks, np.ndarray]:
    """The keys of each form's words, and its kind.

    Our own word rules apply even where the terms follow a user's pattern or stop words, since
    those need not tell function words. The user's other stop words are in no title.
    """
    ours = replace(settings, ngram_range=(1, 1), stop_words=None, token_pattern=None)
    ours = replace(ours, lowercase=True)
    found = split_words(pc.replace_substring(forms, "-", " "), ours)
    keys = term_keys(found.distinct, ours)
    key_of_word, firsts = number_strings(keys)

    def listed(words: Iterable[str]) -> np.ndarray:
        return _to_mask(pc.is_in(pc.utf8_lower(forms), pa.array(words, forms.type)))

    banned = list_stop_words(settings) - list_stop_words(TermSettings(settings.languages))
    conditions = {
        BREAK: _match(forms, "[@:/_=]") | listed(banned),
        NEGATION: _match(forms, "(?i)n['’]t$") | listed(list_negations(settings.languages)),
        WORD: np.diff(found.offsets) > 0,
        FILLER: _match(forms, LETTERS),
        NUMBER: _match(forms, r"^\.?\d"),
    }
    kinds = np.select(list(conditions.values()), list(conditions), BREAK).astype(np.int8)
    return Chunks(keys.take(firsts), key_of_word[found.ids], found.offsets), kinds


def _mark_units(plain_ids: np.ndarray, kinds: np.ndarray) -> np.ndarray:
    """Words that mostly follow a number become numbers: in "3 mln dlrs", first "mln"."""
    uses = np.bincount(plain_ids)
    for _ in range(2):
        counted = np.bincount(plain_ids[follows(kinds == NUMBER)], minlength=len(uses))
        is_unit = counted >= np.maximum(UNIT_SHARE * uses, LEAST_USES)
        kinds = np.where(is_unit[plain_ids] & (kinds == WORD), np.int8(NUMBER), kinds)
    return kinds


def _find_forced_capitals(
    forms: pa.LargeStringArray, ids: np.ndarray, kinds: np.ndarray, texts: np.ndarray
) -> np.ndarray:
    """Where capitals say nothing: after punctuation, in a run of them, and in a headline."""
    is_word = kinds == WORD
    is_upper, is_title = (
        _to_mask(is_cased(forms))[ids] for is_cased in (pc.utf8_is_upper, pc.utf8_is_title)
    )
    runs = np.cumsum(is_word & ~is_upper)
    is_shouted = is_upper & (np.bincount(runs, is_word & is_upper) >= 3)[runs]
    is_headline = np.bincount(texts, is_word & is_title) > 0.7 * np.bincount(texts, is_word)
    return is_shouted | (is_title & (follows(kinds == BREAK) | is_headline[texts]))


def _tie_negations(kinds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The negated words, and the tokens that a negation ties to the one before.

    A negation applies to the next word, also across one filler. At the end of a clause it applies
    to the word before, and so does the second half of "ne marche pas".
    """
    is_word, is_negation = kinds == WORD, kinds == NEGATION
    is_bridge = (kinds == FILLER) & follows(is_negation) & precedes(is_word)
    is_negated = is_word & follows(is_negation | is_bridge)
    is_closing = is_negation & follows(is_word) & (precedes(kinds == BREAK) | follows(is_negated))
    return is_negated | precedes(is_closing), is_negated | is_bridge | is_closing


def _find_particles(plain_ids: np.ndarray, kinds: np.ndarray, is_short: np.ndarray) -> np.ndarray:
    """What belongs to the word before it, as in "top up" and "Windows 95".

    Such a pair is a usual way to use the word, and unlike "depends on" it often ends a clause.
    """
    is_small = is_short & ((kinds == FILLER) | (kinds == NUMBER))
    places = np.flatnonzero(is_small & follows(kinds == WORD))
    pairs = number_pairs(plain_ids[places - 1], plain_ids[places])
    uses = np.bincount(pairs)[pairs]
    closings = np.bincount(pairs, kinds[places + 1] == BREAK)[pairs]
    least = np.maximum(PARTICLE_SHARE * np.bincount(plain_ids)[plain_ids[places - 1]], LEAST_USES)
    is_particle = np.zeros(len(kinds), bool)
    is_particle[places] = (uses >= least) & (closings >= np.maximum(CLOSING_SHARE * uses, 2))
    return is_particle


def _match(forms: pa.LargeStringArray, pattern: str) -> np.ndarray:
    return _to_mask(pc.match_substring_regex(forms, pattern))


def _to_mask(values: pa.BooleanArray) -> np.ndarray:
    return values.to_numpy(zero_copy_only=False)
