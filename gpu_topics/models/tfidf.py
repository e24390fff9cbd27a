"""`TFIDF`: sparse term weights and each document's keywords."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_matrix

from gpu_topics.models.classic.tfidf import blocks_of, count_documents, smooth_idf, tfidf
from gpu_topics.models.counts import CountRules, KnownTerms, report_fit
from gpu_topics.models.estimator import Estimator
from gpu_topics.models.saving import make_record, read_arguments, read_common_state
from gpu_topics.models.state import Fitted
from gpu_topics.models.transformer import CountTransformer
from gpu_topics.runtime.arguments import check_whole, pick_fields
from gpu_topics.runtime.progress import StageTimer
from gpu_topics.topics.result import Words
from gpu_topics.topics.storage import Saved, Vocabulary, write_model
from gpu_topics.topics.storage.checks import check_shape
from gpu_topics.topics.words.choice import spell_entries, top_entries


@dataclass(frozen=True, eq=False, kw_only=True)
class FittedWeights(Fitted):
    terms: KnownTerms
    rare_terms: np.ndarray
    idf: np.ndarray


class TFIDF(CountTransformer, Estimator[FittedWeights]):
    """Weighs terms as scikit-learn's TfidfTransformer does by default. It finds no topics.

    The arguments are `CountModel`'s.
    """

    top_n_words: int

    def __init__(
        self,
        *,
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
        device: str = "auto",
        max_memory: int | str | None = None,
        verbose: bool = True,
        random_state: int | None = 0,
    ) -> None:
        self._assign(locals())

    def fit(self, documents: Any, y: None = None, *, vocabulary: Any = None) -> Self:
        """Learns the terms and their factors. The arguments are those of `CountModel.fit`."""
        self._learn(documents, vocabulary)
        return self

    def fit_transform(
        self, documents: Any, y: None = None, *, vocabulary: Any = None
    ) -> csr_matrix:
        """`fit`, then `transform` of the same documents."""
        return self._present(self._weigh(self._learn(documents, vocabulary)), documents)

    def transform(self, documents: Any) -> csr_matrix:
        """(documents, terms) weights, for texts or a matrix. No row depends on another."""
        counts = self._terms.count(documents)
        return self._present(self._weigh(counts), documents)

    def keywords(self, documents: Any, top_n: int | None = None) -> list[Words]:
        """Each document's heaviest (word, weight) pairs: `top_n`, or else `top_n_words`."""
        check_whole("top_n", top_n, 1, None)
        count, weights = top_n or self.top_n_words, self._weigh(self._terms.count(documents))
        found: list[Words] = []
        with self._running() as device:
            for rows in blocks_of(weights, 32 * count, device):
                block = weights[rows]
                found += spell_entries(
                    self._fitted.terms.vocabulary, block, top_entries(block, count, device)
                )
        return found[: weights.shape[0]]

    @property
    def idf_(self) -> np.ndarray:
        """The factor of each term of `vocabulary_`."""
        return self._fitted.idf

    @property
    def vocabulary_(self) -> np.ndarray:
        return self._fitted.terms.vocabulary.to_numpy(zero_copy_only=False)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The term of each column. `input_features` name those of a matrix that had no words."""
        self._check_input_features(input_features)
        if input_features is None or self._terms.takes_text:
            return self.vocabulary_
        return np.asarray(input_features, object)

    def save(self, path: str | Path, *, representative_docs: bool = True) -> None:
        """Writes the model to a folder, as `CountModel.save` does. It never holds a text."""
        state = self._fitted
        terms = state.terms.hide_terms(state.rare_terms, representative_docs)
        vocabulary = Vocabulary(terms, state.rare_terms)
        record = make_record(self, state, {"takes_text": state.terms.takes_text})
        write_model(path, Saved(vocabulary, record, {"idf": state.idf}))

    @classmethod
    def _from_saved(cls, saved: Saved, given: dict[str, Any]) -> Self:
        record, result = saved.estimator, saved.result
        common = read_common_state(record, given)
        terms = KnownTerms(common["counter"], result.vocabulary, record["state"]["takes_text"])
        check_shape("weights", saved.arrays["idf"], (len(result.vocabulary),))
        state = FittedWeights(
            **common, terms=terms, rare_terms=result.rare_terms, idf=saved.arrays["idf"]
        )
        return cls(**read_arguments(record, given))._with_state(state)

    def _learn(self, documents: Any, vocabulary: Any) -> csr_matrix:
        """Stores the new state, and returns the documents' counts."""
        check_whole("top_n_words", self.top_n_words, 1)
        rules, timer = CountRules(**pick_fields(CountRules, vars(self))), StageTimer()
        with self._running() as device:
            with timer("terms"):
                counted = rules.learn_terms(documents, vocabulary)
                counts = counted.spread_to_rows()
            with timer("fit"):
                documents_with_term = count_documents(counts)
            report_fit(self, counts, device.describe(), timer.seconds)
        self._state = FittedWeights(
            counter=counted.counter,
            timings=timer.seconds,
            device=device.describe(),
            terms=KnownTerms(
                counted.counter,
                counted.counts.vocabulary,
                counted.texts is not None,
                counted.is_table,
            ),
            rare_terms=documents_with_term < 2,
            idf=smooth_idf(documents_with_term, counts.shape[0]),
        )
        return counts

    def _weigh(self, counts: csr_matrix) -> csr_matrix:
        with self._running() as device:
            return tfidf(counts, self.idf_, device)
