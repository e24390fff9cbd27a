"""What `PLSA` and `LDA` share: a document is a mixture of topics, and a topic one of words."""

from typing import Any

import numpy as np
from scipy.sparse import csr_matrix

from gpu_topics.models.classic.blocks import lengths_of
from gpu_topics.models.classic.dirichlet import Priors
from gpu_topics.models.classic.inference import perplexity, topic_shares
from gpu_topics.models.classic.training import Mixture, Stopping, has_settled
from gpu_topics.models.counting import CountModel
from gpu_topics.runtime.arguments import check_share, check_whole
from gpu_topics.runtime.device import Device
from gpu_topics.runtime.progress import log

MOST_PASSES = 200


class MixtureModel(CountModel):
    """`transform` gives shares that sum to 1.

    Attributes:
        scores_: For each pass of the fit, in nats per word: pLSA's log-likelihood or batch LDA's
            evidence lower bound. An online fit has none.
    """

    max_iter: int | None
    tol: float
    scores_: list[float]
    _mixture: Mixture

    def perplexity(self, documents: Any) -> float:
        """How surprising half of each document's known words are, given the other half."""
        counts = self._known_counts(documents)
        with self._running() as device:
            return perplexity(counts, self._mixture, device)

    def score(self, documents: Any, y: None = None) -> float:
        """Minus the logarithm of `perplexity`, which scikit-learn's searches maximize."""
        return -float(np.log(self.perplexity(documents)))

    def pyldavis_arrays(self, documents: Any) -> dict[str, np.ndarray]:
        """The arguments of `pyLDAvis.prepare`, over the documents that have known words."""
        counts = self._known_counts(documents)
        counts = counts[np.diff(counts.indptr) > 0]
        return {
            "topic_term_dists": self._word_weights(),
            "doc_topic_dists": self.transform(counts),
            "doc_lengths": lengths_of(counts),
            "vocab": self.vocabulary_,
            "term_frequency": np.bincount(counts.indices, counts.data, counts.shape[1]),
        }

    @property
    def n_iter_(self) -> int:
        return len(self.scores_)

    @property
    def _model(self) -> Mixture:
        self.result_  # noqa: B018 (raises if not fitted)
        return self._mixture

    @property
    def _stopping(self) -> Stopping:
        return Stopping(self.max_iter or MOST_PASSES, self.tol)

    def _check_arguments(self) -> None:
        super()._check_arguments()
        check_whole("max_iter", self.max_iter, 1, None)
        check_share("tol", self.tol)

    def _keep(self, mixture: Mixture, scores: list[float]) -> None:
        self._mixture, self.scores_ = mixture, scores
        if self.max_iter is None and scores and not has_settled(scores, self._stopping):
            log.warning(f"The fit was still improving after {len(scores)} passes: raise max_iter.")

    def _transform(self, counts: csr_matrix, device: Device) -> np.ndarray:
        return topic_shares(counts, self._mixture, device)

    def _word_weights(self) -> np.ndarray:
        term_counts, priors = self._mixture
        smoothed = np.add(term_counts.T, np.float32(priors.terms if priors else 1e-30), order="C")
        smoothed /= smoothed.sum(axis=1, keepdims=True)
        return smoothed

    def _saved_state(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        term_counts, priors = self._mixture
        plain = priors and [priors.documents.tolist(), priors.terms]
        values = {**super()._saved_state()[0], "scores": self.scores_, "priors": plain}
        return values, {"term_counts": term_counts}

    def _restore_state(self, values: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
        super()._restore_state(values, arrays)
        priors = values["priors"] and Priors(np.array(values["priors"][0]), values["priors"][1])
        self._mixture, self.scores_ = Mixture(arrays["term_counts"], priors), values["scores"]
