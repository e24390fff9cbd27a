"""`TFIDF`: sparse term weights and each document's keywords."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix

from gpu_topics.models.classic.summary import TopTopics, top_topics
from gpu_topics.models.classic.tfidf import blocks_of, inverse_document_frequencies, tfidf
from gpu_topics.models.counting import CountModel
from gpu_topics.runtime.arguments import check_whole
from gpu_topics.runtime.device import Device
from gpu_topics.topics.result import Topics, Words
from gpu_topics.topics.words.choice import spell, top_entries


class NoTopicsError(ValueError, AttributeError):
    """Also an AttributeError, so that `hasattr(model, "topics_")` answers."""


class TFIDF(CountModel):
    """Weighs terms as scikit-learn's TfidfTransformer does by default. It finds no topics.

    `transform` gives a SciPy (documents, terms) matrix. The arguments are `CountModel`'s.

    Attributes:
        idf_: The factor of each term of `vocabulary_`.
    """

    def __init__(
        self,
        *,
        language: str | Sequence[str] | None = "auto",
        top_n_words: int = 10,
        n_gram_range: tuple[int, int] = (1, 1),
        min_df: int | float | None = None,
        max_df: int | float = 1.0,
        max_features: int | None = None,
        stop_words: Sequence[str] | None = None,
        vectorizer_model: Any = None,
        device: str = "auto",
        max_memory: int | str | None = None,
        verbose: bool = True,
        random_state: int | None = 0,
    ) -> None:
        self._store(locals())

    def keywords(self, documents: Any, top_n: int | None = None) -> list[Words]:
        """Each document's heaviest (word, weight) pairs: `top_n`, or else `top_n_words`."""
        check_whole("top_n", top_n, 1, None)
        count, weights = top_n or self.top_n_words, self.transform(documents)
        found: list[Words] = []
        with self._running() as device:
            for rows in blocks_of(weights, 32 * count, device):
                block = weights[rows]
                found += spell(self._fitted, block, top_entries(block, count, device))
        return found[: weights.shape[0]]

    @property
    def result_(self) -> Topics:
        raise NoTopicsError(
            "TFIDF weighs the words of each document and finds no topics. Use its transform or "
            "keywords, or fit LDA, PLSA, LSA or BERTopic."
        )

    @property
    def vocabulary_(self) -> np.ndarray:
        return self._fitted.vocabulary.to_numpy(zero_copy_only=False)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        return self.vocabulary_

    def _learn(self, counts: csr_matrix, seed: int, device: Device) -> None:
        self.idf_ = inverse_document_frequencies(counts)

    def _transform(self, counts: csr_matrix, device: Device) -> csr_matrix:
        return tfidf(counts, self.idf_, device)

    # One hidden topic with no words carries the vocabulary into a save.
    def _word_weights(self) -> np.ndarray:
        return np.zeros((1, len(self.idf_)), np.float32)

    def _top_topics(self, transformed: csr_matrix, counts: csr_matrix) -> TopTopics:
        return top_topics(np.ones((counts.shape[0], 1), np.float32), counts)

    def _check_arguments(self) -> None:
        check_whole("top_n_words", self.top_n_words, 1)

    def _check_size(self, counts: csr_matrix) -> None:
        """One term is enough."""

    def _saved_topics(self, representative_docs: bool) -> Topics:
        return super()._saved_topics(False)

    def _saved_state(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        return super()._saved_state()[0], {"idf": self.idf_}

    def _restore_state(self, values: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
        super()._restore_state(values, arrays)
        self.idf_ = arrays["idf"]
