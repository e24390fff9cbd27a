"""What `PLSA` and `LDA` share: a document is a mixture of topics, and a topic one of words."""

from typing import Any

import numpy as np

from gpu_topics.models.classic.blocks import lengths_of
from gpu_topics.models.classic.inference import perplexity
from gpu_topics.models.classic.training import Stopping, has_settled
from gpu_topics.models.count_model import CountModel
from gpu_topics.models.factors import Shares
from gpu_topics.runtime.arguments import check_share, check_whole
from gpu_topics.runtime.progress import log

MOST_PASSES = 200


class MixtureModel(CountModel):
    """`transform` gives shares that sum to 1."""

    max_iter: int | None
    tol: float

    def perplexity(self, documents: Any) -> float:
        """How surprising half of each document's known words are, given the other half."""
        counts = self._fitted.terms.count(documents)
        with self._running() as device:
            return perplexity(counts, self._shares.mixture, device)

    def score(self, documents: Any, y: None = None) -> float:
        """Minus the logarithm of `perplexity`, which scikit-learn's searches maximize."""
        return -float(np.log(self.perplexity(documents)))

    def pyldavis_arrays(self, documents: Any) -> dict[str, np.ndarray]:
        """The arguments of `pyLDAvis.prepare`, over the documents that have known words."""
        counts = self._fitted.terms.count(documents)
        counts = counts[np.diff(counts.indptr) > 0]
        return {
            "topic_term_dists": self._shares.weigh_words(),
            "doc_topic_dists": np.asarray(self.transform(counts)),
            "doc_lengths": lengths_of(counts),
            "vocab": self.vocabulary_,
            "term_frequency": np.bincount(counts.indices, counts.data, counts.shape[1]),
        }

    @property
    def scores_(self) -> list[float]:
        """For each pass, in nats per word: pLSA's log-likelihood or batch LDA's lower bound.

        An online fit has none.
        """
        return self._shares.scores

    @property
    def n_iter_(self) -> int:
        return len(self.scores_)

    @property
    def _shares(self) -> Shares:
        return self._fitted.factors

    def _make_stopping(self) -> Stopping:
        check_whole("max_iter", self.max_iter, 1, None)
        check_share("tol", self.tol)
        return Stopping(self.max_iter or MOST_PASSES, self.tol)

    def _check_settled(self, scores: list[float]) -> None:
        if self.max_iter is None and scores and not has_settled(scores, self._make_stopping()):
            log.warning(f"The fit was still improving after {len(scores)} passes: raise max_iter.")
