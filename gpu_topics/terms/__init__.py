"""Languages, words and the document-term counts that every model shares."""

from gpu_topics.terms.counting import (
    TermCounts,
    count_known_terms,
    count_known_words,
    count_terms,
    find_terms,
    merge_counts,
)
from gpu_topics.terms.languages import (
    detect_languages,
    needs_multilingual_encoder,
    resolve_languages,
)
from gpu_topics.terms.settings import TermSettings
from gpu_topics.terms.words import split_words

__all__ = [
    "TermCounts",
    "TermSettings",
    "count_known_terms",
    "count_known_words",
    "count_terms",
    "detect_languages",
    "find_terms",
    "merge_counts",
    "needs_multilingual_encoder",
    "resolve_languages",
    "split_words",
]
