"""What a text with no word counts instead, so that a topic of "👍" or "ok, thanks" has a name."""

from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from gpu_topics.corpus.chunks import Chunks, split_chunks
from gpu_topics.terms.settings import TermSettings
from gpu_topics.terms.strings import Strings, is_listed, keep_strings, replace_all
from gpu_topics.terms.tokens import DEBRIS, LONGEST_WORD
from gpu_topics.terms.words import split_words

# Addresses and long numbers, such as a telephone's, must not become a topic's name.
PRIVATE = [*DEBRIS, (r"\d(?:[ ()./-]{0,2}\d){6,}", " ")]
SYMBOLS = [
    (r"[\x{FE0F}\x{200D}\x{1F3FB}-\x{1F3FF}]", ""),  # styles and skin tones of emoji
    (r"[\x{1F1E6}-\x{1F1FF}]{2}|\p{So}|[\pL\pN][\pL\pM\pN]*(?:['’./:-][\pL\pM\pN]+)*", r" \0 "),
]
PUNCTUATION = r"^[^\pL\pN\p{So}]+$"


def split_wordless(
    texts: Strings, words: Chunks, settings: TermSettings
) -> tuple[np.ndarray, Chunks]:
    """The rows that have no word, and the symbols, numbers and stop words of each."""
    rows = np.flatnonzero(np.diff(words.offsets) == 0)
    if settings.extra_stop_words:  # what the user dropped does not come back
        without = split_words(texts.take(rows), replace(settings, extra_stop_words=()))
        rows = rows[np.diff(without.offsets) == 0]
    if len(rows) == 0:
        return rows, split_chunks(texts[:0])
    bare = pc.utf8_lower(replace_all(texts.take(rows), PRIVATE))
    # Punctuation counts only where there is nothing else, as in "???" or ":-)".
    spaced = pc.replace_substring_regex(
        replace_all(bare, SYMBOLS), r"(^|\s)(?:[^\pL\pN\p{So}]+(\s|$))+", " "
    )
    tokens = split_chunks(pc.if_else(pc.match_substring_regex(bare, PUNCTUATION), bare, spaced))
    dropped = [word for entry in settings.extra_stop_words for word in entry.lower().split()]
    is_short = pc.utf8_length(tokens.distinct).to_numpy() <= LONGEST_WORD
    return rows, keep_strings(tokens, is_short & ~is_listed(tokens.distinct, dropped))
