"""`LDA`: latent Dirichlet allocation."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_matrix

from gpu_topics.corpus import Corpus, build_corpus
from gpu_topics.models.classic import matrices
from gpu_topics.models.classic.dirichlet import LEAST_PRIOR, Priors
from gpu_topics.models.classic.online import Schedule, default_passes, start_online, update_online
from gpu_topics.models.classic.training import Learned, fit_lda
from gpu_topics.models.core import FitMemory, check_corpus
from gpu_topics.models.mixture import MixtureModel
from gpu_topics.runtime.arguments import check_choice, check_share, check_whole
from gpu_topics.runtime.device import Device
from gpu_topics.terms import TermCounts, find_terms


class LDA(MixtureModel):
    """Fits LDA by variational Bayes.

    Args:
        doc_topic_prior: A number, one for each topic, or "auto" to learn one for each topic. By
            default 1 / n_topics.
        topic_word_prior: A number, or "auto" to learn it. By default 1 / n_topics.
        learning_method: What `fit` does: "batch", or "online" for mini-batches.
        max_iter: The most passes over the documents. By default 200 in batch form, and online
            enough for 100 updates, but at most 20.
        tol: A batch fit stops when a pass raises the bound per word by less than this.
        batch_size, learning_offset, learning_decay: Online update number t, from 1 on, takes
            `batch_size` documents and has the rate (learning_offset + t) ** -learning_decay.
        total_samples: The size of the corpus that `partial_fit` sees parts of; by default the
            documents so far.

    The other arguments are `CountModel`'s.

    Attributes:
        n_batch_iter_, n_documents_: The online updates and the documents so far.
    """

    doc_topic_prior: Any
    topic_word_prior: Any
    learning_method: str
    batch_size: int
    learning_offset: float
    learning_decay: float
    total_samples: int | None
    n_batch_iter_: int
    n_documents_: int

    def __init__(
        self,
        n_topics: int = 10,
        *,
        doc_topic_prior: float | Sequence[float] | str | None = None,
        topic_word_prior: float | str | None = None,
        learning_method: str = "batch",
        max_iter: int | None = None,
        tol: float = 5e-4,
        batch_size: int = 1024,
        learning_offset: float = 10,
        learning_decay: float = 0.7,
        total_samples: int | None = None,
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

    def partial_fit(self, documents: Any, y: None = None, *, vocabulary: Any = None) -> Self:
        """One online pass over more documents, whose new terms join the vocabulary.

        Topics keep their ids and names. `topics_` and the sizes describe the latest documents.
        """
        cls, before = type(self), self._topics
        if before is None:
            self._update(documents, vocabulary, cls._learn_terms, cls._learn_first_part)
            return self
        if self.n_topics != before.count:
            raise ValueError(f"The model has {before.count} topics, not {self.n_topics}: call fit.")
        self._update(documents, vocabulary, cls._extend_terms, cls._learn_part)
        is_rare = self.result_.rare_terms.copy()
        is_rare[: len(before.rare_terms)] &= before.rare_terms
        self._topics = replace(self.result_, custom_names=before.custom_names, rare_terms=is_rare)
        return self

    @property
    def components_(self) -> np.ndarray:
        """(topics, terms), the parameters of each topic's Dirichlet posterior."""
        return self._cached(
            "components", lambda: self._model.term_counts.T + self.topic_word_prior_
        )

    @property
    def doc_topic_prior_(self) -> np.ndarray:
        assert self._model.priors
        return self._model.priors.documents.copy()

    @property
    def topic_word_prior_(self) -> float:
        assert self._model.priors
        return float(self._model.priors.terms)

    def _check_arguments(self) -> None:
        super()._check_arguments()
        check_choice("learning_method", self.learning_method, ("batch", "online"))
        check_whole("batch_size", self.batch_size, 1)
        check_whole("total_samples", self.total_samples, 1, None)
        check_share("learning_decay", self.learning_decay)
        if not self.learning_offset >= 0:
            raise ValueError(f"learning_offset must be 0 or more, not {self.learning_offset!r}.")
        self._first_priors()

    def _first_priors(self) -> Priors:
        documents = _prior("doc_topic_prior", self.doc_topic_prior, self.n_topics, self.n_topics)
        terms = _prior("topic_word_prior", self.topic_word_prior, self.n_topics, 1)
        return Priors(documents, float(terms[0]))

    @property
    def _learned(self) -> Learned:
        return Learned(_is_auto(self.doc_topic_prior), _is_auto(self.topic_word_prior))

    def _learn(self, counts: csr_matrix, seed: int, device: Device) -> None:
        rows, priors = counts.shape[0], self._first_priors()
        self.n_batch_iter_, self.n_documents_ = 0, rows
        if self.learning_method == "batch":
            self._keep(*fit_lda(counts, priors, self._learned, self._stopping, seed, device))
        else:
            self._keep(start_online(counts, priors, rows, seed, device), [])
            passes = self.max_iter or default_passes(rows, self.batch_size)
            self._learn_online(counts, passes, rows, seed, device)

    def _learn_first_part(self, counts: csr_matrix, seed: int, device: Device) -> None:
        self.n_batch_iter_ = self.n_documents_ = 0
        documents = self.total_samples or counts.shape[0]
        self._keep(start_online(counts, self._first_priors(), documents, seed, device), [])
        self._learn_part(counts, seed, device)

    def _learn_part(self, counts: csr_matrix, seed: int, device: Device) -> None:
        term_counts = self._mixture.term_counts
        widened = np.pad(term_counts, ((0, counts.shape[1] - len(term_counts)), (0, 0)))
        self._mixture = self._mixture._replace(term_counts=widened)
        self.n_documents_ += counts.shape[0]
        self._learn_online(counts, 1, self.total_samples or self.n_documents_, seed, device)

    def _learn_online(
        self, counts: csr_matrix, passes: int, documents: int, seed: int, device: Device
    ) -> None:
        offset = self.learning_offset + self.n_batch_iter_
        schedule = Schedule(passes, self.batch_size, offset, self.learning_decay, documents)
        self._mixture, updates = update_online(
            self._mixture, counts, schedule, self._learned, seed, device
        )
        self.n_batch_iter_ += updates

    def _extend_terms(self, documents: Any, vocabulary: Any) -> tuple[Corpus, TermCounts]:
        known = self.result_.vocabulary
        if matrices.is_matrix(documents):
            matrix, self._memory = self._known_counts(documents), None
            if not matrix.shape[0]:
                raise ValueError("The matrix has no rows.")
            return matrices.textless_corpus(matrix.shape[0]), TermCounts(matrix, known)
        texts, settings = self._texts(documents), self.counter_.settings
        corpus = build_corpus(texts)
        check_corpus(corpus)
        found = self._frequent_terms(corpus).vocabulary
        new = found.filter(find_terms(found, settings, known) < 0)
        terms = pa.concat_arrays([known, new])[: max(len(known), settings.max_features or 2**62)]
        self._memory = FitMemory(texts, corpus, self.counter_.count(corpus.texts, terms))
        return corpus, TermCounts(self._memory.counts, terms)

    def _saved_state(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        values, arrays = super()._saved_state()
        return {**values, "updates": self.n_batch_iter_, "documents": self.n_documents_}, arrays

    def _restore_state(self, values: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
        super()._restore_state(values, arrays)
        self.n_batch_iter_, self.n_documents_ = values["updates"], values["documents"]


def _is_auto(prior: Any) -> bool:
    return isinstance(prior, str) and prior == "auto"


def _prior(name: str, given: Any, topics: int, size: int) -> np.ndarray:
    values = np.asarray(1 / topics if given is None or _is_auto(given) else given)
    is_numeric = values.dtype.kind in "iuf" and values.shape in ((), (size,))
    if not (is_numeric and ((values >= LEAST_PRIOR) & (values <= 1 / LEAST_PRIOR)).all()):
        several = f", {size} such numbers" if size > 1 else ""
        raise ValueError(
            f'{name} must be a number from 1e-6 to 1e6{several}, "auto" or None, not {given!r}.'
        )
    return np.full(size, values, np.float64)
