"""The documents as Arrow text: blank rows, copies and whitespace chunks."""

from gpu_topics.corpus.texts import (
    Corpus,
    as_texts,
    build_corpus,
    check_corpus,
    check_rows,
    is_blank,
    nonblank_corpus,
)

__all__ = [
    "Corpus",
    "as_texts",
    "build_corpus",
    "check_corpus",
    "check_rows",
    "is_blank",
    "nonblank_corpus",
]
