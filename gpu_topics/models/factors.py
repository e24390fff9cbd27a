"""What LSA, pLSA and LDA learn, and how they place documents by it."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.sparse import csr_matrix

from gpu_topics.analysis.plots.layout import scatter_equal_vectors
from gpu_topics.analysis.similarity import Measure
from gpu_topics.clustering.landmarks import Assignment
from gpu_topics.models.classic.dirichlet import Priors
from gpu_topics.models.classic.inference import topic_shares
from gpu_topics.models.classic.lsa import project
from gpu_topics.models.classic.summary import TopTopics, top_topics
from gpu_topics.models.classic.tfidf import tfidf
from gpu_topics.models.classic.training import Mixture
from gpu_topics.models.counts import KnownTerms
from gpu_topics.models.space import MapVectors
from gpu_topics.models.state import FittedTopics
from gpu_topics.runtime.arrays import normalize_vectors
from gpu_topics.runtime.device import Device
from gpu_topics.runtime.errors import InputError
from gpu_topics.topics.words.choice import WordSettings

Packed = tuple[dict[str, Any], dict[str, np.ndarray]]  # for JSON, and for safetensors


class Axes(NamedTuple):
    """LSA's."""

    idf: np.ndarray
    axes: np.ndarray
    values: np.ndarray

    def transform(self, counts: csr_matrix, device: Device) -> np.ndarray:
        return project(tfidf(counts, self.idf, device), self.axes, device)

    def weigh_words(self) -> np.ndarray:
        """(topics, terms)."""
        return self.axes

    def find_top_topics(self, transformed: np.ndarray, counts: csr_matrix) -> TopTopics:
        topics, cosines = top_topics(normalize_vectors(transformed, Device()), counts)
        return TopTopics(topics, cosines * cosines)

    def pack(self) -> Packed:
        return {}, self._asdict()


class Shares(NamedTuple):
    """Those of pLSA and LDA."""

    mixture: Mixture
    scores: list[float]
    updates: int = 0  # of online LDA
    documents: int = 0  # that LDA has seen

    def transform(self, counts: csr_matrix, device: Device) -> np.ndarray:
        return topic_shares(counts, self.mixture, device)

    def weigh_words(self) -> np.ndarray:
        term_counts, priors = self.mixture
        smoothed = np.add(term_counts.T, np.float32(priors.terms if priors else 1e-30), order="C")
        smoothed /= smoothed.sum(axis=1, keepdims=True)
        return smoothed

    def find_top_topics(self, transformed: np.ndarray, counts: csr_matrix) -> TopTopics:
        return top_topics(transformed, counts)

    def pack(self) -> Packed:
        (term_counts, priors), scores, updates, documents = self
        plain = priors and [priors.documents.tolist(), priors.terms]
        values = {"scores": scores, "priors": plain, "updates": updates, "documents": documents}
        return values, {"term_counts": term_counts}


Factors = Axes | Shares


def unpack_factors(values: dict[str, Any], arrays: dict[str, np.ndarray]) -> Factors:
    if "axes" in arrays:
        return Axes(**arrays)
    priors = values["priors"] and Priors(np.array(values["priors"][0]), values["priors"][1])
    mixture = Mixture(arrays["term_counts"], priors)
    return Shares(mixture, values["scores"], values.get("updates", 0), values.get("documents", 0))


@dataclass(frozen=True, eq=False, kw_only=True)
class FittedCounts(FittedTopics):
    factors: Any  # the `Factors` of the model's class
    is_table: bool = False
    takes_text: bool

    @property
    def terms(self) -> KnownTerms:
        return KnownTerms(self.counter, self.topics.vocabulary, self.takes_text, self.is_table)

    def predict(self, documents: Any, device: Device) -> TopTopics:
        counts = self.terms.count(documents)
        return self.factors.find_top_topics(self.factors.transform(counts, device), counts)


@dataclass(frozen=True)
class CountSpace:
    """Places documents by their mix of topics."""

    state: FittedCounts
    name: str  # of the model's class, for messages
    has_encoder = False
    word_settings = WordSettings()

    def read_embeddings(self, embeddings: Any) -> None:
        if embeddings is not None:
            raise InputError(f"{self.name} counts words: leave embeddings out.")

    def measure_by_embedding(self, device: Device) -> Measure:
        raise InputError(f"{self.name} has no encoder: use use_embedding_model=False.")

    def assign(
        self, texts: pa.LargeStringArray, embeddings: Any, device: Device, keeps_vectors: bool
    ) -> tuple[Assignment, None]:
        labels, shares = self.state.predict(texts, device)
        leaves = pd.Index(self.state.topics.topic_of_leaf).get_indexer(labels)  # one for each topic
        return Assignment(leaves, shares), None

    def map_vectors(
        self, texts: pa.LargeStringArray, leaves: np.ndarray, embeddings: Any, device: Device
    ) -> MapVectors:
        counts = self.state.counter.count(texts, self.state.topics.vocabulary)
        mixes = self.state.factors.transform(self.state.terms.count(counts), device)
        roots = np.sign(mixes) * np.sqrt(np.abs(mixes))  # so that lesser topics count too
        return MapVectors(scatter_equal_vectors(roots, device), "a similar mix of topics")
