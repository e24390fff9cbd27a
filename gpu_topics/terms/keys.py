"""A key that all the forms of a term share.

The key depends on the word and the settings alone. So any batch, any partition and any pruned
vocabulary agree on which words are one term. It is never shown, and need not be a word.
"""

import pyarrow as pa
import pyarrow.compute as pc

from gpu_topics.corpus.chunks import BLOCK_CHUNKS, map_strings, row_blocks, split_chunks
from gpu_topics.runtime.threads import map_threads
from gpu_topics.terms.languages import CODES, DOTLESS_I
from gpu_topics.terms.lemmas import find_lemmas
from gpu_topics.terms.plurals import fold_plurals
from gpu_topics.terms.settings import TermSettings
from gpu_topics.terms.strings import SPACE, Strings, to_strings
from gpu_topics.terms.tokens import normalize_entries
from gpu_topics.terms.variants import fold_variants


def term_keys(terms: Strings, settings: TermSettings) -> Strings:
    """Keys that are equal where terms differ only in the inflection or variant of their words."""
    if settings.token_pattern is not None:
        return terms
    if settings.ngram_range[1] == 1 and not settings.keep_words:
        return _word_keys(terms, settings)
    words = split_chunks(terms)
    keys = _word_keys(words.distinct, settings)

    def join_block(rows: slice) -> Strings:
        offsets = words.offsets[rows.start : rows.stop + 1]
        flat = keys.take(words.ids[offsets[0] : offsets[-1]])
        return pc.binary_join(pa.LargeListArray.from_arrays(offsets - offsets[0], flat), SPACE)

    return pa.concat_arrays(map_threads(join_block, row_blocks(words.offsets, BLOCK_CHUNKS)))


def _word_keys(words: Strings, settings: TermSettings) -> Strings:
    kept = frozenset(normalize_entries(settings.keep_words, settings)).union(settings.proper_names)
    if settings.has_current_rules and settings.lowercase:
        words = find_lemmas(words, settings.languages, kept)
    kept_words = to_strings(kept)

    def fold(block: Strings) -> Strings:
        singulars = pc.if_else(pc.is_in(block, kept_words), block, fold_plurals(block, settings))
        return fold_variants(singulars, settings)

    keys = map_strings(fold, words)
    if settings.has_current_rules and _mixes_dotless_i(settings.languages):
        keys = pc.replace_substring(keys, "ı", "i")
    return keys


def _mixes_dotless_i(languages: tuple[str, ...]) -> bool:
    """Whether a capital I may have been read by the wrong language's rule."""
    latin = CODES["Latin"].keys() & languages
    return bool(latin & DOTLESS_I and latin - DOTLESS_I)
