"""`OnlineCountVectorizer`: word counts that follow a stream of documents."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.feature_extraction.text import CountVectorizer


class OnlineCountVectorizer(CountVectorizer):
    """A `vectorizer_model` with which `partial_fit` forgets old and rare words.

    Args:
        decay: From 0 to 1, the share of the earlier counts that each batch takes away.
        delete_min_df: After each batch, terms with fewer uses than this in all topics are dropped.
        kwargs: CountVectorizer's arguments.

    Example:
        >>> model = BERTopic(vectorizer_model=OnlineCountVectorizer(decay=0.01))
        >>> for batch in batches:
        ...     model.partial_fit(batch)
    """

    vocabulary_: dict[str, int]

    def __init__(
        self, decay: float | None = None, delete_min_df: float | None = None, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.decay = decay
        self.delete_min_df = delete_min_df

    def partial_fit(self, raw_documents: Iterable[str]) -> Self:
        """Adds the new terms of these documents to `vocabulary_`, and returns this object."""
        if not hasattr(self, "vocabulary_"):
            return self.fit(raw_documents)
        known = self.vocabulary_
        new = sorted(set().union(*map(self.build_analyzer(), raw_documents)) - known.keys())
        self.vocabulary_ = known | {term: len(known) + at for at, term in enumerate(new)}
        return self

    def update_bow(self, raw_documents: Iterable[str]) -> csr_matrix:
        """Adds counts to the decayed earlier ones, for use outside a model.

        Args:
            raw_documents: A text for each topic, in the same order at every call.

        Returns:
            The (topics, terms) counts so far, which are also `X_`.
        """
        counts = csr_matrix(self.transform(raw_documents))
        if (earlier := getattr(self, "X_", None)) is not None:
            earlier = earlier * (1 - (self.decay or 0))
            shape = max(counts.shape[0], earlier.shape[0]), counts.shape[1]
            earlier.resize(shape)
            counts.resize(shape)
            counts = counts + earlier
        kept = np.flatnonzero(np.asarray(counts.sum(axis=0)) >= (self.delete_min_df or 0))
        terms = self.get_feature_names_out()[kept]
        self.vocabulary_ = {term: at for at, term in enumerate(terms)}
        self.X_ = counts[:, kept]
        return self.X_

    @classmethod
    def _get_param_names(cls) -> list[str]:
        return sorted({*super()._get_param_names(), *CountVectorizer._get_param_names()})
