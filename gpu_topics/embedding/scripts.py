"""Which texts an encoder cannot read. It gives them all much the same vector, whatever they say."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpu_topics.corpus.chunks import map_strings

# Latin is not here: every encoder has its letters. A script that comes with another shares its lot.
SCRIPTS = tuple(
    "".join(rf"\p{{{name}}}" for name in names.split("+"))
    for names in [
        "Han+Hiragana+Katakana",
        "Hangul",
        "Cyrillic",
        "Arabic",
        "Devanagari",
        "Greek",
        "Hebrew",
        "Thai",
        "Lao",
        "Khmer",
        "Myanmar",
        "Bengali",
        "Gujarati",
        "Gurmukhi",
        "Oriya",
        "Tamil",
        "Telugu",
        "Kannada",
        "Malayalam",
        "Sinhala",
        "Tibetan",
        "Armenian",
        "Georgian",
        "Ethiopic",
    ]
)
SAMPLE_TOKENS = 40_000
# A vocabulary that was learned from a script has many of its signs, or pieces of its words, or
# little else. An English one has a few letters of many scripts, from names in its training text.
MANY_TOKENS, MANY_PIECES, LARGE_SHARE = 1_000, 100, 0.05


def find_unknown_scripts(tokenizer: Any) -> str:
    """The scripts that a tokenizer of the `tokenizers` library lacks, as a character class."""
    size = tokenizer.get_vocab_size()
    step = 1 + size // SAMPLE_TOKENS
    tokens = pa.array(tokenizer.decode_batch([[token] for token in range(0, size, step)]))
    tokens = tokens.filter(pc.invert(pc.string_is_ascii(tokens)))

    def count(pattern: str) -> int:
        return step * pc.match_substring_regex(tokens, pattern).true_count

    enough = min(MANY_TOKENS, LARGE_SHARE * size)
    return "".join(
        script
        for script in SCRIPTS
        if count(f"[{script}]") < enough and count(f"[{script}]{{2}}") < MANY_PIECES
    )


def is_in_scripts(texts: pa.LargeStringArray, scripts: str) -> np.ndarray:
    """Which texts have more of these scripts than of other letters, by bytes of UTF-8."""

    def measure(some: pa.Array, other: str) -> np.ndarray:
        return pc.binary_length(pc.replace_substring_regex(some, f"{other}+", "")).to_numpy()

    def judge(block: pa.LargeStringArray) -> pa.Array:
        is_mostly = np.array(pc.match_substring_regex(block, f"[{scripts}]"))
        some = block.filter(is_mostly)
        is_mostly[is_mostly] = 2 * measure(some, f"[^{scripts}]") > measure(some, r"[^\pL\pM]")
        return pa.array(is_mostly)

    return np.array(map_strings(judge, texts))
