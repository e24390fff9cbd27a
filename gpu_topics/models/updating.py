"""Topics that last: new batches, refits that keep ids, and models made from several."""

import copy
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from gpu_topics.clustering.discovery import DiscoverySettings
from gpu_topics.corpus import Corpus, as_texts, build_corpus
from gpu_topics.embedding.sources import VectorSource
from gpu_topics.models.core import check_corpus
from gpu_topics.models.editing import Editing, History
from gpu_topics.models.encoding import check_dimension
from gpu_topics.runtime.arguments import check_share
from gpu_topics.runtime.device import Device, select_engine
from gpu_topics.runtime.progress import StageTimer, log
from gpu_topics.runtime.vectors import as_matrix
from gpu_topics.topics.editing.combining import combined
from gpu_topics.topics.editing.growing import grown
from gpu_topics.topics.editing.lineage import inherited, steadied
from gpu_topics.topics.editing.novelty import ComparedVectors
from gpu_topics.topics.result import Topics

CHANGE_COLUMNS = {"Change": str, "Topic": "Int64", "Previous": "Int64", "Name": str, "Count": int}


class Updating(Editing):
    engine: str
    fit: Callable[..., Self]
    _discovery_settings: Callable[[], DiscoverySettings]
    _report_cut: Callable[[VectorSource], None]

    @property
    def topics_(self) -> list[int]:
        """The topic of each training document, of all batches in order; -1 for none."""
        return super().topics_

    @topics_.setter
    def topics_(self, topics: Any) -> None:
        if not np.array_equal(topics, self.result_.labels):
            raise AttributeError(
                "topics_ cannot be set. After partial_fit it already covers all batches, so there "
                "is no need to collect it. To change labels, use update_topics(docs, topics=...)."
            )

    @property
    def new_topics_(self) -> list[int]:
        """The topics that the last `partial_fit` or `fit(previous=)` added."""
        return [topic for topic in self._history.new_topics if topic in self.result_.words]

    @property
    def topic_changes_(self) -> pd.DataFrame:
        """How `fit(previous=)` relates its topics to the earlier ones. Empty after other fits.

        Change is "kept", "new", "split" (off Previous), "merged" (into Topic) or "gone".
        """
        self.result_  # noqa: B018 (raises if not fitted)
        table = pd.DataFrame(self._history.changes, columns=list(CHANGE_COLUMNS))
        return table.astype(CHANGE_COLUMNS).sort_values(["Topic", "Previous"], ignore_index=True)

    def partial_fit(self, documents: Any, embeddings: Any = None, y: Any = None) -> Self:
        """Adds documents to the known topics, and makes new topics of themes that those lack.

        Ids and custom labels stay. `topics_` and the sizes then cover all batches so far.

        Args:
            y: As in `fit`, for the first batch only.
        """
        if isinstance(documents, str):
            documents = [documents]
            embeddings = embeddings[None] if getattr(embeddings, "ndim", 2) == 1 else embeddings
        if any(getattr(self.vectorizer_model, name, None) for name in ("decay", "delete_min_df")):
            raise ValueError(
                "Word counts never decay here, so leave decay and delete_min_df out. To forget old "
                "documents, refit on the recent ones: fit(docs, previous=model)."
            )
        if self._topics is None:
            self.fit(documents, embeddings, y=y)
            next_id = 0
        elif y is not None:
            raise ValueError("Only the first batch takes y. Use update_topics(docs, topics=...).")
        else:
            next_id = self._next_id
            self._add_batch(documents, embeddings)
        ids = self.result_.ids
        self._history = History(True, self._history.next_id, tuple(ids[ids >= next_id].tolist()))
        return self

    @classmethod
    def merge_models(
        cls, models: Iterable[Self], min_similarity: float = 0.7, embedding_model: Any = None
    ) -> Self:
        """A new model of all their documents, in order, with the first one's settings and ids.

        A later model's topic joins the nearest earlier one if the cosine of their centres is at
        least `min_similarity`, and otherwise becomes a new topic.
        """
        check_share("min_similarity", min_similarity)
        given = list(models)
        if not given or not all(isinstance(model, Updating) for model in given):
            raise TypeError("merge_models takes a list of fitted BERTopic models.")
        merged = copy.copy(given[0])
        if embedding_model is not None:
            merged.embedding_model = embedding_model
        for model in given[1:]:
            model._check_space(merged, merged.result_.centers.shape[1])
            if not merged._has_encoder:
                merged.embedding_model = model.embedding_model
            merged.encoder_name_ = merged.encoder_name_ or model.encoder_name_
            settings = merged.counter_.settings
            languages = tuple(dict.fromkeys(settings.languages + model.counter_.settings.languages))
            settings = replace(settings, languages=languages)
            merged.counter_ = replace(merged.counter_, settings=settings)
            merged._topics = combined(
                merged.result_, model.result_, min_similarity, merged._next_id, settings
            )
        merged._memory = None
        merged._history = History(merged._history.keeps_ids, merged._next_id)
        merged._adopt(merged.result_)
        return merged

    def _add_batch(self, documents: Any, embeddings: Any) -> None:
        with self._running() as device:
            settings, timer = self._discovery_settings(), StageTimer(device.end_stage)
            embeddings = None if embeddings is None else as_matrix(embeddings)
            corpus = build_corpus(as_texts(documents), embeddings)
            check_corpus(corpus)
            source = self._source(corpus, embeddings, device)
            engine, before = select_engine(self.engine, device), self.result_
            topics = grown(
                before,
                corpus,
                source,
                self.counter_,
                settings,
                self._next_id,
                device,
                engine,
                timer,
            )
            self._report_cut(source)
            with timer("represent"):
                self._adopt(topics)
            self._memory, self.timings_ = None, timer.seconds
            log.info(
                f"Added {len(corpus.text_of_row):,} documents and "
                f"{topics.count - before.count:,} new topics."
            )

    def _compared(
        self, previous: Any, source: VectorSource, corpus: Corpus, y: Any, device: Device
    ) -> VectorSource:
        """The source for a fit, which with `previous` also notes where that puts each text."""
        if previous is None:
            return source
        if not isinstance(previous, Updating):
            raise TypeError(
                f"previous must be a fitted BERTopic, as from load(path), not {previous!r:.60}."
            )
        if y is not None:
            raise ValueError("y and previous both say what the topics' ids are. Give one.")
        previous._check_space(self, source.dimension)
        return ComparedVectors(source, len(corpus.texts), previous.result_, device)

    def _steadied(self, topics: Topics, source: VectorSource, corpus: Corpus) -> Topics:
        """Topics that the user defined, by a clusterer, a number or names, stay as found."""
        is_grouped = topics.count < topics.level_sizes[0]
        is_free = is_grouped and self.nr_topics in (None, "auto") and not topics.custom_names
        if is_free and isinstance(source, ComparedVectors):
            return steadied(topics, source, corpus)
        return topics

    def _inherit(self, previous: Any, source: VectorSource, corpus: Corpus, y: Any) -> None:
        """Ends a fit that read from `_compared`."""
        self._history = History(keeps_ids=y is not None)
        if isinstance(source, ComparedVectors):
            next_id = previous._next_id
            self._topics, changes = inherited(self.result_, source, corpus, next_id)
            new = tuple(c.topic for c in changes if c.kind == "new" and c.topic is not None)
            self._history = History(True, next_id, new, tuple(changes))

    def _check_space(self, other: "Updating", dimension: int) -> None:
        """Vectors of `other`, which have this dimension, must compare with this model's."""
        check_dimension(dimension, self.result_.centers.shape[1], "the other model's")
        # A model goes by the same last name with or without its owner, and in any folder.
        if len({Path(name).name for name in (self.encoder_name_, other.encoder_name_) if name}) > 1:
            raise ValueError(
                f"One model embeds with {self.encoder_name_} and the other with "
                f"{other.encoder_name_}, so their topics cannot be compared. "
                "Give both the same embedding_model."
            )
