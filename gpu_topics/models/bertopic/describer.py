"""How `BERTopic` puts words to its topics, after the fit and after every edit."""

import copy
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.utils.validation import has_fit_parameter

from gpu_topics.corpus import as_texts
from gpu_topics.models.bertopic.embedder import Embedder
from gpu_topics.models.bertopic.state import FittedBertopic
from gpu_topics.representation.chains import digest, read_chains, run_chains
from gpu_topics.representation.step import Context
from gpu_topics.representation.weighting import ctfidf_settings, is_stock
from gpu_topics.runtime.device import Device
from gpu_topics.terms import TermSettings, find_terms
from gpu_topics.topics.result import Topics
from gpu_topics.topics.words.choice import WordSettings, describe, with_weights

SEED_TOPIC_BOOST = 1.2  # as in bertopic, where it also overrides `seed_multiplier`


@dataclass(frozen=True)
class Describer:
    """See `BERTopic` for the arguments.

    Attributes:
        as_model: Makes the estimator that a user's own representation is handed.
    """

    top_n_words: int
    diversity: float | None
    seed_topic_list: list[list[str]] | None
    ctfidf_model: Any
    representation_model: Any
    as_model: Callable[[FittedBertopic], Any]

    def check(self) -> None:
        """Raises before the long work for arguments that `describe` could not use."""
        self.read_weighting()
        for chain in read_chains(self.representation_model).values():
            for step in chain:
                step.prepare()

    def describe(self, state: FittedBertopic, embedder: Embedder, device: Device) -> FittedBertopic:
        """The state with fresh weights, words and aspects for its topics."""
        topics, settings = state.topics, self.make_word_settings(state)
        chains, is_fit = read_chains(self.representation_model), not topics.words
        if self.has_stock_weighting or not topics.term_counts.nnz:
            topics = describe(topics, settings, device)
        else:
            topics = with_weights(topics, self._weigh_terms(topics, settings), settings, device)
        state = replace(state, topics=topics)
        if not chains and not topics.memos:
            return state
        encode = partial(embedder.encode, device=device) if embedder.has_encoder else None
        memory = state.memory
        texts = memory.texts if memory and len(memory.texts) == len(topics.labels) else None
        context = Context(topics, self.as_model(state), device, encode, texts)
        rules = self.digest_rules(state.counter.settings)
        return replace(state, topics=run_chains(chains, context, rules, is_fit))

    def make_word_settings(self, state: FittedBertopic) -> WordSettings:
        settings, seeds = WordSettings(self.top_n_words, self.diversity or None), []
        if given := self.read_weighting():
            bm25, square_root = given["bm25_weighting"], given["reduce_frequent_words"]
            settings = replace(settings, bm25=bm25, square_root=square_root)
            seeds.append((given["seed_words"], given["seed_multiplier"]))
        seeds.append(
            ([word for words in self.seed_topic_list or () for word in words], SEED_TOPIC_BOOST)
        )
        if not any(words for words, _ in seeds):
            return settings
        vocabulary = state.topics.vocabulary
        multipliers = np.ones(len(vocabulary))
        for words, factor in seeds:
            spellings = [*(words or ()), *(word.lower() for word in words or ())]
            columns = find_terms(as_texts(spellings), state.counter.settings, vocabulary)
            multipliers[columns[columns >= 0]] = factor
        return replace(settings, multipliers=multipliers)

    @property
    def has_stock_weighting(self) -> bool:
        return self.ctfidf_model is None or is_stock(self.ctfidf_model)

    def read_weighting(self) -> dict[str, Any] | None:
        return None if self.ctfidf_model is None else ctfidf_settings(self.ctfidf_model)

    def digest_rules(self, settings: TermSettings) -> str:
        """A digest that changes when the user asks for other terms or weights."""
        return digest([settings.list_choices(), self.read_weighting(), self.top_n_words])

    def _weigh_terms(self, topics: Topics, settings: WordSettings) -> csr_matrix:
        model, counts = copy.deepcopy(self.ctfidf_model), topics.term_counts.copy()
        extra = (
            {"multiplier": settings.multipliers} if has_fit_parameter(model, "multiplier") else {}
        )
        weights = csr_matrix(model.fit(counts, **extra).transform(counts), dtype=np.float32)
        return weights.sorted_indices()
