"""From whitespace-separated chunks to tokens: words, and the numbers and punctuation between them.

Each step rewrites distinct strings with Arrow's kernels, putting spaces where they divide, and
`split_chunks` finds the distinct results for the next step. Patterns are RE2's: linear in time,
with no look-around, and with a `\\b` that knows only ASCII.
"""

import unicodedata
from functools import partial
from string import ascii_lowercase

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpu_topics.corpus.chunks import Chunks, map_strings, split_chunks
from gpu_topics.terms.chinese import (
    FUNCTION_CHARACTERS,
    NOUN_CHARACTERS,
    NUMERALS,
    mend_cuts,
    simplify,
)
from gpu_topics.terms.languages import DOTLESS_I
from gpu_topics.terms.segmenters import is_japanese, script_runs, segment
from gpu_topics.terms.settings import TermSettings
from gpu_topics.terms.strings import (
    Strings,
    compose,
    is_listed,
    matches,
    replace_all,
    rewrite_where,
    to_strings,
)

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


# What ends a clause becomes a full stop of its own, which no term reaches across.
CLAUSE_END = r"""[,;:!?()\[\]{}"|]"""
OTHER_CLAUSE_END = r"[\p{Ps}\p{Pe}\p{Pi}\p{Pf}–—―•·。、¿¡،؛؟۔।॥։።፣។၊။]"
BREAK = r"^[-'_+#&]*(?:\.|--)[-'_+#&.]*$|^-$"

# No Turkish word begins with ı and one of these, as Instagram and IPhone would.
FOREIGN_I = r"(^|[^\pL\pM])I((?i:[a-fmno]|ph))"

LONGEST_WORD = 40
UNITS = "st|nd|rd|th|s|'s|am|pm|[ckm]?m|kg|bn|x|h|[kmgt]b|[kmg]?hz|px|p|er|e|ème|o|a|0k"
QUANTITY = rf"^[\d.-]+(?:{UNITS})$|^\d+\.\d|^\d+(?:[ex-]+\d+)+$"  # numbers in all but name
CODE = r"0[xX][0-9a-fA-F]{2}|(?:\d[a-zA-Z]+){3}|\d{6}"  # also hashes and serial numbers
NOT_A_CODE = rf"{QUANTITY}|^\d+000$|^[\d.-]*[.-][\d.-]*$"
JUNK = "(?i)" + "|".join(
    [
        rf"^[^\pL]*$|^\pM|^\P{{Han}}$|^0|{QUANTITY}|(?:\d[a-z]+){{3}}|\d{{6}}",
        r"^.(?:_..?)+$|^.-.$",  # symbols from formulas
        "|".join(letter * 4 for letter in ascii_lowercase),
        rf"^[{NUMERALS}]+$|^第[{NUMERALS}]|^[{NUMERALS}]+[个個位名次条條种種年月日天岁歲元]$",
        r"^\p{Hiragana}{2}$|^\p{Hiragana}*っ[たて]?$",  # endings
    ]
)


def split_tokens(chunks: Strings, settings: TermSettings, marks_clauses: bool) -> Chunks:
    """Each chunk's tokens. Without `marks_clauses`, ASCII punctuation may leave no token."""
    clean = partial(_clean, settings=settings, marks_clauses=marks_clauses)
    pieces = split_chunks(map_strings(clean, chunks))
    spaced = map_strings(partial(_mark_words, settings=settings), pieces.distinct)
    return compose(pieces, split_chunks(spaced))


def find_junk(tokens: Strings, settings: TermSettings) -> np.ndarray:
    """Which tokens are no words."""
    junk = matches(tokens, JUNK)
    if settings.has_current_rules:
        rows = np.flatnonzero(junk)
        odd = tokens.take(rows)
        junk[rows] = ~matches(odd, CODE) | (matches(odd, NOT_A_CODE) & ~matches(odd, "^0[xX]"))
    lengths = pc.utf8_length(tokens).to_numpy()
    single = np.flatnonzero((lengths == 1) & ~junk)  # Han characters
    # In Japanese, a lone character is mostly the stem of a verb.
    if settings.has_current_rules and not is_japanese(settings.languages):
        junk[single] = is_listed(simplify(tokens.take(single)), FUNCTION_CHARACTERS)
    else:
        junk[single] = ~is_listed(tokens.take(single), NOUN_CHARACTERS)
    return junk | (lengths > LONGEST_WORD)


