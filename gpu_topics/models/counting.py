"""What the count-based models share: texts or a count matrix in, `Topics` out."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_matrix
from threadpoolctl import threadpool_limits

from gpu_topics.corpus import Corpus, as_texts, build_corpus
from gpu_topics.models import plugins
from gpu_topics.models.base import TopicModel
from gpu_topics.models.classic import matrices
from gpu_topics.models.classic.summary import TopTopics, summarize, top_topics
from gpu_topics.models.core import FitMemory, check_corpus
from gpu_topics.runtime.arguments import check_whole, seed_from
from gpu_topics.runtime.device import Device
from gpu_topics.runtime.progress import StageTimer, log
from gpu_topics.terms import TermCounts, TermSettings, resolve_languages
from gpu_topics.topics.result import Topics
from gpu_topics.topics.storage import shareable

COUNT_VECTORIZER_WORDS = r"(?u)\b\w\w+\b"


class CountModel(TopicModel):
    """A subclass learns from counts, and says what its topics' words and its documents are.

    Args:
        n_topics: The number of topics.
        language: "auto", a language's name or code, or a list of them. It chooses the stop words
            and the word segmenter.
        top_n_words: Words kept for each topic.
        n_gram_range: The fewest and the most words in a term.
        min_df: A term is in at least this many documents (int) or this share of them (float).
            By default in two different texts, so that a save holds no word of a single one.
        max_df, max_features: As in CountVectorizer.
        stop_words: Exactly the words to drop, in place of the language's.
        vectorizer_model: A CountVectorizer, in place of our word rules and of the limits above.
        device: "auto", "cpu", "cuda" or like "cuda:1".
        max_memory: Bytes, or like "16GB", that the fit may use on its device; by default 70%.
        verbose: Whether to show progress bars and say what was chosen. Warnings always show.
        random_state: The same seed gives the same result on the same device; None draws one.
    """

    n_topics: int
    language: str | Sequence[str] | None
    top_n_words: int
    n_gram_range: tuple[int, int]
    min_df: int | float | None
    max_df: int | float
    max_features: int | None
    stop_words: Any
    vectorizer_model: Any
    random_state: int | None
    _takes_text = True  # False after a fit on a matrix, whose word rules are unknown

    def __init__(
        self,
        n_topics: int = 10,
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

    def _store(self, arguments: dict[str, Any]) -> None:
        self.__dict__.update({name: value for name, value in arguments.items() if name != "self"})

    def fit(self, documents: Any, y: None = None, *, vocabulary: Any = None) -> Self:
        """Learns the model. If that fails, an earlier fit stays as it was.

        Args:
            documents: A sequence or column of strings, or a (documents, terms) matrix of counts
                in SciPy, CuPy or NumPy, whose columns are all kept.
            y: Ignored, as in scikit-learn's transformers.
            vocabulary: The word of each column of a matrix; by default its number.
        """
        self._fit(documents, vocabulary)
        return self

    def fit_transform(self, documents: Any, y: None = None, *, vocabulary: Any = None) -> Any:
        """`fit`, then `transform` of the same documents."""
        return self._fit(documents, vocabulary)

    def transform(self, documents: Any) -> Any:
        """(documents, topics), for texts or a matrix. No row depends on another."""
        counts = self._known_counts(documents)
        with self._running() as device:
            return self._transform(counts, device)

    def predict_topics(self, documents: Any) -> tuple[list[int], np.ndarray]:
        """Each document's top topic and that topic's share; -1 and 0 if it has no known word."""
        self.result_  # noqa: B018 (raises if there are no topics)
        counts = self._known_counts(documents)
        with self._running() as device:
            top = self._top_topics(self._transform(counts, device), counts)
        return top.topics.tolist(), top.shares

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The name of each column of `transform`."""
        names = self.result_.names
        return np.array([names[topic] for topic in range(self.result_.count)], object)

    @property
    def languages_(self) -> tuple[str, ...]:
        return self.counter_.settings.languages

    def _learn(self, counts: csr_matrix, seed: int, device: Device) -> None:
        raise NotImplementedError

    def _transform(self, counts: csr_matrix, device: Device) -> Any:
        raise NotImplementedError

    def _word_weights(self) -> np.ndarray:
        """(topics, terms)."""
        raise NotImplementedError

    def _top_topics(self, transformed: Any, counts: csr_matrix) -> TopTopics:
        return top_topics(transformed, counts)

    def _check_arguments(self) -> None:
        check_whole("n_topics", self.n_topics, 1)
        check_whole("top_n_words", self.top_n_words, 1)

    def _check_size(self, counts: csr_matrix) -> None:
        documents, terms = np.count_nonzero(np.diff(counts.indptr)), counts.shape[1]
        if self.n_topics > min(documents, terms):
            raise ValueError(
                f"n_topics={self.n_topics} is more than {documents:,} different documents with "
                f"words and {terms:,} terms can show. Ask for at most {min(documents, terms):,}."
            )

    @property
    def _fitted(self) -> Topics:
        """`result_`, also for a model that hides it."""
        return super().result_

    def _fit(self, documents: Any, vocabulary: Any) -> Any:
        cls = type(self)
        return self._update(documents, vocabulary, cls._learn_terms, cls._learn)

    def _update(
        self, documents: Any, vocabulary: Any, read: Callable[..., Any], learn: Callable[..., None]
    ) -> Any:
        """Runs the methods `read` and `learn` on a draft, which then becomes this model."""
        self._check_arguments()
        seed, draft = seed_from(self.random_state), copy.copy(self)
        with self._running() as device:
            timer = StageTimer(device.end_stage)
            with timer("terms"):
                corpus, counts = read(draft, documents, vocabulary)
                by_row = matrices.counts_by_row(counts.matrix, corpus)
            # BLAS rounds differently with each number of threads, and has little to do here.
            with timer("fit"), threadpool_limits(1, "blas"):
                learn(draft, by_row, seed, device)
            with timer("assign"):
                transformed = draft._transform(by_row, device)
                top = draft._top_topics(transformed, by_row)
            with timer("represent"):
                of_texts = TopTopics(*(column[corpus.first_row] for column in top))
                weights = draft._word_weights()
                draft._topics = summarize(
                    corpus, counts, of_texts, weights, self.top_n_words, device
                )
            draft.timings_, draft.device_ = timer.seconds, device.describe()
            log.info(
                f"Fitted {type(self).__name__} to {by_row.shape[0]:,} documents and "
                f"{by_row.shape[1]:,} terms on {draft.device_} "
                f"in {sum(timer.seconds.values()):.1f} s."
            )
        self.__dict__.update(vars(draft))
        return transformed

    def _learn_terms(self, documents: Any, vocabulary: Any) -> tuple[Corpus, TermCounts]:
        self._takes_text = not matrices.is_matrix(documents)
        if not self._takes_text:
            matrix = matrices.as_counts(documents)
            if not matrix.nnz:
                raise ValueError(f"The matrix of shape {matrix.shape} holds no counts.")
            settings = TermSettings(token_pattern=COUNT_VECTORIZER_WORDS, stop_words=())
            self.counter_ = plugins.term_counter(settings, self.vectorizer_model)
            self._memory = None
            counts = TermCounts(matrix, matrices.column_names(vocabulary, matrix.shape[1]))
            corpus = matrices.textless_corpus(matrix.shape[0])
        else:
            if vocabulary is not None:
                raise ValueError(
                    "vocabulary names the columns of a count matrix. To fix the words of texts, "
                    "pass vectorizer_model=CountVectorizer(vocabulary=...)."
                )
            texts = as_texts(documents)
            corpus = build_corpus(texts)
            check_corpus(corpus)
            self.counter_ = plugins.term_counter(self._term_settings(corpus), self.vectorizer_model)
            counts = self._frequent_terms(corpus)
            if not counts.matrix.nnz:
                raise ValueError(
                    f"No terms are left in these {len(texts):,} documents. A term is no stop word "
                    "and by default is in two different texts: try min_df=1, or more documents."
                )
            self._memory = FitMemory(texts, corpus, counts.matrix)
        self._check_size(counts.matrix)
        return corpus, counts

    def _term_settings(self, corpus: Corpus) -> TermSettings:
        return TermSettings(
            resolve_languages(self.language, corpus.texts),
            self.n_gram_range,
            2 if self.min_df is None else self.min_df,
            self.max_df,
            self.max_features,
            self.stop_words,
        )

    def _frequent_terms(self, corpus: Corpus) -> TermCounts:
        counts = self.counter_.learn(corpus.texts, corpus.copies)
        if self.min_df is not None or self.vectorizer_model is not None or corpus.copies.max() == 1:
            return counts
        kept = np.flatnonzero(np.bincount(counts.matrix.indices) > 1)  # copies are one text
        return TermCounts(counts.matrix[:, kept], counts.vocabulary.take(kept))

    def _known_counts(self, documents: Any) -> csr_matrix:
        """Counts over the model's vocabulary, with a row for each document."""
        vocabulary = self._fitted.vocabulary
        if matrices.is_matrix(documents):
            counts = matrices.as_counts(documents)
            if counts.shape[1] != len(vocabulary):
                raise ValueError(
                    f"The model has {len(vocabulary):,} terms, but the matrix has "
                    f"{counts.shape[1]:,} columns. Count over the same vocabulary as in the fit."
                )
            return counts
        corpus = build_corpus(self._texts([documents] if isinstance(documents, str) else documents))
        return matrices.counts_by_row(self.counter_.count(corpus.texts, vocabulary), corpus)

    def _texts(self, documents: Any) -> pa.LargeStringArray:
        if not self._takes_text:
            raise TypeError(
                "This model was fitted on a count matrix, so it does not know how to count words. "
                "Pass a matrix from the same vectorizer."
            )
        return as_texts(documents)

    def _saved_topics(self, representative_docs: bool) -> Topics:
        """Every column is kept, for `transform`. A matrix's rare ones lose their words."""
        topics = self._fitted
        vocabulary = topics.vocabulary
        if not self._takes_text:
            is_shared = pc.is_in(vocabulary, shareable(topics, False).vocabulary)
            vocabulary = pc.if_else(is_shared, vocabulary, matrices.column_numbers(len(vocabulary)))
        whole = replace(topics, vocabulary=vocabulary, rare_terms=np.zeros_like(topics.rare_terms))
        return replace(shareable(whole, representative_docs), rare_terms=topics.rare_terms)

    def _saved_state(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        return {"takes_text": self._takes_text}, {}

    def _restore_state(self, values: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
        self._takes_text = values["takes_text"]
