"""Words in scripts that are written without spaces."""

import re
from collections.abc import Callable, Iterable
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from gpu_topics.corpus.chunks import split_chunks
from gpu_topics.runtime.errors import spell_argument
from gpu_topics.terms.settings import TermSettings

HAN = r"\p{Han}"
KANA = r"\p{Hiragana}\p{Katakana}ー\x{3099}\x{309A}"
SOUTHEAST_ASIAN = {
    "thai": r"\p{Thai}",
    "lao": r"\p{Lao}",
    "khmer": r"\p{Khmer}",
    "burmese": r"\p{Myanmar}",
}

# Whole lines, or a part of one that is longer: this bounds a segmenter's memory.
PORTION = re.compile(r".{0,20000}\n|.{20000}", re.DOTALL)


def script_runs(languages: tuple[str, ...]) -> str:
    """A pattern for the runs of unspaced script that go to one segmenter as a whole."""
    east_asian = [HAN + KANA] if "japanese" in languages else [HAN, KANA]
    return "|".join(f"[{script}]+" for script in [*east_asian, *SOUTHEAST_ASIAN.values()])


def segment(pieces: pa.LargeStringArray, languages: tuple[str, ...]) -> pa.LargeStringArray:
    """Puts spaces between the words of each piece that is a run of unspaced script.

    ICU takes its scripts only where `languages` has them. A stray character then neither needs
    the extra nor gives words that depend on whether it is installed.
    """
    icu_scripts = {"japanese": KANA if "chinese" in languages else HAN + KANA, **SOUTHEAST_ASIAN}
    by_icu = "".join(script for name, script in icu_scripts.items() if name in languages)
    for_jieba = pc.match_substring_regex(pieces, f"^{HAN}")
    if by_icu:
        for_icu = pc.match_substring_regex(pieces, f"[{by_icu}]")
        for_jieba = pc.and_not(for_jieba, for_icu)
        pieces = rewrite_where(pieces, for_icu, partial(_cut, segmenter=_icu))
    return rewrite_where(pieces, for_jieba, partial(_cut, segmenter=_jieba))


def rewrite_where(
    strings: pa.LargeStringArray,
    chosen: pa.BooleanArray,
    rewrite: Callable[[pa.LargeStringArray], pa.LargeStringArray],
) -> pa.LargeStringArray:
    """Spares the strings that are not chosen a costly step."""
    if chosen.true_count == 0:
        return strings
    return pc.replace_with_mask(strings, chosen, rewrite(strings.filter(chosen)))


def _cut(
    pieces: pa.LargeStringArray, segmenter: Callable[[str], Iterable[str]]
) -> pa.LargeStringArray:
    lines = "\n".join(pieces.to_pylist()) + "\n"
    spaced = " ".join(" ".join(segmenter(portion[0])) for portion in PORTION.finditer(lines))
    return pa.array(spaced.split("\n")[:-1], pieces.type)


def _jieba(text: str) -> Iterable[str]:
    import rjieba

    return rjieba.cut(text)


def _icu(text: str) -> Iterable[str]:
    try:
        from icu4py.breakers import WordBreaker
    except ImportError as error:
        raise ImportError(
            "Splitting Japanese, Thai, Lao, Khmer or Burmese text into words needs an extra: "
            "pip install '.[icu]' in the checkout. To do without those words, name only the other "
            f"languages in {spell_argument('language')}."
        ) from error
    return WordBreaker(text, "ja")  # the script chooses the dictionary, not the locale


def space_words(texts: pa.LargeStringArray, settings: TermSettings) -> pa.LargeStringArray:
    """The texts as they are written, with spaces around each word of an unspaced script."""
    runs = script_runs(settings.languages)

    def space(chosen: pa.LargeStringArray) -> pa.LargeStringArray:
        pieces = split_chunks(pc.replace_substring_regex(chosen, runs, r" \0 "))
        spaced = segment(pieces.distinct, settings.languages).take(pieces.ids)
        lists = pa.LargeListArray.from_arrays(pieces.offsets, spaced)
        return pc.binary_join(lists, pa.scalar(" ", texts.type))

    return rewrite_where(texts, pc.match_substring_regex(texts, runs), space)
