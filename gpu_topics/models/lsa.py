"""`LSA`: latent semantic analysis."""

import numpy as np
from scipy.sparse import csr_matrix

from gpu_topics.models.classic.lsa import truncated_svd
from gpu_topics.models.classic.tfidf import inverse_document_frequencies, tfidf
from gpu_topics.models.count_model import CountModel, Learner
from gpu_topics.models.factors import Axes
from gpu_topics.runtime.device import Device


class LSA(CountModel):
    """The truncated SVD of the TF-IDF matrix. The arguments are `CountModel`'s.

    `transform` gives signed coordinates. A topic is the positive end of an axis, and a document's
    share in it is that coordinate's part of its squared length.
    """

    @property
    def components_(self) -> np.ndarray:
        """(topics, terms), the right singular vectors."""
        return self._fitted.factors.axes

    @property
    def singular_values_(self) -> np.ndarray:
        """In descending order."""
        return self._fitted.factors.values

    @property
    def idf_(self) -> np.ndarray:
        """The factor of each term of `vocabulary_`."""
        return self._fitted.factors.idf

    def _make_learner(self) -> Learner:
        def learn(counts: csr_matrix, seed: int, device: Device) -> Axes:
            idf = inverse_document_frequencies(counts)
            return Axes(
                idf, *truncated_svd(tfidf(counts, idf, device), self.n_topics, seed, device)
            )

        return learn
