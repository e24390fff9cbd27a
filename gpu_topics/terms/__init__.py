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
from gpu_topics.terms.learning import learn_settings
from gpu_topics.terms.negations import list_negations
from gpu_topics.terms.segmenters import space_words
from gpu_topics.terms.settings import TermSettings
from gpu_topics.terms.stop_words import list_stop_words
from gpu_topics.terms.words import split_words

__all__ = [
    "TermCounts",
    "TermSettings",
    "count_known_terms",
    "count_known_words",
    "count_terms",
    "detect_languages",
    "find_terms",
    "learn_settings",
    "list_negations",
    "list_stop_words",
    "merge_counts",
    "needs_multilingual_encoder",
    "resolve_languages",
    "space_words",
    "split_words",
]
