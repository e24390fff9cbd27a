"""Cuts documents into passages: sentences, and clauses in Chinese."""

from itertools import chain
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpu_topics.corpus.chunks import BLOCK_BYTES, offsets_of, row_blocks, string_buffers
from gpu_topics.corpus.lines import NO_LINES, RecurringLines

FEWEST_WORDS = 3  # a Chinese character counts as a word
STOPS, PAUSES, PLAIN_MARKS, CLOSING_MARKS = "。！？", "，；…", ",;!?", "”’」』）】》)~～"
# sentencex 1.0 panics on a space of several bytes next to an initial.
WIDE_SPACES = r"[^\PZ ]|\x{85}"


class Passages(NamedTuple):
    """In reading order. Every document has at least one, so a blank document has a blank one."""

    texts: pa.LargeStringArray
    starts: np.ndarray  # within the document, in characters as Python counts them
    counts: np.ndarray  # for each document

    @property
    def documents(self) -> np.ndarray:
        """The row of each passage's document."""
        return np.repeat(np.arange(len(self.counts)), self.counts)

    @property
    def ends(self) -> np.ndarray:
        return self.starts + pc.utf8_length(self.texts).to_numpy()


class Splitter(NamedTuple):
    language: str = "en"  # the code of the one whose abbreviations to know
    lines: RecurringLines = NO_LINES  # no passage lies in these

    def split(self, texts: pa.LargeStringArray) -> Passages:
        if not len(texts):
            return Passages(texts, np.zeros(0, np.int64), np.zeros(0, np.int64))
        blocks = [texts[rows] for rows in row_blocks(string_buffers(texts)[1], BLOCK_BYTES)]
        parts = [_split_block(self.lines.blank_out(block), self.language) for block in blocks]
        pieces, starts, counts = zip(*parts, strict=True)
        return Passages(pa.concat_arrays(pieces), np.concatenate(starts), np.concatenate(counts))


def _split_block(texts: pa.LargeStringArray, language: str) -> Passages:
    from sentencex import get_sentence_boundaries

    # A space after each document gives a blank one a character, and ends its last word.
    space, nothing = pa.scalar(" ", pa.large_string()), pa.scalar("", pa.large_string())
    texts = pc.binary_join_element_wise(texts, space, nothing)
    plain = pc.replace_substring_regex(texts, WIDE_SPACES, " ").to_pylist()
    firsts = offsets_of(pc.utf8_length(texts).to_numpy())[:-1]
    found = [[s["start_index"] for s in get_sentence_boundaries(language, text)] for text in plain]
    sentences = np.fromiter(chain(*found), np.int64) + firsts.repeat(list(map(len, found)))
    codes = np.frombuffer("".join(plain).encode("utf-32-le"), np.uint32)
    is_han = (codes >= 0x3400) & (codes < 0xA000)

    words = offsets_of(_mark_words(codes, is_han))
    clause_ends = np.flatnonzero(_mark_clause_ends(codes, is_han))
    stops = clause_ends[np.isin(codes[clause_ends], list(map(ord, STOPS + CLOSING_MARKS)))]
    sentences = np.unique(np.concatenate([firsts, sentences, stops + 1]))
    clauses = _join_fragments(np.union1d(sentences, clause_ends + 1), sentences, words)
    cuts = _join_fragments(clauses, firsts, words)

    data, offsets = string_buffers(texts)
    own = data[offsets[0] : offsets[-1]]
    borders = np.append(np.flatnonzero(own & 0xC0 != 0x80)[cuts], len(own))
    pieces = pa.LargeStringArray.from_buffers(len(cuts), pa.py_buffer(borders), pa.py_buffer(own))
    shorter = pc.utf8_ltrim_whitespace(pieces)
    passages = pc.utf8_rtrim_whitespace(shorter)
    skipped = pc.subtract(pc.utf8_length(pieces), pc.utf8_length(shorter)).to_numpy()
    owners = np.searchsorted(firsts, cuts, "right") - 1
    starts = (cuts - firsts[owners] + skipped) * (pc.binary_length(passages).to_numpy() > 0)
    return Passages(passages, starts, np.bincount(owners))


def _mark_clause_ends(codes: np.ndarray, is_han: np.ndarray) -> np.ndarray:
    def is_among(marks: str) -> np.ndarray:
        return np.isin(codes, list(map(ord, marks)))

    if not is_han.any():
        return is_han
    is_beside_han = np.roll(is_han, 1) | np.roll(is_han, -1)
    is_mark = is_among(STOPS + PAUSES) | (is_among(PLAIN_MARKS) & is_beside_han)
    is_mark |= np.roll(is_mark, 1) & is_among(CLOSING_MARKS)
    return is_mark & ~np.roll(is_mark, -1)


def _mark_words(codes: np.ndarray, is_han: np.ndarray) -> np.ndarray:
    """Marks each Chinese character, and the first letter after a space or such a character."""
    characters = codes.view("<U1")
    letters = np.flatnonzero(np.strings.isalpha(characters))
    chunk_of_letter = np.cumsum(np.strings.isspace(characters) | is_han)[letters]
    is_word = is_han.copy()
    is_word[letters[np.diff(chunk_of_letter, prepend=-1) > 0]] = True
    return is_word


def _join_fragments(cuts: np.ndarray, firsts: np.ndarray, words: np.ndarray) -> np.ndarray:
    """A fragment joins the piece before it, but never across one of `firsts`: then the next.

    Args:
        words: How many stand before each character.
    """
    owners = np.searchsorted(firsts, cuts, "right") - 1
    own, before = np.diff(words[cuts], append=words[-1]), words[cuts] - words[firsts[owners]]
    return cuts[(np.minimum(own, before) >= FEWEST_WORDS) | (cuts == firsts[owners])]
