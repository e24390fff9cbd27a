"""The strategies of `reduce_outliers`. Each scores the topics for some rows of the documents."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa

from gpu_topics.analysis.similarity import ByWords
from gpu_topics.corpus import is_blank
from gpu_topics.embedding.sources import check_dimension
from gpu_topics.models.bertopic.space import EmbeddingSpace
from gpu_topics.runtime.arrays import batches
from gpu_topics.runtime.device import Device
from gpu_topics.runtime.errors import InputError
from gpu_topics.runtime.vectors import unit_vectors
from gpu_topics.topics.editing.outliers import best_topics, center_similarities
from gpu_topics.topics.probabilities import topic_probabilities
from gpu_topics.topics.result import Topics

STRATEGIES = ("distributions", "c-tf-idf", "embeddings", "probabilities")

Score = Callable[[np.ndarray], np.ndarray]  # from rows to (rows, topics besides -1)


def replace_outliers(
    texts: pa.LargeStringArray,
    labels: np.ndarray,
    score: Score,
    least: float,
    topics: Topics,
    device: Device,
) -> np.ndarray:
    """`labels` with each -1 replaced by the best topic, if that scores `least` or more."""
    labels, rows = labels.copy(), np.flatnonzero(labels < 0)
    rows = rows[~is_blank(texts.take(rows))]
    width = topics.count + topics.centers.shape[1]
    for part in batches(len(rows), device.rows_per_batch(4 * width)):
        labels[rows[part]] = best_topics(score(rows[part]), topics, least)
    return labels


def choose_score(
    strategy: str,
    space: EmbeddingSpace,
    texts: pa.LargeStringArray,
    embeddings: Any,
    probabilities: Any,
    device: Device,
) -> Score:
    """For every strategy but "distributions"."""
    topics, memory = space.state.topics, None if space.state.splitter else space.state.recall(texts)
    if embeddings is None and memory:
        embeddings = space.state.vectors

    def score_by_words(rows: np.ndarray) -> np.ndarray:
        measure = ByWords(topics, space.state.counter, space.word_settings, device)
        similarities = (
            measure.of_counts(memory.counts[memory.corpus.text_of_row[rows]])
            if memory and memory.corpus.text_of_row[rows].min() >= 0
            else measure.of_texts(texts.take(rows))
        )
        return device.to_host(similarities(slice(None)))[:, topics.ids >= 0]

    def read_vectors(rows: np.ndarray) -> np.ndarray:
        if embeddings is not None:
            vectors = unit_vectors(embeddings, device, rows)
        elif space.has_encoder:
            vectors = space.embedder.encode(texts.take(rows), device)
        else:
            raise InputError(
                "This strategy needs the outliers' vectors, and the model has no embedding model. "
                'Pass embeddings= with a row for each document, or use strategy="c-tf-idf".'
            )
        check_dimension(vectors.shape[1], topics.centers.shape[1], "the fit's")
        return device.to_host(vectors)

    if strategy == "c-tf-idf":
        return score_by_words
    if strategy == "embeddings":
        return lambda rows: center_similarities(read_vectors(rows), topics, device)
    matrix = Device().to_host(probabilities)
    if matrix.ndim < 2:  # at most a document's own probability, which ranks no topics
        return lambda rows: topic_probabilities(
            read_vectors(rows), np.full(len(rows), -1), topics, device
        )
    if matrix.shape[1:] != (topics.count,):
        raise InputError(
            f"probabilities has {matrix.shape[1]} columns, but there are {topics.count} topics "
            "besides -1. After an edit, pass the model's current probabilities_."
        )
    return matrix.__getitem__
