"""The methods that change a fitted `BERTopic`'s topics, under the bertopic package's names."""

import copy
from collections.abc import Iterable, Sized
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa

from gpu_topics.clustering.guidance import read_labels
from gpu_topics.corpus import Corpus, build_corpus, check_rows
from gpu_topics.models import plugins
from gpu_topics.models.base import TopicModel
from gpu_topics.models.core import FitMemory, check_corpus
from gpu_topics.models.describing import Describing
from gpu_topics.runtime.arguments import check_whole, refuse_images
from gpu_topics.runtime.device import Device
from gpu_topics.runtime.progress import log, verbosity
from gpu_topics.runtime.vectors import as_matrix
from gpu_topics.terms import TermCounts, TermSettings
from gpu_topics.terms.counter import TermCounter
from gpu_topics.topics.editing.lineage import Change
from gpu_topics.topics.editing.regrouping import merged, natural_count, reduced
from gpu_topics.topics.editing.relabelling import recounted, relabelled, relocated
from gpu_topics.topics.result import Topics


class History(NamedTuple):
    """What a model remembers of its earlier topics."""

    keeps_ids: bool = False  # else ids are ranks by size, which edits renew as bertopic's do
    next_id: int = 0  # no earlier topic had this id or a higher one
    new_topics: tuple[int, ...] = ()
    changes: tuple[Change, ...] = ()


