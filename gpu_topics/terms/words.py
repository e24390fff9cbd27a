"""From texts to sequences of words.

Each step rewrites distinct strings with Arrow's kernels, putting spaces where they divide, and
`split_chunks` finds the distinct results for the next step. Patterns are RE2's: linear in time,
with no look-around, and with a `\\b` that knows only ASCII.
"""

import re
import unicodedata
from collections.abc import Iterable
from functools import partial
from string import ascii_lowercase
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpu_topics.corpus.chunks import (
    Chunks,
    expand,
    map_strings,
    number_strings,
    offsets_of,
    split_chunks,
)
from gpu_topics.terms.segmenters import rewrite_where, script_runs, segment
from gpu_topics.terms.settings import TermSettings
from gpu_topics.terms.stop_words import function_words, homographs, stop_words_for

Strings: TypeAlias = pa.LargeStringArray

# Replacements for chunks that are not ASCII, around Unicode's compatibility decomposition.
BEFORE_DECOMPOSING = [
    (r"[\x{AD}\x{200D}\x{2060}\x{FE00}-\x{FE0F}\x{FEFF}\x{640}]", ""),  # invisible within a word
    ("[’ʼ´]", "'"),
    (r"\pM{8,}", ""),  # no script stacks so many marks, and ordering them is quadratic
    (r"[\p{So}\x{BC}-\x{BE}]", " "),  # or ™ would join its word as "tm"
]
# The Thai and Lao vowel AM is put together again: no normal form does that.
AFTER_DECOMPOSING = [("‐", "-"), ("\u0e4d\u0e32", "\u0e33"), ("\u0ecd\u0eb2", "\u0eb3")]

URL_TAIL = r"[!#-+\--;=?-~]*"
DOMAINS = "com|org|edu|gov|mil|net|io|info|uk|de|fr|cn|jp|ru|ca|au|nl"
LATEX = (
    "math[a-z]+|text[a-z]{0,4}|emph|cite[a-z]?|ref|url|href|begin|end|[dt]?frac|sqrt|rm|bf|it|cal|"
    "em|tt|sim|simeq|approx|times|cdot|[lc]?dots|[lg]eq?|lesssim|gtrsim|pm|infty|left|right|hat|"
    "bar|(?:wide)?tilde|overline|operatorname|boldsymbol|rightarrow|odot|circ|prime|ell|[lr]angle"
)
# What is left of encoded files, addresses and mark-up. Each pattern has a pass to itself, since
# a long failing alternative would be scanned again for every match of a short one.
DEBRIS = [
    (r"^[!-`]{45,80}$|^[A-Za-z0-9+/]{60,80}={0,2}$", " "),  # a line of uuencode or Base64
    (r"data:[\w/+.-]+;base64,[A-Za-z0-9+/=]*", " "),
    (rf"(?i)\b(?:(?:https?|ftp|file)://|www\.|mailto:){URL_TAIL}", " "),
    (r"[\w.+%!-]+@[\w-]+(?:\.[\w-]+)+", " "),
    (rf"\b[a-z0-9-]+(?:(?:\.[a-z0-9-]+)+\.(?:{DOMAINS})\b|\.(?:com|org|edu|gov)/){URL_TAIL}", " "),
    (r"&#0?39;|&apos;", "'"),
    (r"""\\["'`^~]""", ""),  # a LaTeX accent
    (
        r"(?i)\.(?:com|org|edu|gov)\b|&#?\w{2,6};|</\w{1,10}>|<(?:br|hr|p|b|i|em|li|ul|div|span|"
        rf"strong|img|font|td|tr)(?:/?>|$)|\\(?:{LATEX})(?:\b|_)",
        " ",
    ),
]
MAY_HOLD_DEBRIS = r"[@&<\\:]|\.[A-Za-z0-9]|[!-~]{45}"

JOINERS = r"\-'_\x{200C}"  # inside a word only
SEPARATORS = rf"[^\pL\pM\pN{JOINERS}.+#&]+\pM*"
ATOM = rf"(?:\d\.\d|[^{JOINERS}.+#& ])+"  # after SEPARATORS are gone: letters, marks, digits
WORD = (
    r"(?i)[cfj]#|\.net\b|(?:[a-z]\.){2,}|[a-z]{1,2}&[a-z]\b|"  # c#, .net, u.s., at&t
    rf"{ATOM}(?:[{JOINERS}]{ATOM})*(?:\+\+|\.js\b|\.net\b)?"
)
CLITICS = (
    r"(?i) [a-z]+n't |'(?:s|re|ve|ll|d|m|d've) | (?:[cdjlmnst]|(?:jus|lors|puis|quoi)?qu|"
    r"(?:a|da|de|ne|su|que)ll|un|quest)'"
)
SUFFIXES = {
    "turkish": r"'[^ ]*",
    "french": r"(?i)(?:-t)?-(?:je|tu|ils?|elles?|on|nous|vous|ce|moi|ci|là) ",
}
KOREAN_PARTICLE = r"(\p{Hangul}{2})(?:에서는|에서|에게|으로|까지|부터|에는|[은는을를에])(?: |$)"

