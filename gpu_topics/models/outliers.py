"""`reduce_outliers`, which proposes topics and leaves the model as it is."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from gpu_topics.analysis.similarity import ByWords
from gpu_topics.corpus import as_texts, check_rows, is_blank
from gpu_topics.models.editing import Editing, read_topics
from gpu_topics.models.encoding import check_dimension
from gpu_topics.runtime.arguments import check_choice, check_share, refuse_images
from gpu_topics.runtime.arrays import batches
from gpu_topics.runtime.device import Device
from gpu_topics.runtime.vectors import as_matrix, unit_vectors
from gpu_topics.topics.editing.outliers import best_topics, center_similarities
from gpu_topics.topics.probabilities import topic_probabilities

STRATEGIES = ("distributions", "c-tf-idf", "embeddings", "probabilities")


class Outliers(Editing):
    def reduce_outliers(
        self,
        documents: Any,
        topics: Any,
        images: None = None,
        strategy: str = "distributions",
        probabilities: Any = None,
        threshold: float = 0,
        embeddings: Any = None,
        distributions_params: Mapping[str, Any] | None = None,
    ) -> list[int]:
        """`topics` with each -1 replaced by the best topic. `update_topics` adopts the result.

        Args:
            strategy: What scores the topics: "distributions" (`approximate_distribution`, with
                `distributions_params`), "c-tf-idf" or "embeddings" (the cosine to each topic), or
                "probabilities", which are computed from embeddings unless given as a matrix.
            threshold: The least score, or a window's least similarity. Below it, -1 stays.
        """
        refuse_images(images)
        result, strategy = self.result_, strategy.lower()
        check_choice("strategy", strategy, STRATEGIES)
        check_share("threshold", threshold)
        texts = as_texts(documents)
        labels = read_topics(topics, len(texts)).copy()
        embeddings = None if embeddings is None else as_matrix(embeddings)
        check_rows(len(texts), embeddings=embeddings, probabilities=probabilities)
        rows = np.flatnonzero(labels < 0)
        rows = rows[~is_blank(texts.take(rows))]
        matrix = self._given_matrix(probabilities) if strategy == "probabilities" else None
        memory = self._memory if self._memory and texts.equals(self._memory.texts) else None
        if embeddings is None and memory:
            embeddings = memory.vectors
        with self._running() as device:
            width = result.count + result.centers.shape[1]
            for part in batches(len(rows), device.rows_per_batch(4 * width)):
                chosen, least = rows[part], threshold
                outliers = texts.take(chosen)
                if matrix is not None:
                    scores = matrix[chosen]
                elif strategy == "distributions":
                    options = {"min_similarity": threshold, **(distributions_params or {})}
                    scores, least = self.approximate_distribution(outliers, **options)[0], 0
                elif strategy == "c-tf-idf":
                    measure = ByWords(result, self.counter_, self._word_settings(result), device)
                    similarities = (
                        measure.of_counts(memory.counts[memory.corpus.text_of_row[chosen]])
                        if memory
                        else measure.of_texts(outliers)
                    )
                    scores = device.to_host(similarities(slice(None)))[:, result.ids >= 0]
                else:
                    vectors = self._outlier_vectors(outliers, embeddings, chosen, device)
                    if strategy == "embeddings":
                        scores = center_similarities(vectors, result, device)
                    else:
                        scores = topic_probabilities(vectors, labels[chosen], result, device)
                labels[chosen] = best_topics(scores, result, least)
        return labels.tolist()

    def _given_matrix(self, probabilities: Any) -> np.ndarray | None:
        """None where there is at most a document's own probability, which ranks no topics."""
        matrix, count = Device().to_host(probabilities), self.result_.count
        if matrix.ndim < 2:
            return None
        if matrix.shape[1:] != (count,):
            raise ValueError(
                f"probabilities has {matrix.shape[1]} columns, but there are {count} topics "
                "besides -1. After an edit, pass the model's current probabilities_."
            )
        return matrix

    def _outlier_vectors(
        self, outliers: pa.Array, embeddings: Any, rows: np.ndarray, device: Device
    ) -> np.ndarray:
        if embeddings is not None:
            vectors = unit_vectors(embeddings, device, rows)
        elif self._has_encoder:
            vectors = self._encode(outliers, device)
        else:
            raise ValueError(
                "This strategy needs the outliers' vectors, and the model has no embedding model. "
                'Pass embeddings= with a row for each document, or use strategy="c-tf-idf".'
            )
        check_dimension(vectors.shape[1], self.result_.centers.shape[1], "the fit's")
        return device.to_host(vectors)
