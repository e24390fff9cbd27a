"""Names and codes that the word rules would drop, told by their case and their neighbours.

"US", "Go" and "C" are names in "the US economy", "written in Go" and "a C compiler", and "404" is
a code in "error 404". Only the chunk on either side is read, so a text's result is its own.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from gpu_topics.corpus.chunks import Chunks
from gpu_topics.terms.negations import list_negations
from gpu_topics.terms.settings import TermSettings
from gpu_topics.terms.stop_words import stop_words_for
from gpu_topics.terms.strings import Strings, find_rows, is_listed, matches, to_strings

PUNCTUATION = ".,;:!?()[]\"'“”‘’«»"
ACRONYM, CAPITALIZED, LETTER, NUMBER = range(1, 5)

# Stop words that in capitals are nearly always stressed, or are abbreviations of no subject.
STRESSED = """
    the an all any few own my our you he him his she her its one why how am is are was be has had
    do did to of on off out up at by as for via vs and but nor so yet too now far ago two six ten
    got say try use way lot let yes yep ok oh ah uh um hmm lol btw imo fyi pls plz thx hi hey mr
    mrs dr etc eg aka www we me in
    und der die das ist ich et le les est que el los por muy mas uma che een het
    """
# Stop words that are also names when they have a capital.
ALSO_NAMES = "Go May Will Make Next Less Who Don"
LETTERS = "BCDEFGHJKLMNOPQRSTUVWXYZ"
LANGUAGE_LETTERS = "CR"  # others that open a sentence are list marks, or words in some language
AFTER_A_SUBJECT = "is isn't was has does doesn't can can't and or vs vs. versus"
BEFORE_A_CODE = (
    "^(?:error|codes?|status|errno|http|exception|fault|port|form|iso|rfc|fehler|erreur|errore|erro|"
    "código|codice|ошибк.|код)$|(?:错误|錯誤|报错|错误码|代码|エラー)$"
)
AFTER_A_CODE = "^(?:error$|fehler$|错误|錯誤|エラー)"


class Neighbor(NamedTuple):
    """What is known of the chunk on one side of each candidate."""

    exists: np.ndarray
    word: Strings  # in lower case, without punctuation
    is_stop: np.ndarray
    has_letter: np.ndarray
    is_lower: np.ndarray  # begins with a letter that is no capital
    is_upper: np.ndarray  # two capitals or more, and no small letter
    is_closed: np.ndarray  # ends a sentence


def find_names(chunks: Chunks, settings: TermSettings) -> tuple[np.ndarray, Strings]:
    """The positions of the names and codes, and how each is written."""
    cores = pc.utf8_trim(chunks.distinct, PUNCTUATION)
    spellings, names, kinds = _list_candidates(settings.languages)
    entries = pc.index_in(cores, spellings).fill_null(-1).to_numpy()
    kind_of_chunk = np.append(kinds, np.uint8(0))[entries]
    is_number = np.array(pc.ascii_is_decimal(cores)) & (pc.binary_length(cores).to_numpy() > 2)
    kind_of_chunk[is_number] = NUMBER

    places = np.flatnonzero(kind_of_chunk.astype(bool)[chunks.ids])
    ids = chunks.ids[places]
    if len(places) == 0:
        return places, cores[:0]
    own, kind = chunks.distinct.take(ids), kind_of_chunk[ids]
    spelled = pc.coalesce(names.take(pc.index_in(cores.take(ids), spellings)), cores.take(ids))
    before, after = (read_neighbors(chunks, places, step, settings) for step in (-1, 1))
    opens = ~before.exists | before.is_closed
    is_alone = ~before.exists & ~after.exists
    is_shouted = before.is_upper & (before.is_stop | _is_long(before) | ~after.is_lower)
    is_shouted |= after.is_upper & (after.is_stop | (_is_long(after) & ~before.is_lower))

    is_subject = after.is_lower & (~after.is_stop | is_listed(after.word, AFTER_A_SUBJECT.split()))
    is_verb = is_listed(before.word, ["to"]) & after.exists & ~is_subject  # "How to Make a Map"
    is_go = is_listed(spelled, ["Go"]) & (is_subject | ~after.is_stop) & ~is_alone
    is_capitalized = (is_go | (~opens & (before.is_lower | is_subject))) & ~is_verb

    is_language = is_listed(spelled, LANGUAGE_LETTERS)
    is_initial = np.array(pc.ends_with(own, ".")) & after.exists & ~after.is_stop  # "J. Smith"
    is_in_prose = ~opens & (after.has_letter | ~after.exists) & ~matches(own, ":")  # not "N = 5"
    is_unit = ~opens & ~before.has_letter  # "30 C"
    is_letter = (is_language | is_in_prose) & ~(is_initial | is_unit | matches(own, r"^\(.\)"))

    is_code = matches(before.word, BEFORE_A_CODE) | matches(after.word, AFTER_A_CODE)
    is_name = np.choose(
        kind - 1, [~is_shouted & ~is_alone, is_capitalized, is_letter & ~is_shouted, is_code]
    )
    return places[is_name], spelled.filter(is_name)


def read_neighbors(
    chunks: Chunks, places: np.ndarray, step: int, settings: TermSettings
) -> Neighbor:
    """The chunks `step` positions on from `places`, within the same text."""
    rows, beside = find_rows(chunks, places), places + step
    exists = (beside >= chunks.offsets[rows]) & (beside < chunks.offsets[rows + 1])
    ids, inverse = np.unique(chunks.ids[np.where(exists, beside, places)], return_inverse=True)
    written = chunks.distinct.take(ids)
    cores = pc.utf8_trim(written, PUNCTUATION)
    words, first = pc.utf8_lower(cores), pc.utf8_slice_codeunits(cores, 0, 1)
    is_alphabetic = np.array(pc.utf8_is_alpha(first))
    flags = (
        is_listed(words, {"a", "i", *stop_words_for(settings.languages)}),
        is_alphabetic,
        is_alphabetic & ~np.array(pc.utf8_is_upper(first)),
        np.array(pc.utf8_is_upper(cores)) & (pc.utf8_length(cores).to_numpy() > 1),
        matches(written, r"""[.!?:]["')]*$|^-+$"""),
    )
    words = pc.if_else(exists, words.take(inverse), "")
    return Neighbor(exists, words, *(flag[inverse] & exists for flag in flags))


def _is_long(neighbor: Neighbor) -> np.ndarray:
    """Longer than most acronyms."""
    return pc.utf8_length(neighbor.word).to_numpy() > 4


@cache
def _list_candidates(languages: tuple[str, ...]) -> tuple[Strings, Strings, np.ndarray]:
    """The spellings that may be names, the name in each, and its kind."""
    short = {word for word in stop_words_for(languages) if len(word) <= 3} | {"http"}
    short -= {*STRESSED.split(), *list_negations(languages)}
    kinds = {word.upper(): ACRONYM for word in sorted(short) if word != word.upper()}
    kinds |= dict.fromkeys(ALSO_NAMES.split(), CAPITALIZED) | dict.fromkeys(LETTERS, LETTER)
    names = {name + ending: name for name in kinds for ending in ("", "'s", "’s")}
    of_spelling = np.array([kinds[name] for name in names.values()], np.uint8)
    return to_strings(names), to_strings(names.values()), of_spelling
