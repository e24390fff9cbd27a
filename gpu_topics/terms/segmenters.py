"""Words in scripts that are written without spaces."""

import re
from collections.abc import Callable
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from gpu_topics.corpus.chunks import split_chunks
from gpu_topics.terms.chinese import from_code_points, simplify_text, to_code_points
from gpu_topics.terms.settings import TermSettings
from gpu_topics.terms.strings import Strings, is_listed, join_sequences, rewrite_where

HAN = r"\p{Han}"
KANA = r"\p{Hiragana}\p{Katakana}ー\x{3099}\x{309A}"
SOUTHEAST_ASIAN = {
    "thai": r"\p{Thai}",
    "lao": r"\p{Lao}",
    "khmer": r"\p{Khmer}",
    "burmese": r"\p{Myanmar}",
}
UNSPACED_LANGUAGES = frozenset({"chinese", "japanese", *SOUTHEAST_ASIAN})
# Their blocks of Unicode, in a form that both RE2 and Python's `re` read, and compile quickly.
UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005-\u3007\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff"
    "\U00020000-\U000323af"
)

# Whole lines, or a part of one that is longer: this bounds a segmenter's memory.
PORTION = re.compile(r".{0,20000}\n|.{20000}", re.DOTALL)
# A Japanese word with its negative ending, which ICU would cut into syllables.
NEGATED = re.compile("((?:[一-鿿]{1,2}|[ァ-ヺー]{2,12})[ぁ-ゖ]{0,5}?(?:ない|ません|なかった))")


def is_japanese(languages: tuple[str, ...]) -> bool:
    """Whether a run of Han characters is taken for Japanese."""
    return "japanese" in languages and "chinese" not in languages


def script_runs(languages: tuple[str, ...]) -> str:
    """A pattern for the runs of unspaced script that go to one segmenter as a whole."""
    east_asian = [HAN + KANA] if "japanese" in languages else [HAN, KANA]
    return "|".join(f"[{script}]+" for script in [*east_asian, *SOUTHEAST_ASIAN.values()])


def space_words(texts: Strings, settings: TermSettings) -> Strings:
    """The texts as they are written, with spaces around each word of an unspaced script."""

    def space(runs: Strings) -> Strings:
        is_whole = is_listed(runs, settings.keep_words)
        return rewrite_where(runs, pa.array(~is_whole), partial(segment, settings=settings))

    return rewrite_runs(cut_out_entries(texts, settings), script_runs(settings.languages), space)


def rewrite_runs(texts: Strings, runs: str, rewrite: Callable[[Strings], Strings]) -> Strings:
    """Puts spaces around the matches of `runs`, and rewrites each distinct one."""

    def rewrite_texts(chosen: Strings) -> Strings:
        pieces = split_chunks(pc.replace_substring_regex(chosen, runs, r" \0 "))
        is_run = pc.match_substring_regex(pieces.distinct, runs)
        return join_sequences(
            pieces._replace(distinct=rewrite_where(pieces.distinct, is_run, rewrite))
        )

    return rewrite_where(texts, pc.match_substring_regex(texts, runs), rewrite_texts)


def cut_out_entries(texts: Strings, settings: TermSettings) -> Strings:
    """Puts spaces around the `keep_words` in unspaced scripts, so that no word runs into one."""
    entries = [e for e in settings.keep_words if len(e) > 1 and re.search(f"[{UNSPACED}]", e)]
    if not entries:
        return texts
    patterns = [
        r"\b" * e[0].isascii() + re.escape(e) + r"\b" * e[-1].isascii()
        for e in sorted(entries, key=len, reverse=True)
    ]
    return pc.replace_substring_regex(texts, "(?i)" + "|".join(patterns), r" \0 ")


def segment(pieces: Strings, settings: TermSettings) -> Strings:
    """Puts spaces between the words of each piece that is a run of unspaced script.

    ICU takes its scripts only where the languages have them, so a stray character loads nothing.
    """
    languages, is_current = settings.languages, settings.version > 1
    icu_scripts = {"japanese": KANA if "chinese" in languages else HAN + KANA, **SOUTHEAST_ASIAN}
    by_icu = "".join(script for name, script in icu_scripts.items() if name in languages)
    for_jieba = pc.match_substring_regex(pieces, f"^{HAN}")
    if by_icu:
        for_icu = pc.match_substring_regex(pieces, f"[{by_icu}]")
        for_jieba = pc.and_not(for_jieba, for_icu)
        icu = _cut_around_negations if is_current else _cut_by_icu
        pieces = rewrite_where(pieces, for_icu, partial(_cut, segmenter=icu))
    jieba = _cut_as_simplified if is_current else _cut_by_jieba
    return rewrite_where(pieces, for_jieba, partial(_cut, segmenter=jieba))


def _cut(pieces: Strings, segmenter: Callable[[str], str]) -> Strings:
    lines = "\n".join(pieces.to_pylist()) + "\n"
    spaced = " ".join(segmenter(portion[0]) for portion in PORTION.finditer(lines))
    return pa.array(spaced.split("\n")[:-1], pieces.type)


def _cut_by_jieba(text: str) -> str:
    import rjieba

    return " ".join(rjieba.cut(text))


def _cut_as_simplified(text: str) -> str:
    """The dictionary is in simplified characters. The words keep those that they came in."""
    points = to_code_points(_cut_by_jieba(simplify_text(text)))
    points[points != ord(" ")] = to_code_points(text.replace(" ", ""))
    return from_code_points(points)


def _cut_by_icu(text: str) -> str:
    from icu4py.breakers import WordBreaker

    return " ".join(WordBreaker(text, "ja"))  # the script chooses the dictionary, not the locale


def _cut_around_negations(text: str) -> str:
    parts = NEGATED.split(text)
    parts[::2] = _cut_by_icu("\t".join(parts[::2])).split("\t")
    return " ".join(parts)
