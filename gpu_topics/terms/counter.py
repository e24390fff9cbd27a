"""Counts terms by our own settings, or by a user's vectorizer where that runs its own code."""

import copy
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_matrix

from gpu_topics.corpus.lines import (
    NO_LINES,
    RecurringLines,
)
from gpu_topics.runtime.errors import InputError
from gpu_topics.terms import (
    TermCounts,
    TermSettings,
    count_known_terms,
    count_terms,
    learn_settings,
    merge_counts,
)
from gpu_topics.terms.learning import choose_sample_rows
from gpu_topics.terms.words import space_unspaced, widen_pattern

DEFAULT_PATTERN = r"(?u)\b\w\w+\b"  # CountVectorizer's


@dataclass(frozen=True)
class TermCounter:
    """With a `vectorizer`, that finds the terms and `settings` only limits the vocabulary.

    Attributes:
        needs_vectorizer: The fit used one, which a loaded model has only if it was given again.
        lines: Those that are never counted.
    """

    settings: TermSettings
    vectorizer: Any = None
    needs_vectorizer: bool = False
    lines: RecurringLines = NO_LINES

    def learn_rules(self, texts: pa.Array) -> Self:
        """With what the word rules learn from the texts of a fit."""
        sample = self.lines.strip(texts.take(choose_sample_rows(len(texts))))
        return replace(self, settings=learn_settings(self.settings, sample))

    def learn(self, texts: pa.Array, copies: np.ndarray | None = None) -> TermCounts:
        """A new vocabulary and each text's counts."""
        texts = self.lines.strip(texts)
        if not self.needs_vectorizer:
            return count_terms(texts, self.settings, copies=copies)
        fixed = getattr(self.vectorizer, "vocabulary", None)
        counts = self._vectorize(texts, fixed)
        return merge_counts([counts], self.settings, copies=copies) if fixed is None else counts

    def count(self, texts: pa.Array, vocabulary: pa.Array) -> csr_matrix:
        """Each text's counts of the terms of a known vocabulary."""
        texts = self.lines.strip(texts)
        if not self.needs_vectorizer or not len(vocabulary):
            return count_known_terms(texts, self.settings, vocabulary)
        return self._vectorize(texts, vocabulary.to_pylist()).matrix

    def own_vectorizer(self) -> Any:
        if self.vectorizer is None:
            raise InputError(
                "This model counted words with a vectorizer of yours, which cannot be saved. "
                "Give it again: load(path, vectorizer_model=...)."
            )
        return self.vectorizer

    def prepare_vectorizer(self, texts: pa.Array) -> tuple[Any, list[str]]:
        """The user's vectorizer and the documents to give it."""
        vectorizer = self.own_vectorizer()
        if self.settings.segment_unspaced:
            vectorizer, texts = copy.copy(vectorizer), space_unspaced(texts, self.settings)
            vectorizer.token_pattern = widen_pattern(DEFAULT_PATTERN)
        return vectorizer, texts.to_pylist()

    def _vectorize(self, texts: pa.Array, vocabulary: Any) -> TermCounts:
        from sklearn.feature_extraction.text import CountVectorizer

        vectorizer, documents = self.prepare_vectorizer(texts)
        analyzer = vectorizer.build_analyzer()
        if vocabulary is None and not any(map(analyzer, documents)):
            return TermCounts(csr_matrix((len(texts), 0), dtype=np.int32), texts[:0])
        binary = getattr(self.vectorizer, "binary", False)
        plain = CountVectorizer(
            analyzer=analyzer, vocabulary=vocabulary, lowercase=False, binary=binary, dtype=np.int32
        )
        matrix = csr_matrix(plain.fit_transform(documents)).sorted_indices()
        return TermCounts(matrix, pa.array(plain.get_feature_names_out(), pa.large_string()))
