"""The methods that ask questions of a fitted model and leave it as it is."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from gpu_topics.analysis.breakdown import Documents, breakdown
from gpu_topics.analysis.distribution import WindowSettings, approximate_distribution
from gpu_topics.analysis.evaluation import evaluate
from gpu_topics.analysis.hierarchy import hierarchy_table, topic_linkage, topic_tree
from gpu_topics.analysis.similarity import ByEmbedding, ByWords, Measure, nearest_topics
from gpu_topics.analysis.timestamps import as_column, bin_timestamps, parse_timestamps
from gpu_topics.analysis.tokens import word_sequences
from gpu_topics.analysis.trends import trend_table
from gpu_topics.corpus import as_texts, check_rows
from gpu_topics.models.core import Core
from gpu_topics.models.encoding import Encoding, check_dimension
from gpu_topics.runtime.arguments import check_share, check_whole
from gpu_topics.runtime.device import Array, Device
from gpu_topics.runtime.progress import log
from gpu_topics.topics.result import Topics
from gpu_topics.topics.words.choice import WordSettings


class Analysis(Core):
    def topics_over_time(
        self,
        docs: Any,
        timestamps: Any,
        topics: Any = None,
        nr_bins: int | None = None,
        datetime_format: str | None = None,
        evolution_tuning: bool = True,
        global_tuning: bool = True,
    ) -> pd.DataFrame:
        """Topic, Words, Frequency and Timestamp for each topic at each time that it has documents.

        Args:
            timestamps: Anything that `parse_timestamps` reads. Missing ones are left out.
            topics: The topic of each document, for other documents than the fit's.
            nr_bins: Groups the times into this many periods of equal length, named by their starts.
            evolution_tuning: Average a topic's word weights with those of the time before.
            global_tuning: Average them with the topic's overall weights.
        """
        check_whole("nr_bins", nr_bins, 1, None)
        bins, starts = bin_timestamps(parse_timestamps(timestamps, datetime_format), nr_bins)
        table = self._breakdown(docs, topics, bins, "timestamps", global_tuning, evolution_tuning)
        return table.assign(Timestamp=starts.take(table.pop("Group")))

    def topics_per_class(self, docs: Any, classes: Any, global_tuning: bool = True) -> pd.DataFrame:
        """Topic, Words, Frequency and Class for each topic in each class where it has documents."""
        groups, names = pd.factorize(as_column(classes, "classes"), sort=True)
        table = self._breakdown(docs, None, groups, "classes", global_tuning, False)
        return table.assign(Class=np.asarray(names).take(table.pop("Group")))

    def trends(
        self,
        timestamps: Any,
        datetime_format: str | None = None,
        *,
        split: Any = None,
        confidence: float = 0.95,
    ) -> pd.DataFrame:
        """The topics by the change in their share of the documents, the steepest rise first.

        Args:
            timestamps: One for each training document. Missing ones are left out.
            split: The first time of the later period; by default it halves the documents.
            confidence: The chance that every topic's change lies between its Low and High.
        """
        if not 0 < confidence < 1:
            raise ValueError(f"confidence must lie between 0 and 1, like 0.95, not {confidence!r}.")
        times = parse_timestamps(timestamps, datetime_format)
        _check_groups(times.notna().to_numpy(), len(self.result_.labels), "timestamps")
        if split is not None and times.dtype.kind == "M":
            split = parse_timestamps([str(split)])[0]
            if (split.tz is None) != (times.dt.tz is None):
                split = split.tz_localize(times.dt.tz)
        return trend_table(self.result_, times, split, confidence)

    def hierarchical_topics(
        self,
        docs: Any = None,
        use_ctfidf: bool = True,
        linkage_function: Callable[[np.ndarray], np.ndarray] | None = None,
        distance_function: Callable[[Any], np.ndarray] | None = None,
    ) -> pd.DataFrame:
        """A row for each merge of two topics or groups, in the order of the model's levels.

        Args:
            docs: Not needed, since the model holds its counts.
            use_ctfidf: Measure distances between word weights, or else between embeddings.
            linkage_function, distance_function: With either, the topics are clustered afresh.
        """
        linkage = topic_linkage(self.result_, use_ctfidf, linkage_function, distance_function)
        with self._running() as device:
            return hierarchy_table(self.result_, linkage, device)

    @staticmethod
    def get_topic_tree(
        hier_topics: pd.DataFrame, max_distance: float | None = None, tight_layout: bool = False
    ) -> str:
        """The table of `hierarchical_topics` as a tree to print."""
        return topic_tree(hier_topics, max_distance, tight_layout)

    def approximate_distribution(
        self,
        documents: Any,
        window: int = 4,
        stride: int = 1,
        min_similarity: float = 0.1,
        batch_size: int | None = 1000,
        padding: bool = False,
        use_embedding_model: bool = False,
        calculate_tokens: bool = False,
        separator: str = " ",
    ) -> tuple[np.ndarray, list[np.ndarray] | None]:
        """Each document's mix of the topics besides -1, from the similarity of its word windows.

        Args:
            batch_size: Has no effect: batches follow the memory budget.
            padding: Add shorter windows at both ends of a document.
            use_embedding_model: Compare embeddings, not word weights.
            calculate_tokens: Also give each document's (words, topics) matrix; see `tokenize`.
            separator: What joins a window's words for an encoder or a vectorizer of your own.
        """
        check_whole("window", window, 1)
        check_whole("stride", stride, 1)
        check_share("min_similarity", min_similarity)
        texts = as_texts([documents] if isinstance(documents, str) else documents)
        settings = WindowSettings(window, stride, bool(padding), min_similarity, separator)
        with self._running() as device:
            measure = self._measure(use_embedding_model, device)
            words = word_sequences(texts, self.counter_)
            return approximate_distribution(
                self.result_, words, settings, measure, device, calculate_tokens
            )

    def tokenize(self, document: str) -> list[str]:
        """The words that the rows of `approximate_distribution`'s token matrices stand for."""
        self.result_  # noqa: B018 (raises if not fitted)
        words = word_sequences(as_texts([document]), self.counter_)
        return words.distinct.take(words.ids).to_pylist()

    def find_topics(
        self, search_term: str | None = None, image: None = None, top_n: int = 5
    ) -> tuple[list[int], list[float]]:
        """The topics nearest to a text, and their cosine similarities, the nearest first.

        A model with no encoder compares words, and gives only topics that have one of the text's.
        """
        if image is not None or not isinstance(search_term, str):
            raise TypeError("find_topics searches by one text: pass a string as search_term.")
        check_whole("top_n", top_n, 1)
        with self._running() as device:
            measure = self._measure(isinstance(self, Encoding) and self._has_encoder, device)
            similarities = measure.of_texts(as_texts([search_term]))(slice(0, 1))
            return nearest_topics(self.result_, device.to_host(similarities)[0], top_n)

    def evaluate(self, docs: Any, labels: Any = None) -> dict[str, float]:
        """The scores "topics", "npmi", "diversity", "outlier_share" and, with labels, "ami".

        Args:
            docs: The training documents.
            labels: A known class for each of them. Missing ones are left out.
        """
        texts, classes = self._training_texts(docs), None
        if labels is not None:
            classes = pd.factorize(as_column(labels, "labels"))[0]
            _check_groups(classes >= 0, len(texts), "labels")
        with self._running() as device:
            words = word_sequences(texts, self.counter_)
            return evaluate(self.result_, words, self.counter_.settings, classes, device)

    def _word_settings(self, topics: Topics) -> WordSettings:
        """How this model weighs terms."""
        return WordSettings()

    def _measure(self, by_embedding: bool, device: Device) -> Measure:
        topics = self.result_
        if not by_embedding:
            return ByWords(topics, self.counter_, self._word_settings(topics), device)
        if not isinstance(self, Encoding):
            raise ValueError(
                f"{type(self).__name__} has no encoder: use use_embedding_model=False."
            )
        check_dimension(self._encoder(device).dimension, topics.centers.shape[1], "the fit's")

        def encode(texts: pa.LargeStringArray) -> Array:
            return self._encode(texts, device)

        return ByEmbedding(topics, encode, device)

    def _breakdown(
        self, docs: Any, labels: Any, groups: np.ndarray, name: str, overall: bool, evolving: bool
    ) -> pd.DataFrame:
        topics = self.result_
        if labels is None:
            texts, labels = self._training_texts(docs), topics.labels
        else:
            texts, labels = as_texts(docs), as_column(labels, "topics").to_numpy()
            check_rows(len(texts), topics=labels)
            if len(unknown := labels[~np.isin(labels, [-1, *topics.ids])]):
                raise ValueError(f"topics holds {unknown[0]!r}, which is no topic of this model.")
        _check_groups(groups >= 0, len(texts), name)
        with self._running() as device:
            corpus, counts = self._counted(texts)
            return breakdown(
                topics,
                Documents(labels, corpus.text_of_row, counts),
                groups,
                self._word_settings(topics),
                device,
                global_tuning=bool(overall),
                evolution_tuning=bool(evolving),
            )


def _check_groups(is_known: np.ndarray, documents: int, name: str) -> None:
    check_rows(documents, **{name: is_known})
    if not is_known.any():
        raise ValueError(f"All {documents:,} {name} are missing.")
    if missing := int((~is_known).sum()):
        log.warning(f"{missing:,} of {documents:,} {name} are missing. Those rows are left out.")
