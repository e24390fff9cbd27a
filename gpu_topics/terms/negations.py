"""Joins a negation to its word, by the lists in `negations.toml`."""

import tomllib
from functools import cache
from importlib.resources import files

import numpy as np
import pyarrow.compute as pc

from gpu_topics.corpus.chunks import Chunks
from gpu_topics.terms.segmenters import UNSPACED
from gpu_topics.terms.settings import TermSettings
from gpu_topics.terms.strings import SPACE, Strings, find_rows, is_listed, matches, to_strings
from gpu_topics.terms.variants import fold_list, fold_variants

MOST_BETWEEN = 3  # "not been able to pay"
ENGLISH_NOT = "^(?:cannot|[a-z]+nt)$"


@cache
def _read_lists() -> dict[str, dict[str, str]]:
    return tomllib.loads(files(__package__).joinpath("negations.toml").read_text(encoding="utf-8"))


def _list_words(languages: tuple[str, ...], place: str) -> frozenset[str]:
    lists = (_read_lists().get(name, {}) for name in ("english", "chinese", *languages))
    return frozenset(word for places in lists for word in places.get(place, "").split())


def list_negations(languages: tuple[str, ...]) -> frozenset[str]:
    """In lower case, with those of English and Chinese. Forms in "n't" are not listed."""
    return _list_words(languages, "before") | _list_words(languages, "after")


def find_negations(tokens: Strings, settings: TermSettings) -> np.ndarray:
    """Which of these tokens are negations that join a word.

    Where that makes a term of two words, the n-gram range has to allow it. A user's own list of
    stop words decides whether such a negation is a word like any other.
    """
    if not settings.has_current_rules:
        return np.zeros(len(tokens), bool)
    folded = fold_variants(tokens, settings)
    found = is_listed(folded, fold_list(list_negations(settings.languages), settings))
    if settings.ngram_range[1] == 1 or settings.stop_words is not None:
        found[found] = matches(folded.filter(found), f"^[{UNSPACED}]")
    return found


def find_negated_words(
    tokens: Chunks, is_negation: np.ndarray, is_word: np.ndarray, settings: TermSettings
) -> tuple[np.ndarray, np.ndarray, Strings]:
    """The first and last position of each negated word, and its spelling.

    `is_negation` and `is_word` have an entry for each distinct token.
    """
    folded = fold_variants(pc.utf8_lower(tokens.distinct), settings)
    leads, follows, is_between = (
        is_listed(folded, fold_list(_list_words(settings.languages, place), settings))
        for place in ("before", "after", "between")
    )
    is_head = is_word & ~is_negation & ~is_between
    is_unspaced = matches(tokens.distinct, f"^[{UNSPACED}]")
    ids = tokens.ids
    places = np.flatnonzero(is_negation[ids])
    rows = find_rows(tokens, places)

    def find_heads(step: int, allowed: np.ndarray) -> np.ndarray:
        heads, is_open = np.full(len(places), -1), allowed[ids[places]]
        for distance in range(1, MOST_BETWEEN + 2):
            at = places + step * distance
            is_open &= (at >= tokens.offsets[rows]) & (at < tokens.offsets[rows + 1])
            beside = ids[np.where(is_open, at, places)]
            heads = np.where(is_open & is_head[beside], at, heads)
            is_open &= is_between[beside]
        return heads

    heads = find_heads(1, leads)
    heads = np.where(heads >= 0, heads, find_heads(-1, follows))
    is_joined = heads >= 0
    is_joined[is_joined] &= np.diff(heads[is_joined], prepend=-1) != 0  # one negation to a word
    firsts, lasts = np.sort([places[is_joined], heads[is_joined]], axis=0)

    # Unspaced text stays as it is written. Elsewhere "isn't really working" is "not working".
    written = pc.if_else(
        is_negation & matches(folded, ENGLISH_NOT), to_strings(["not"])[0], tokens.distinct
    )
    whole = is_unspaced[ids[places[is_joined]]]
    parts = [written.take(ids[firsts])]
    for distance in range(1, MOST_BETWEEN + 1):
        at = np.minimum(firsts + distance, lasts)
        parts.append(pc.if_else(whole & (at < lasts), written.take(ids[at]), ""))
    parts += [pc.if_else(whole, "", SPACE), written.take(ids[lasts])]
    return firsts, lasts, pc.binary_join_element_wise(*parts, to_strings([""])[0])