class Editing(Describing, TopicModel):
    n_gram_range: tuple[int, int]
    nr_topics: int | str | None
    low_memory: bool
    vectorizer_model: Any
    _history = History()

    def merge_topics(self, docs: Any, topics_to_merge: Iterable[Any], images: None = None) -> None:
        """Makes one topic of several. The first that has a custom label gives it.

        Args:
            docs: The training documents, or None: the model has their counts.
            topics_to_merge: Ids, as in [1, 2], or groups of them, as in [[1, 2], [3, 4]].
        """
        refuse_images(images)
        self._check_documents(docs)
        given = list(topics_to_merge)
        is_nested = any(isinstance(item, Iterable) for item in given)
        groups = [self._known_ids(group) for group in (given if is_nested else [given])]
        if any(-1 in group[1:] and group[0] != -1 for group in groups):
            raise ValueError(
                "The outliers cannot join a topic as a whole. Assign them with reduce_outliers, "
                "or use delete_topics to make outliers of a topic."
            )
        self._adopt(merged(self.result_, list(filter(None, groups)), self._history.keeps_ids))

    def delete_topics(self, topics_to_delete: Iterable[int]) -> None:
        """Gives -1 to the documents of these topics, and to new documents like them."""
        group = [-1, *self._known_ids(topics_to_delete)]
        self._adopt(merged(self.result_, [group], self._history.keeps_ids))

    def reduce_topics(
        self, docs: Any, nr_topics: int | str = 20, images: None = None, use_ctfidf: bool = False
    ) -> Self:
        """Merges topics along the model's merge order.

        Args:
            docs: The training documents, or None: the model has their counts.
            nr_topics: How many to leave besides -1, or "auto" to merge only what belongs together.
        """
        refuse_images(images)
        self._check_documents(docs)
        check_whole("nr_topics", nr_topics, 1, "auto")
        topics = self.result_
        count = natural_count(topics) if nr_topics == "auto" else int(nr_topics)
        if count >= topics.count:
            with verbosity(self.verbose):
                log.info(f"The {topics.count} topics stay as they are. For more, see at_level.")
        elif use_ctfidf:
            raise ValueError(
                "Topics merge by their documents' neighbours, not by c-TF-IDF. Leave use_ctfidf "
                "out, or choose the groups yourself and pass them to merge_topics."
            )
        else:
            self._adopt(reduced(topics, count, self._history.keeps_ids))
        self.nr_topics = nr_topics
        return self

    def update_topics(
        self,
        docs: Any,
        images: None = None,
        topics: Any = None,
        top_n_words: int | None = None,
        n_gram_range: tuple[int, int] | None = None,
        vectorizer_model: Any = None,
        ctfidf_model: Any = None,
        representation_model: Any = None,
        *,
        embeddings: Any = None,
    ) -> None:
        """Finds the topics' words again. Settings that are given replace the model's own.

        Args:
            docs: The training documents, or other texts for the same rows.
            topics: A new id for each document, which `topics_` then holds as given.
            embeddings: Those of `docs`. They are read only if `topics` differ so much from the
                fit's that `transform` must learn them anew.
        """
        refuse_images(images)
        check_whole("top_n_words", top_n_words, 1, None)
        texts = self._training_texts(docs)
        labels = None if topics is None else read_topics(topics, len(texts))
        embeddings = None if embeddings is None else as_matrix(embeddings)
        check_rows(len(texts), embeddings=embeddings)
        given = {
            "top_n_words": top_n_words,
            "n_gram_range": n_gram_range,
            "vectorizer_model": vectorizer_model,
            "ctfidf_model": ctfidf_model,
            "representation_model": representation_model,
        }
        draft = copy.copy(self)
        draft.__dict__.update({name: value for name, value in given.items() if value is not None})
        with self._running() as device:
            draft._check_describing()
            draft._choose_counter(n_gram_range, vectorizer_model)
            result, memory = self.result_, self._memory
            is_same = memory is not None and texts.equals(memory.texts)
            corpus = memory.corpus if memory and is_same else build_corpus(texts)
            if not len(corpus.texts):
                check_corpus(corpus)
            is_relabelled = labels is not None and not np.array_equal(labels, result.labels)
            if is_relabelled:
                result = self._relabel(labels, corpus, embeddings, device)
            if memory and is_same and draft.counter_ is self.counter_:
                counts = TermCounts(memory.counts, result.vocabulary)
            else:
                counts = draft.counter_.learn(corpus.texts, corpus.copies)
                draft._remember(texts, corpus, counts, is_same)
            if is_relabelled or draft._memory is not memory or memory is None:
                result = recounted(result, corpus, counts, device)
        draft._adopt(result)
        self.__dict__.update(vars(draft))

    def _choose_counter(self, n_gram_range: tuple[int, int] | None, vectorizer: Any) -> None:
        counter = self.counter_
        if vectorizer is not None:
            own_range = getattr(vectorizer, "ngram_range", None)
            if n_gram_range is not None and tuple(n_gram_range) != own_range:
                raise ValueError(
                    f"n_gram_range is {n_gram_range}, but vectorizer_model has {own_range}. "
                    "Set the range on the vectorizer alone."
                )
            defaults = TermSettings(counter.settings.languages, self.n_gram_range)
            self.counter_ = plugins.term_counter(defaults, vectorizer)
        elif n_gram_range is not None:
            settings = replace(counter.settings, ngram_range=n_gram_range)
            if self.vectorizer_model is not None:
                self.vectorizer_model = copy.copy(self.vectorizer_model)
                self.vectorizer_model.ngram_range = settings.ngram_range
            if counter.needs_vectorizer:
                self.counter_ = TermCounter(settings, self.vectorizer_model, True)
            elif settings != counter.settings:
                self.counter_ = TermCounter(settings)

    def _relabel(self, labels: Any, corpus: Corpus, embeddings: Any, device: Device) -> Topics:
        if labels[corpus.first_row].max() < 0:
            raise ValueError("topics gives -1 to every document, so there would be no topic.")
        result, is_faithful = relabelled(self.result_, labels, corpus)
        if is_faithful:
            return result
        if embeddings is None and self._memory is not None:
            embeddings = self._memory.vectors
        if embeddings is not None or self._has_encoder:
            return relocated(result, corpus, self._source(corpus, embeddings, device), device)
        log.warning(
            "These labels cut across the fitted topics. topics_ holds them, but for transform to "
            "learn them too, pass embeddings= to update_topics."
        )
        return result

    def _remember(self, texts: pa.Array, corpus: Corpus, counts: TermCounts, is_same: bool) -> None:
        vectors = self._memory.vectors if self._memory else None
        near = self._memory.neighborhood if self._memory and is_same else None
        is_dropped = self.low_memory and vectors is None
        self._memory = (
            None if is_dropped else FitMemory(texts, corpus, counts.matrix, near, vectors)
        )

    def _adopt(self, topics: Topics) -> None:
        """Describes these topics and makes them the model's."""
        history = self._history._replace(next_id=self._next_id)
        self._topics, self._history = self._describe(topics), history

    @property
    def _next_id(self) -> int:
        return max(self._history.next_id, int(self.result_.ids[-1]) + 1)

    def _known_ids(self, topics: Any) -> list[int]:
        if not isinstance(topics, Iterable) or isinstance(topics, str):
            raise TypeError(f"Give topics as a list of ids, such as [1, 2], not {topics!r}.")
        return [-1 if topic == -1 else self._known(topic) for topic in topics]

    def _check_documents(self, docs: Any) -> None:
        """For edits that never read `docs`, where a wrong value still shows a mistake."""
        is_right = isinstance(docs, Sized) and len(docs) == len(self.result_.leaf_of_row)
        if docs is not None and not is_right:
            self._training_texts(docs)

    def _saved_state(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        values, arrays = super()._saved_state()
        return {**values, "history": self._history._asdict()}, arrays

    def _restore_state(self, values: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
        super()._restore_state(values, arrays)
        stored = History(**values.get("history", {}))
        changes = tuple(Change(*change) for change in stored.changes)
        self._history = stored._replace(new_topics=tuple(stored.new_topics), changes=changes)


def read_topics(topics: Any, documents: int) -> np.ndarray:
    """The argument `topics`: an id for each document."""
    labels, names = read_labels(topics)
    if names:
        raise TypeError(
            f"topics must hold integer ids, not values such as {names[0]!r}. "
            "To name topics, use set_topic_labels."
        )
    check_rows(documents, topics=labels)
    return labels
