"""`LSA`: latent semantic analysis."""

from typing import Any

import numpy as np
from scipy.sparse import csr_matrix

from gpu_topics.models.classic.lsa import project, truncated_svd
from gpu_topics.models.classic.summary import TopTopics, top_topics
from gpu_topics.models.classic.tfidf import inverse_document_frequencies, tfidf
from gpu_topics.models.counting import CountModel
from gpu_topics.runtime.arrays import normalized
from gpu_topics.runtime.device import Device


class LSA(CountModel):
    """The truncated SVD of the TF-IDF matrix. The arguments are `CountModel`'s.

    `transform` gives signed coordinates. A topic is the positive end of an axis, and a document's
    share in it is that coordinate's part of its squared length.

    Attributes:
        components_: (topics, terms), the right singular vectors.
        singular_values_: In descending order.
        idf_: The factor of each term of `vocabulary_`.
    """

    def _learn(self, counts: csr_matrix, seed: int, device: Device) -> None:
        self.idf_ = inverse_document_frequencies(counts)
        weights = tfidf(counts, self.idf_, device)
        self.components_, self.singular_values_ = truncated_svd(
            weights, self.n_topics, seed, device
        )

    def _transform(self, counts: csr_matrix, device: Device) -> np.ndarray:
        return project(tfidf(counts, self.idf_, device), self.components_, device)

    def _word_weights(self) -> np.ndarray:
        return self.components_

    def _top_topics(self, transformed: np.ndarray, counts: csr_matrix) -> TopTopics:
        topics, cosines = top_topics(normalized(transformed, Device()), counts)
        return TopTopics(topics, cosines * cosines)

    def _saved_state(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        arrays = {"idf": self.idf_, "axes": self.components_, "values": self.singular_values_}
        return super()._saved_state()[0], arrays

    def _restore_state(self, values: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
        super()._restore_state(values, arrays)
        self.idf_, self.components_ = arrays["idf"], arrays["axes"]
        self.singular_values_ = arrays["values"]
