"""The methods and attributes that read a fitted model."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy.sparse import csr_matrix

from gpu_topics.models.core import Core
from gpu_topics.topics.result import Words
from gpu_topics.topics.tables import document_table, topic_table


class Reading(Core):
    @property
    def topics_(self) -> list[int]:
        """The topic of each training document; -1 for none."""
        return self._cached("labels", self.result_.labels.tolist)

    @property
    def probabilities_(self) -> np.ndarray:
        """From 0 to 1, how firmly each training document belongs to its topic."""
        return self._cached("strengths", self.result_.strength_of_row.copy)

    @property
    def topic_sizes_(self) -> dict[int, int]:
        return dict(zip(self.result_.ids.tolist(), self.result_.sizes.tolist(), strict=True))

    @property
    def topic_labels_(self) -> dict[int, str]:
        return dict(self.result_.word_names)

    @property
    def custom_labels_(self) -> list[str] | None:
        return list(self.result_.names.values()) if self.result_.custom_names else None

    @property
    def topic_representations_(self) -> dict[int, Words]:
        return {topic: list(words) for topic, words in self.result_.words.items()}

    @property
    def topic_aspects_(self) -> dict[str, dict[int, Any]]:
        return {name: dict(aspect) for name, aspect in self.result_.aspects.items()}

    @property
    def representative_docs_(self) -> dict[int, list[str]]:
        return self.result_.representative_docs

    @property
    def topic_embeddings_(self) -> np.ndarray:
        """The mean vector of each topic, in the order of `get_topic_info`."""
        return self.result_.centers.copy()

    @property
    def c_tf_idf_(self) -> csr_matrix:
        """(topics, terms) word weights, in the order of `get_topic_info` and `vocabulary_`."""
        return self.result_.weights.copy()

    @property
    def vocabulary_(self) -> np.ndarray:
        return self.result_.vocabulary.to_numpy(zero_copy_only=False)

    def get_topic_info(self, topic: int | None = None) -> pd.DataFrame:
        """A row for each topic, or for one: its id, size, name, words and typical documents."""
        table = topic_table(self.result_)
        return table if topic is None else table[table["Topic"] == topic].reset_index(drop=True)

    def get_topics(self, full: bool = False) -> dict[Any, Any]:
        """Each topic's (word, weight) pairs; with `full`, under "Main" beside each aspect."""
        words = self.topic_representations_
        return {"Main": words, **self.topic_aspects_} if full else words

    def get_topic(self, topic: int, full: bool = False) -> Words | dict[str, Any] | Literal[False]:
        """One topic of `get_topics`, or False if there is no such topic."""
        if topic not in self.result_.words:
            return False
        words = list(self.result_.words[topic])
        aspects = {name: aspect[topic] for name, aspect in self.result_.aspects.items()}
        return {"Main": words, **aspects} if full else words

    def get_topic_freq(self, topic: int | None = None) -> pd.DataFrame | int:
        """The size of one topic, or a table of all sizes, the largest first."""
        if topic is not None:
            return self.topic_sizes_[self._known(topic)]
        sizes = pd.DataFrame(self.topic_sizes_.items(), columns=["Topic", "Count"])
        return sizes.sort_values("Count", ascending=False, kind="stable")

    def get_representative_docs(self, topic: int | None = None) -> list[str] | dict[int, list[str]]:
        """Up to three typical documents of one topic, or of each."""
        docs = self.representative_docs_
        return docs if topic is None else docs[self._known(topic)]

    def get_document_info(
        self, docs: Any, df: pd.DataFrame | None = None, metadata: Mapping[str, Any] | None = None
    ) -> pd.DataFrame:
        """A row for each training document: its topic, that topic's words, and its probability.

        Args:
            df: Columns to put first. Its rows match the documents by position.
            metadata: Columns to put last, by position too.
        """
        table = document_table(self.result_, self._training_texts(docs), df)
        for name, values in (metadata or {}).items():
            table[name] = values.array if isinstance(values, pd.Series) else values
        return table

    def _known(self, topic: int) -> int:
        if topic not in self.result_.words:
            ids = self.result_.ids
            raise ValueError(
                f"There is no topic {topic!r}. The ids run from {ids[0]} to {ids[-1]}."
            )
        return int(topic)
