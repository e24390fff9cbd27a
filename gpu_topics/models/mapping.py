"""How a model maps documents: from the fit's graph where it can, or else from a sample."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from gpu_topics.analysis.plots.layout import (
    MAP_POINTS,
    DocumentMap,
    lay_out,
    sample_rows,
    vectors_from_words,
)
from gpu_topics.clustering.landmarks import Assignment, assign_in_batches
from gpu_topics.corpus import build_corpus, check_rows, is_blank, nonblank_corpus
from gpu_topics.embedding.sources import KeptVectors
from gpu_topics.models.core import Core
from gpu_topics.models.encoding import Encoding
from gpu_topics.runtime.arrays import normalized, sum_host_rows
from gpu_topics.runtime.device import Array, Device
from gpu_topics.runtime.vectors import as_matrix
from gpu_topics.topics.assembly import for_rows

BY_MEANING = "a similar meaning"


class Mapping(Core):
    # Those of the count models, which have no embeddings.
    transform: Callable[..., Any]
    predict_topics: Callable[..., Any]

    def _map(
        self,
        texts: pa.LargeStringArray,
        embeddings: Any = None,
        places: Any = None,
        limit: int = MAP_POINTS,
    ) -> DocumentMap:
        """The leaf of every document, and 2-D points for `limit` of them.

        Args:
            places: The caller's own points, one for each document.
        """
        embeddings = None if embeddings is None else as_matrix(embeddings)
        places = None if places is None else Device().to_host(as_matrix(places))
        check_rows(len(texts), embeddings=embeddings, reduced_embeddings=places)
        if places is not None and (places.shape[1] != 2 or not np.isfinite(places).all()):
            raise ValueError(
                "reduced_embeddings must be two columns of finite numbers; its shape is "
                f"{places.shape}. Pass longer vectors as embeddings."
            )
        if embeddings is not None and not isinstance(self, Encoding):
            raise ValueError(f"{type(self).__name__} counts words: leave embeddings out.")
        rows = written = np.flatnonzero(~is_blank(texts))
        if not len(rows):
            raise ValueError(f"None of the {len(texts):,} documents has any text to show.")
        with self._running() as device:
            is_training = self._was_fitted_on(texts, device)
            if is_training:
                leaves, scores = self._training_assignment()
            else:
                (leaves, scores), embeddings = self._new_assignment(texts, embeddings, device)
            basis = BY_MEANING
            if places is None and is_training and (fitted := self._fitted_places(device)):
                places, is_placed = fitted
                rows = np.flatnonzero(is_placed)
            rows = sample_rows(rows, leaves, scores, limit)
            if places is not None:
                points = places[rows]
            else:
                ascending = np.sort(rows)
                sample = build_corpus(texts.take(ascending))
                firsts = ascending[sample.first_row]
                vectors, basis = self._vectors(texts, firsts, leaves, embeddings, device)
                text_of_row = sample.text_of_row[np.searchsorted(ascending, rows)]
                points = lay_out(vectors, device)[text_of_row]
        return DocumentMap(leaves, rows, points, basis, is_training, len(rows) < len(written))

    def _was_fitted_on(self, texts: pa.LargeStringArray, device: Device) -> bool:
        """A loaded model knows its documents by its examples and by each leaf's term counts."""
        topics = self.result_
        if len(texts) != len(topics.leaf_of_row):
            return False
        if self._memory is not None:
            return texts.equals(self._memory.texts)
        is_stored = topics.examples.texts.is_valid()
        stored = topics.examples.texts.filter(is_stored)
        if not texts.take(topics.examples.rows).filter(is_stored).equals(stored):
            return False
        if not self._can_count:
            return len(stored) > 0
        corpus, counts = self._counted(texts)
        rows = np.flatnonzero(corpus.text_of_row >= 0)
        expected = topics.leaves.term_counts
        found = sum_host_rows(
            counts[corpus.text_of_row[rows]], topics.leaf_of_row[rows], expected.shape[0], device
        )
        return not (found != expected).nnz

    @property
    def _can_count(self) -> bool:
        has_vectorizer = self.counter_.vectorizer is not None or not self.counter_.needs_vectorizer
        return has_vectorizer and len(self.result_.vocabulary) > 0

    def _training_assignment(self) -> Assignment:
        """The fit's, with strengths that rank its examples above all other documents."""
        topics = self.result_
        scores = topics.strength_of_row.copy()
        scores[topics.examples.rows] = 3 + topics.examples.scores
        return Assignment(topics.leaf_of_row, scores)

    def _new_assignment(
        self, texts: pa.LargeStringArray, embeddings: Any, device: Device
    ) -> tuple[Assignment, Any]:
        """Also gives the embeddings, where they were given or are few enough to keep."""
        topics = self.result_
        if not isinstance(self, Encoding):
            labels, shares = self.predict_topics(texts)
            leaves = pd.Index(topics.topic_of_leaf).get_indexer(labels)  # each topic is one leaf
            return Assignment(leaves, shares), None
        assert topics.landmarks is not None
        corpus = build_corpus(texts) if embeddings is None else nonblank_corpus(texts, embeddings)
        source = self._source(corpus, embeddings, device)
        positions = np.arange(len(corpus.texts))
        if embeddings is None and len(texts) <= 4 * MAP_POINTS:
            source = KeptVectors(source, len(positions), device)
        assignment = assign_in_batches(source, positions, topics.landmarks, device)
        if isinstance(source, KeptVectors):
            embeddings = source.for_rows(corpus)
        return for_rows(assignment, corpus.text_of_row), embeddings

    def _fitted_places(self, device: Device) -> tuple[np.ndarray, np.ndarray] | None:
        """A point for each training row, and whether the fit's graph has that row's text."""
        if self._memory is None or (near := self._memory.neighborhood) is None:
            return None
        points = self._cached("map", lambda: lay_out(near.layout, device, near.graph))
        corpus = self._memory.corpus
        point_of_text = np.full(len(corpus.texts) + 1, -1)  # the last is for blank rows
        point_of_text[corpus.text_of_row[near.rows]] = np.arange(len(points))
        point_of_row = point_of_text[corpus.text_of_row]
        return points[point_of_row], point_of_row >= 0

    def _vectors(
        self,
        texts: pa.LargeStringArray,
        rows: np.ndarray,
        leaves: np.ndarray,
        embeddings: Any,
        device: Device,
    ) -> tuple[Array, str]:
        """Unit vectors for these rows from the best that the model has, and what they tell."""
        topics, texts = self.result_, texts.take(rows)
        if not isinstance(self, Encoding):
            mixes = self.transform(self.counter_.count(texts, topics.vocabulary))
            # The roots of shares, so that a document's lesser topics count too.
            vectors, basis = np.sign(mixes) * np.sqrt(np.abs(mixes)), "a similar mix of topics"
        elif embeddings is not None or self._has_encoder:
            given = None if embeddings is None else embeddings[rows]
            source = self._source(nonblank_corpus(texts, given), given, device)
            return source.read(np.arange(len(rows))), BY_MEANING
        elif self._can_count:
            counts = self.counter_.count(texts, topics.vocabulary)
            vectors = vectors_from_words(topics, leaves[rows], counts)
            basis = "a similar topic and similar words"
        else:
            vectors, basis = topics.leaves.centers[leaves[rows]], "a similar topic"
        # Equal vectors would all take the same few neighbours, and be laid out as a star.
        vectors = normalized(vectors, Device())
        vectors += np.random.default_rng(0).normal(0, 0.02 / vectors.shape[1] ** 0.5, vectors.shape)
        return device.asarray(normalized(vectors, Device()), device.vector_dtype), basis
