"""`PLSA`: probabilistic latent semantic analysis."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix

from gpu_topics.models.classic.training import fit_plsa
from gpu_topics.models.count_model import Learner
from gpu_topics.models.factors import Shares
from gpu_topics.models.mixture import MixtureModel
from gpu_topics.runtime.device import Device


class PLSA(MixtureModel):
    """Fits P(word | topic) and P(topic | document) by EM. New documents are folded in.

    Args:
        max_iter: The most passes over the documents; by default 200.
        tol: The fit stops when a pass gains less log-likelihood per word than this.

    The other arguments are `CountModel`'s.
    """

    def __init__(
        self,
        n_topics: int = 10,
        *,
        max_iter: int | None = None,
        tol: float = 1e-4,
        language: str | Sequence[str] | None = "auto",
        top_n_words: int = 10,
        n_gram_range: tuple[int, int] = (1, 1),
        min_df: int | float | None = None,
        max_df: int | float = 1.0,
        max_features: int | None = None,
        stop_words: Sequence[str] | str | None = None,
        extra_stop_words: Sequence[str] | None = None,
        keep_words: Sequence[str] | None = None,
        vectorizer_model: Any = None,
        keep_recurring_lines: bool = False,
        device: str = "auto",
        max_memory: int | str | None = None,
        verbose: bool = True,
        random_state: int | None = 0,
    ) -> None:
        self._assign(locals())

    @property
    def components_(self) -> np.ndarray:
        """(topics, terms), P(word | topic)."""
        return self._fitted.derive("components", self._shares.weigh_words)

    def _make_learner(self) -> Learner:
        stopping = self._make_stopping()

        def learn(counts: csr_matrix, seed: int, device: Device) -> Shares:
            mixture, scores = fit_plsa(counts, self.n_topics, stopping, seed, device)
            self._check_settled(scores)
            return Shares(mixture, scores)

        return learn
