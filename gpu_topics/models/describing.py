"""How `BERTopic` puts words to its topics, after the fit and after every edit."""

import copy
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.utils.validation import has_fit_parameter

from gpu_topics.corpus import as_texts
from gpu_topics.models.encoding import Encoding
from gpu_topics.representation.chains import (
    adopt_all,
    chains_from_json,
    chains_to_json,
    digest,
    read_chains,
    remember,
    run_chains,
)
from gpu_topics.representation.step import Context
from gpu_topics.representation.weighting import ClassTfidfTransformer, ctfidf_settings, is_stock
from gpu_topics.terms import find_terms
from gpu_topics.topics.result import Topics
from gpu_topics.topics.words.choice import WordSettings, describe, with_weights

SEED_TOPIC_BOOST = 1.2  # as in bertopic, where it also overrides `seed_multiplier`


class Describing(Encoding):
    top_n_words: int
    diversity: float | None
    seed_topic_list: list[list[str]] | None
    ctfidf_model: Any
    representation_model: Any

    def __getstate__(self) -> dict[str, Any]:
        # Our OpenAI keeps its key out of a pickle, and bertopic's would not.
        return super().__getstate__() | {
            "representation_model": adopt_all(self.representation_model)
        }

    def _check_describing(self) -> None:
        """Raises before the long work for arguments that `_describe` could not use."""
        self._ctfidf_settings()
        for chain in read_chains(self.representation_model).values():
            for step in chain:
                step.prepare()

    def _describe(self, topics: Topics) -> Topics:
        """These topics with fresh weights, words and aspects."""
        chains, is_fit = read_chains(self.representation_model), not topics.words
        with self._running() as device:
            settings = self._word_settings(topics)
            if self._has_stock_ctfidf or not topics.term_counts.nnz:
                topics = describe(topics, settings, device)
            else:
                topics = with_weights(topics, self._own_weights(topics, settings), settings, device)
            if not chains and not topics.memos:
                return topics
            encode = partial(self._encode, device=device) if self._has_encoder else None
            is_whole = self._memory and len(self._memory.texts) == len(topics.labels)
            texts = self._memory.texts if self._memory and is_whole else None
            context = Context(topics, self._with(topics), device, encode, texts)
            return run_chains(chains, context, self._term_rules(), is_fit)

    def _word_settings(self, topics: Topics) -> WordSettings:
        settings, seeds = WordSettings(self.top_n_words, self.diversity or None), []
        if given := self._ctfidf_settings():
            bm25, square_root = given["bm25_weighting"], given["reduce_frequent_words"]
            settings = replace(settings, bm25=bm25, square_root=square_root)
            seeds.append((given["seed_words"], given["seed_multiplier"]))
        seeds.append(
            ([word for words in self.seed_topic_list or () for word in words], SEED_TOPIC_BOOST)
        )
        if not any(words for words, _ in seeds):
            return settings
        rules, multipliers = self.counter_.settings, np.ones(len(topics.vocabulary))
        for words, factor in seeds:
            spellings = [*(words or ()), *(word.lower() for word in words or ())]
            columns = find_terms(as_texts(spellings), rules, topics.vocabulary)
            multipliers[columns[columns >= 0]] = factor
        return replace(settings, multipliers=multipliers)

    @property
    def _has_stock_ctfidf(self) -> bool:
        return self.ctfidf_model is None or is_stock(self.ctfidf_model)

    def _ctfidf_settings(self) -> dict[str, Any] | None:
        return None if self.ctfidf_model is None else ctfidf_settings(self.ctfidf_model)

    def _own_weights(self, topics: Topics, settings: WordSettings) -> csr_matrix:
        model, counts = copy.deepcopy(self.ctfidf_model), topics.term_counts.copy()
        extra = (
            {"multiplier": settings.multipliers} if has_fit_parameter(model, "multiplier") else {}
        )
        weights = csr_matrix(model.fit(counts, **extra).transform(counts), dtype=np.float32)
        return weights.sorted_indices()

    def _term_rules(self) -> str:
        """A digest that changes when the user asks for other terms or weights."""
        counting = self.counter_.settings.to_json() | {"languages": None}
        return digest([counting, self._ctfidf_settings(), self.top_n_words])

    def _saved_arguments(self) -> tuple[dict[str, Any], list[str]]:
        arguments, unsaved = super()._saved_arguments()
        is_saved = {
            "ctfidf_model": self._has_stock_ctfidf,
            "representation_model": None not in self._plain_chains().values(),
        }
        return arguments, [name for name in unsaved if not is_saved.get(name)]

    def _saved_state(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        values, arrays = super()._saved_state()
        values["ctfidf"], values["chains"] = self._ctfidf_settings(), self._plain_chains()
        values["recipes"] = {name: memo.recipe for name, memo in self.result_.memos.items()}
        return values, arrays

    def _restore_state(self, values: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
        super()._restore_state(values, arrays)
        if self.ctfidf_model is None and values["ctfidf"]:
            self.ctfidf_model = ClassTfidfTransformer(**values["ctfidf"])
        if self.representation_model is None and values["chains"]:
            self.representation_model = chains_from_json(values["chains"])
        self._topics = remember(self.result_, values["recipes"])

    def _plain_chains(self) -> dict[str, Any]:
        return chains_to_json(read_chains(self.representation_model))