LONGEST_WORD = 40
# The characters that name a topic on their own. Other single ones are mostly particles or scraps.
HAN_NOUNS = (
    "猫狗犬猪牛羊马鸡鸭鹅鱼虾蟹鸟虫蛇鼠兔虎狼熊龙猴鹿蜂貓豬馬雞魚鳥龍茶酒肉蛋奶糖盐油醋饭菜汤粥豆"
    "瓜梨桃药癌血肝肺胃肾脑牙眼腿胸病铜铝锌铁钢铅镍锡银锂煤碳氢氧硅棉水电火雨雪风雾冰山海河湖岛花"
    "草树车船枪剑刀房楼桥钱税债股书诗歌画琴棋球鞋梦鬼神佛飯藥銅鐵電風島車錢書駅桜薬"
)
NUMERALS = "〇零一二三四五六七八九十百千万亿萬億两"
UNITS = "st|nd|rd|th|s|'s|am|pm|[ckm]?m|kg|bn|x|h|[kmgt]b|[kmg]?hz|px|p|er|e|ème|o|a|0k"
JUNK = "(?i)" + "|".join(
    [
        rf"^[^\pL]*$|^\pM|^[^{HAN_NOUNS}]$",
        rf"^[\d.-]+(?:{UNITS})$|^0|^\d+\.\d|^\d+(?:[ex-]+\d+)+$",  # numbers in all but name
        r"(?:\d[a-z]+){3}|\d{6}",  # hashes and serial numbers
        r"^.(?:_..?)+$|^.-.$",  # symbols from formulas
        "|".join(letter * 4 for letter in ascii_lowercase),
        rf"^[{NUMERALS}]+$|^第[{NUMERALS}]|^[{NUMERALS}]+[个個位名次条條种種年月日天岁歲元]$",
        r"^\p{Hiragana}{2}$|^\p{Hiragana}*っ[たて]?$",  # endings
    ]
)

# Token patterns that cannot match or look past white space, so that chunks give the same tokens.
_CLASS = r"(?:\\[wdS]|\[\^\\W(?:\\d|_)*\]|\[(?:\w-\w|\\[wd]|[\w'.+#]|\\-)+-?\])"
WITHIN_CHUNKS = re.compile(
    rf"(?:\(\?u\))?(?:\\b)?{_CLASS}(?:\+|\{{[1-9]\d*,?\d*\}})?"
    rf"(?:{_CLASS}(?:[+*]|\{{\d+,?\d*\}})?)*(?:\\b)?"
)


def split_words(texts: Strings, settings: TermSettings, *, chunks: Chunks | None = None) -> Chunks:
    """Each text's words in order, without stop words and before plurals are folded.

    Text `d` has the words `distinct[ids[offsets[d]:offsets[d + 1]]]`.
    """
    pattern = settings.token_pattern
    if pattern is not None and not WITHIN_CHUNKS.fullmatch(pattern):
        return _drop_stop_words(_find_matches(texts, pattern, settings.lowercase), settings)
    chunks = split_chunks(texts) if chunks is None else chunks
    if pattern is not None:
        of_chunk = _find_matches(chunks.distinct, pattern, settings.lowercase)
    else:
        pieces = split_chunks(map_strings(partial(_clean, settings=settings), chunks.distinct))
        spaced = map_strings(partial(_mark_words, languages=settings.languages), pieces.distinct)
        of_chunk = _compose(pieces, _drop_junk(split_chunks(spaced)))
    if settings.stop_words is None and homographs(settings.languages):
        return _drop_stop_words(_compose(chunks, of_chunk), settings)  # needs whole documents
    return _compose(chunks, _drop_stop_words(of_chunk, settings))


def _find_matches(strings: Strings, pattern: str, lowercase: bool) -> Chunks:
    """With Python's own `re` and `lower`, which differ from Arrow's in rare characters."""
    items = strings.to_pylist()
    found = map(re.compile(pattern).findall, map(str.lower, items) if lowercase else items)
    lists = pa.array(found, pa.large_list(pa.large_string()))
    ids, firsts = number_strings(lists.values)
    return Chunks(lists.values.take(firsts), ids, np.array(lists.offsets))