def normalize_entries(entries: tuple[str, ...], settings: TermSettings) -> list[str]:
    """A user's words or phrases in the case and the normal form that terms have."""
    if settings.token_pattern is not None or not entries:
        return [entry.lower() if settings.lowercase else entry for entry in entries]
    lowered = _lower(_normalize(to_strings(entries)), settings).to_pylist()
    return [
        unicodedata.normalize("NFC", entry.replace("i\u0307", "i")).strip() or given
        for entry, given in zip(lowered, entries, strict=True)
    ]


def _clean(chunks: Strings, settings: TermSettings, marks_clauses: bool) -> Strings:
    """Normal form, with spaces for debris, for most punctuation and around unspaced scripts."""
    chunks = rewrite_where(chunks, pc.invert(pc.string_is_ascii(chunks)), _normalize)
    suspect = pc.match_substring_regex(chunks, MAY_HOLD_DEBRIS)
    chunks = _lower(rewrite_where(chunks, suspect, partial(replace_all, rules=DEBRIS)), settings)
    is_ascii = pc.string_is_ascii(chunks)
    # Unicode classes take milliseconds to compile, which small batches of ASCII are spared.
    plain = [(r"[^\w'.+#&-]+", " ")]
    dotted_i = ("i\u0307", "i")  # what Turkish İ has become
    rules = [dotted_i, (SEPARATORS, " "), (script_runs(settings.languages), r" \0 ")]
    if settings.has_current_rules:
        rules = [(f"{CLAUSE_END}|{OTHER_CLAUSE_END}", " . "), *rules]
        rules += [(r"σ( |\.|$)", r"ς\1")] if "greek" in settings.languages else []
    if marks_clauses:
        plain = [(CLAUSE_END, " . "), *plain]
    chunks = rewrite_where(chunks, is_ascii, partial(replace_all, rules=plain))
    return rewrite_where(chunks, pc.invert(is_ascii), partial(replace_all, rules=rules))


def _normalize(chunks: Strings) -> Strings:
    chunks = pc.utf8_normalize(replace_all(chunks, BEFORE_DECOMPOSING), "NFKD")
    return replace_all(chunks, AFTER_DECOMPOSING)


def _lower(chunks: Strings, settings: TermSettings) -> Strings:
    """Of decomposed text."""
    if not settings.lowercase:
        return chunks
    if settings.has_current_rules and DOTLESS_I.intersection(settings.languages):
        # The alphabet has no w, and where another language leads, ASCII is more likely that one.
        is_foreign = pc.match_substring_regex(chunks, "[Ww]")
        if settings.languages[0] not in DOTLESS_I:
            is_foreign = pc.string_is_ascii(chunks)
        rules = [(r"I(\pM)", r"i\1"), (FOREIGN_I, r"\1i\2"), ("I", "ı")]
        chunks = rewrite_where(chunks, pc.invert(is_foreign), partial(replace_all, rules=rules))
    return pc.utf8_lower(chunks)


def _mark_words(pieces: Strings, settings: TermSettings) -> Strings:
    """Puts spaces around each word. What lies between words has no letter, and is junk."""
    languages = settings.languages
    negated = [(r"(?i) [a-z]+n't ", " not ")] if settings.has_current_rules else []
    rules = [(WORD, r" \0 "), *negated, (CLITICS, " ")]
    rules += [(SUFFIXES[name], " ") for name in languages if name in SUFFIXES]
    punctuated = pc.match_substring_regex(pieces, rf"[{JOINERS}.+#&]")
    pieces = rewrite_where(pieces, punctuated, partial(replace_all, rules=rules))

    def finish(others: Strings) -> Strings:
        decomposed = pc.match_substring_regex(others, r"[\pM\p{Hangul}]")
        others = rewrite_where(others, decomposed, _recompose)
        if "korean" in languages:
            others = replace_all(others, [(KOREAN_PARTICLE, r"\1 ")])
        others = segment(others, settings)
        if settings.has_current_rules and not is_japanese(languages):
            others = mend_cuts(others)
        return others

    return rewrite_where(pieces, pc.invert(pc.string_is_ascii(pieces)), finish)


def _recompose(pieces: Strings) -> Strings:
    """NFC in Python, since Arrow 19's "NFC" only decomposes."""
    composed = unicodedata.normalize("NFC", "\n".join(pieces.to_pylist()))
    return pa.array(composed.split("\n"), pieces.type)
