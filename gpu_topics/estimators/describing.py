"""How `BERTopic` puts words to its topics, after the fit and after every edit."""

from typing import Any

import numpy as np

from gpu_topics.device import Array, Device
from gpu_topics.estimators.encoding import Encoding
from gpu_topics.represent.words import WordSettings, describe, document_means
from gpu_topics.topics import Topics


class Describing(Encoding):
    top_n_words: int
    diversity: float | None
    seed_topic_list: list[list[str]] | None
    ctfidf_model: Any
    representation_model: Any

    def _describe(self, topics: Topics) -> Topics:
        """These topics with fresh weights, words and aspects."""
        with self._running() as device:
            settings = WordSettings(self.top_n_words, self.diversity or None)
            return describe(topics, settings, device, document_means)

    def _encoded_words(self, topics: Topics, terms: np.ndarray, device: Device) -> Array:
        return self._encode(topics.vocabulary.take(terms), device)