def _compose(outer: Chunks, inner: Chunks) -> Chunks:
    return Chunks(inner.distinct, *expand(outer, inner.ids, inner.offsets))


def _clean(chunks: Strings, settings: TermSettings) -> Strings:
    """Normal form, with spaces for debris, for most punctuation and around unspaced scripts."""
    chunks = rewrite_where(chunks, pc.invert(pc.string_is_ascii(chunks)), _normalize)
    suspect = pc.match_substring_regex(chunks, MAY_HOLD_DEBRIS)
    chunks = rewrite_where(chunks, suspect, partial(_replace, rules=DEBRIS))
    if settings.lowercase:
        chunks = pc.utf8_lower(chunks)
    is_ascii = pc.string_is_ascii(chunks)
    # Unicode classes take milliseconds to compile, which small batches of ASCII are spared.
    plain = [(r"[^\w'.+#&-]+", " ")]
    chunks = rewrite_where(chunks, is_ascii, partial(_replace, rules=plain))
    dotted_i = ("i\u0307", "i")  # what Turkish İ has become
    rules = [dotted_i, (SEPARATORS, " "), (script_runs(settings.languages), r" \0 ")]
    return rewrite_where(chunks, pc.invert(is_ascii), partial(_replace, rules=rules))


def _normalize(chunks: Strings) -> Strings:
    chunks = pc.utf8_normalize(_replace(chunks, BEFORE_DECOMPOSING), "NFKD")
    return _replace(chunks, AFTER_DECOMPOSING)


def _mark_words(pieces: Strings, languages: tuple[str, ...]) -> Strings:
    """Puts spaces around each word. What lies between words has no letter, and is junk."""
    rules = [(WORD, r" \0 "), (CLITICS, " ")]
    rules += [(SUFFIXES[name], " ") for name in languages if name in SUFFIXES]
    punctuated = pc.match_substring_regex(pieces, rf"[{JOINERS}.+#&]")
    pieces = rewrite_where(pieces, punctuated, partial(_replace, rules=rules))

    def finish(others: Strings) -> Strings:
        decomposed = pc.match_substring_regex(others, r"[\pM\p{Hangul}]")
        others = rewrite_where(others, decomposed, _recompose)
        if "korean" in languages:
            others = _replace(others, [(KOREAN_PARTICLE, r"\1 ")])
        return segment(others, languages)

    return rewrite_where(pieces, pc.invert(pc.string_is_ascii(pieces)), finish)


def _recompose(pieces: Strings) -> Strings:
    """NFC in Python, since Arrow 19's "NFC" only decomposes."""
    composed = unicodedata.normalize("NFC", "\n".join(pieces.to_pylist()))
    return pa.array(composed.split("\n"), pieces.type)


def _drop_junk(words: Chunks) -> Chunks:
    junk = map_strings(lambda block: pc.match_substring_regex(block, JUNK), words.distinct)
    lengths = pc.utf8_length(words.distinct).to_numpy()
    return _keep_words(words, ~junk.to_numpy(zero_copy_only=False) & (lengths <= LONGEST_WORD))


def _drop_stop_words(words: Chunks, settings: TermSettings) -> Chunks:
    # A user's list with a user's pattern is matched exactly, as CountVectorizer does.
    exact = settings.stop_words is not None and settings.token_pattern is not None
    spellings = words.distinct if exact or settings.lowercase else pc.utf8_lower(words.distinct)

    def listed(names: Iterable[str]) -> np.ndarray:
        members = pa.array([name if exact else name.lower() for name in names], spellings.type)
        return pc.is_in(spellings, members).to_numpy(zero_copy_only=False)

    if settings.stop_words is not None:
        return _keep_words(words, ~listed(settings.stop_words))
    shared = homographs(settings.languages)
    stop = listed(stop_words_for(settings.languages) - shared)
    if shared:  # "war" is a word in an English document, and a stop word in a German one
        votes = np.where(listed(function_words("english")), -1, stop)[words.ids]
        foreign = np.diff(offsets_of(votes)[words.offsets]) > 0
        kept = ~(np.repeat(foreign, np.diff(words.offsets)) & listed(shared)[words.ids])
        words = Chunks(words.distinct, words.ids[kept], offsets_of(kept)[words.offsets])
    return _keep_words(words, ~stop)


def _keep_words(words: Chunks, kept: np.ndarray) -> Chunks:
    new_ids = np.arange(np.count_nonzero(kept), dtype=np.int32)
    return _compose(words, Chunks(words.distinct.filter(kept), new_ids, offsets_of(kept)))


def _replace(strings: Strings, rules: list[tuple[str, str]]) -> Strings:
    for pattern, replacement in rules:
        strings = pc.replace_substring_regex(strings, pattern, replacement)
    return strings
