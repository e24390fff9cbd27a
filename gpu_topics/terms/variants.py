"""Spellings of one word that differ in marks or letter forms which writers treat as optional."""

from collections.abc import Iterable
from functools import partial

import pyarrow.compute as pc

from gpu_topics.terms.chinese import simplify
from gpu_topics.terms.segmenters import is_japanese
from gpu_topics.terms.settings import TermSettings
from gpu_topics.terms.strings import Strings, replace_all, rewrite_where, to_strings

# Stress, vowel and cantillation marks of Cyrillic, Hebrew and Arabic, and the Hindi nukta.
MARKS = [
    (r"([а-яё])\x{301}", r"\1"),
    (r"[\x{591}-\x{5BD}\x{5BF}\x{5C1}\x{5C2}\x{5C7}\x{64B}-\x{652}\x{670}\x{93C}]", ""),
]
# Letters as pairs: the first stands for the second.
LETTERS = {
    "german": "ßss",
    "russian": "ёе",
    "belarusian": "ёе",
    "greek": "άα έε ήη ίι όο ύυ ώω ϊι ϋυ ΐι ΰυ ςσ",
    "romanian": "şș ţț",
    "arabic": "أا إا آا",
    "persian": "يی ىی كک \u200c",
    "urdu": "يی كک",
    "hindi": "ँं",
}


def drop_marks(words: Strings) -> Strings:
    return _rewrite_non_ascii(words, MARKS)


def fold_variants(words: Strings, settings: TermSettings) -> Strings:
    """One spelling for all the variants of each word."""
    words = _fold_letters(words, settings)
    if not settings.has_current_rules or is_japanese(settings.languages):
        return words
    return rewrite_where(words, pc.match_substring_regex(words, "[\u3400-\u9fff]"), simplify)


def fold_list(words: Iterable[str], settings: TermSettings) -> list[str]:
    """`fold_variants` for one of our lists, which have their Chinese in simplified form."""
    return _fold_letters(to_strings(words), settings).to_pylist()


def _fold_letters(words: Strings, settings: TermSettings) -> Strings:
    if not settings.has_current_rules:
        return words
    pairs = [pair for name in settings.languages for pair in LETTERS.get(name, "").split()]
    rules = [*MARKS, *((pair[0], pair[1:]) for pair in pairs)]
    if "french" in settings.languages:
        rules.append(("^é", "e"))  # a capital often goes without its accent
    return _rewrite_non_ascii(words, rules)


def _rewrite_non_ascii(words: Strings, rules: list[tuple[str, str]]) -> Strings:
    is_other = pc.invert(pc.string_is_ascii(words))
    return rewrite_where(words, is_other, partial(replace_all, rules=rules))
