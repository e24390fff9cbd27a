"""`BERTopic`: topics from embeddings, under the bertopic package's names."""

import copy
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np

from gpu_topics.clustering.discovery import DiscoverySettings
from gpu_topics.clustering.guidance import Guidance, read_labels
from gpu_topics.clustering.landmarks import assign_in_batches
from gpu_topics.corpus import Corpus, as_texts, build_corpus, nonblank_corpus
from gpu_topics.corpus.chunks import split_chunks
from gpu_topics.embedding import DEFAULT_MAX_WINDOWS, default_model, warn_about_cut
from gpu_topics.embedding.shards import open_folder
from gpu_topics.embedding.sources import EncodedVectors, GivenVectors, KeptVectors, VectorSource
from gpu_topics.models import plugins
from gpu_topics.models.base import TopicModel
from gpu_topics.models.core import FitMemory, check_corpus
from gpu_topics.models.describing import Describing
from gpu_topics.models.encoding import check_dimension
from gpu_topics.models.outliers import Outliers
from gpu_topics.models.scaling import Scaling, is_lazy
from gpu_topics.models.updating import Updating
from gpu_topics.runtime.arguments import (
    check_choice,
    check_share,
    check_whole,
    refuse_images,
    seed_from,
)
from gpu_topics.runtime.device import Device, select_engine
from gpu_topics.runtime.progress import StageTimer, log
from gpu_topics.runtime.vectors import as_matrix
from gpu_topics.terms import TermSettings, resolve_languages
from gpu_topics.topics.assembly import for_rows
from gpu_topics.topics.fitting import fit_topics
from gpu_topics.topics.probabilities import topic_probabilities
from gpu_topics.topics.result import Topics, with_topic_count


class BERTopic(Scaling, Outliers, Updating, Describing, TopicModel):
    """Finds topics by embedding documents, laying out their kNN graph and clustering it.

    Args:
        language: "auto", "multilingual", a language's name or code, or a list of them. It chooses
            the default embedding model, the stop words and the word segmenter.
        top_n_words: Words kept for each topic.
        n_gram_range: The fewest and the most words in a term.
        min_topic_size: The fewest distinct documents in a topic of the finest level. By default
            10, less under 200 documents, and one in 5,000 above 50,000.
        nr_topics: Exactly this many topics besides -1. None and "auto" choose from the data.
        low_memory: Keep none of the fit's work for later calls on the same documents.
        calculate_probabilities: Give a probability for every topic, not only a document's own.
        seed_topic_list: Lists of words. Documents near a list are drawn together.
        zeroshot_topic_list: Names of topics that take every document at least
            `zeroshot_min_similarity` (cosine) from them. The rest are clustered.
        embedding_model: A hub name, a folder, a SentenceTransformer or an object with `encode`.
        umap_model: Any reducer with `fit` and `transform`.
        hdbscan_model: Any clusterer with `fit` and `labels_`. Its labels are kept.
        vectorizer_model: A CountVectorizer, in place of our word rules.
        ctfidf_model: A `ClassTfidfTransformer`.
        representation_model: A representation, a list of them, or a dict of named aspects.
        verbose: Whether to show progress bars and say what was chosen. Warnings always show.
        n_neighbors, n_components, min_dist: UMAP's.
        min_samples: HDBSCAN's; 5 by default.
        diversity: From 0 to 1, how much MMR prefers unlike words. 0 or None turns it off.
        outliers: "auto" gives -1 to what fits no topic, "none" assigns every non-blank document,
            and "hdbscan" keeps HDBSCAN's own labels.
        max_windows: A long text is the mean of at most this many of the encoder's windows.
        device: "auto", "cpu", "cuda" or like "cuda:1".
        engine: What runs UMAP and HDBSCAN on a GPU: "cuml", "builtin", or "auto" for cuML where
            it is installed.
        max_memory: Bytes, or like "16GB", that the fit may use on its device; by default 70%.
        random_state: The same seed gives the same result on the same device; None draws one.
        work_dir: A folder that keeps the fit's embeddings, so that a rerun embeds only what is new.
        client: A Dask client, whose workers then do the fit. `device` and `max_memory` are theirs.

    Attributes:
        timings_: Seconds for each stage of the fit.
        device_, engine_, languages_, encoder_name_: What the fit used.
    """

    def __init__(
        self,
        language: str | Sequence[str] | None = "auto",
        top_n_words: int = 10,
        n_gram_range: tuple[int, int] = (1, 1),
        min_topic_size: int | None = None,
        nr_topics: int | str | None = None,
        low_memory: bool = False,
        calculate_probabilities: bool = False,
        seed_topic_list: list[list[str]] | None = None,
        zeroshot_topic_list: list[str] | None = None,
        zeroshot_min_similarity: float = 0.7,
        embedding_model: Any = None,
        umap_model: Any = None,
        hdbscan_model: Any = None,
        vectorizer_model: Any = None,
        ctfidf_model: Any = None,
        representation_model: Any = None,
        verbose: bool = True,
        *,
        n_neighbors: int = 15,
        n_components: int = 5,
        min_dist: float = 0.0,
        min_samples: int | None = None,
        diversity: float | None = 0.05,
        outliers: str = "auto",
        max_windows: int = DEFAULT_MAX_WINDOWS,
        device: str = "auto",
        engine: str = "auto",
        max_memory: int | str | None = None,
        random_state: int | None = 0,
        work_dir: str | Path | None = None,
        client: Any = None,
    ) -> None:
        self.language = language
        self.top_n_words = top_n_words
        self.n_gram_range = n_gram_range
        self.min_topic_size = min_topic_size
        self.nr_topics = nr_topics
        self.low_memory = low_memory
        self.calculate_probabilities = calculate_probabilities
        self.seed_topic_list = seed_topic_list
        self.zeroshot_topic_list = zeroshot_topic_list
        self.zeroshot_min_similarity = zeroshot_min_similarity
        self.embedding_model = embedding_model
        self.umap_model = umap_model
        self.hdbscan_model = hdbscan_model
        self.vectorizer_model = vectorizer_model
        self.ctfidf_model = ctfidf_model
        self.representation_model = representation_model
        self.verbose = verbose
        self.n_neighbors = n_neighbors
        self.n_components = n_components
        self.min_dist = min_dist
        self.min_samples = min_samples
        self.diversity = diversity
        self.outliers = outliers
        self.max_windows = max_windows
        self.device = device
        self.engine = engine
        self.max_memory = max_memory
        self.random_state = random_state
        self.work_dir = work_dir
        self.client = client

    def fit(
        self,
        documents: Any,
        embeddings: Any = None,
        images: None = None,
        y: Any = None,
        *,
        previous: Any = None,
    ) -> Self:
        """Finds the topics. If it fails, an earlier fit stays as it was.

        Args:
            documents: A sequence or column of strings. Missing and blank ones get topic -1.
            embeddings: (documents, dimension) in NumPy, a memory map, torch or CuPy.
            y: A topic for each document, kept as given. Those with -1 are left to the model.
            previous: An earlier model whose ids and custom labels carry over; see `topic_changes_`.
        """
        refuse_images(images)
        draft = copy.copy(self)
        with self._running() as device:
            if self.client is None:
                draft._fit(documents, embeddings, y, previous, device)
            else:
                given = {"embeddings": embeddings, "y": y, "previous": previous}
                draft._fit_on_workers(documents, device, **given)
        self.__dict__.update(draft.__dict__)
        return self

    def fit_transform(
        self,
        documents: Any,
        embeddings: Any = None,
        images: None = None,
        y: Any = None,
        *,
        previous: Any = None,
    ) -> tuple[list[int], np.ndarray]:
        """`fit`, then `topics_` and `probabilities_`."""
        self.fit(documents, embeddings, images, y, previous=previous)
        return self.result_.labels.tolist(), self.probabilities_

    def transform(
        self, documents: Any, embeddings: Any = None, images: None = None
    ) -> tuple[list[int], np.ndarray]:
        """The topic and probability of each document, or of one string, by the nearest landmark.

        A Dask Series gives two lazy Dask Series.
        """
        refuse_images(images)
        topics = self.result_
        assert topics.landmarks is not None
        if is_lazy(documents):
            return self._transform_lazily(documents, embeddings)
        if isinstance(documents, str):
            documents = [documents]
            embeddings = embeddings[None] if getattr(embeddings, "ndim", 2) == 1 else embeddings
        texts = as_texts(documents)
        if embeddings is None:
            corpus = build_corpus(texts)
        else:
            embeddings = as_matrix(embeddings)
            corpus = nonblank_corpus(texts, embeddings)
        with self._running() as device:
            plain = self._source(corpus, embeddings, device)
            kept = (
                KeptVectors(plain, len(corpus.texts), device)
                if self.calculate_probabilities
                else None
            )
            positions = np.arange(len(corpus.texts))
            assignment = assign_in_batches(kept or plain, positions, topics.landmarks, device)
            self._report_cut(plain)
            leaves, probabilities = for_rows(assignment, corpus.text_of_row)
            labels = topics.topic_of_leaf[leaves]
            if kept:
                probabilities = topic_probabilities(kept.for_rows(corpus), labels, topics, device)
        return labels.tolist(), probabilities

    @property
    def probabilities_(self) -> np.ndarray:
        """(documents,) from 0 to 1, how firmly each belongs to its topic.

        With `calculate_probabilities`, (documents, topics besides -1) in rows that sum to 1.
        """
        if self._memory is None or self._memory.vectors is None:
            return super().probabilities_
        return self._cached("probabilities", self._probability_matrix)

    @property
    def levels_(self) -> list[np.ndarray]:
        """Nested labelings of the training documents, from fine to coarse."""
        topics = self.result_
        return [topics.grouping(count)[topics.leaf_of_row] for count in topics.level_sizes]

    @property
    def level_(self) -> int:
        """Which of `levels_` this model is at."""
        return self.result_.level_sizes.index(self.result_.count)

    @property
    def languages_(self) -> tuple[str, ...]:
        return self.counter_.settings.languages

    def at_level(self, level: int) -> Self:
        """The model at one of `levels_`, with no refit. This model stays as it is."""
        sizes = self.result_.level_sizes
        if not -len(sizes) <= level < len(sizes):
            raise IndexError(f"There is no level {level}. The levels have {list(sizes)} topics.")
        return self._with(with_topic_count(self.result_, sizes[level], self._describe))

    def _fit(self, documents: Any, embeddings: Any, y: Any, previous: Any, device: Device) -> None:
        settings = self._discovery_settings()
        self.device_, self.engine_ = device.describe(), select_engine(self.engine, device)
        timer = StageTimer(device.end_stage)
        with timer("corpus"):
            texts = as_texts(documents)
            embeddings = None if embeddings is None else as_matrix(embeddings)
            labels, names = (None, {}) if y is None else read_labels(y)
            corpus = build_corpus(texts, embeddings, labels)
            check_corpus(corpus)
            languages = resolve_languages(self.language, corpus.texts)
            term_settings = TermSettings(languages, self.n_gram_range)
            self.counter_ = plugins.term_counter(term_settings, self.vectorizer_model)
            chunks = split_chunks(corpus.texts) if embeddings is None else None
        with timer("embed"):
            plain = self._training_source(corpus, embeddings, chunks, device)
            guidance = self._guidance(corpus, labels, names, device)
        kept = (
            KeptVectors(plain, len(corpus.texts), device) if self.calculate_probabilities else None
        )
        source = self._compared(previous, kept or plain, corpus, y, device)
        count_terms = partial(self.counter_.learn, corpus.texts, corpus.copies, chunks)
        fit = fit_topics(
            corpus, source, count_terms, guidance, settings, device, self.engine_, timer
        )
        self._report_cut(plain)
        vectors = kept.for_rows(corpus) if kept else None
        self._memory = FitMemory(texts, corpus, fit.counts.matrix, fit.neighborhood, vectors)
        with timer("represent"):
            self._topics = self._at_wanted_count(self._steadied(fit.topics, source, corpus))
            self._inherit(previous, source, corpus, y)
        if self.low_memory and not kept:
            self._memory = None
        self.timings_ = timer.seconds
        self._report_result()

    def _discovery_settings(self) -> DiscoverySettings:
        check_whole("top_n_words", self.top_n_words, 1)
        check_whole("min_topic_size", self.min_topic_size, 2, None)
        check_whole("nr_topics", self.nr_topics, 1, None, "auto")
        check_whole("n_neighbors", self.n_neighbors, 2)
        check_whole("n_components", self.n_components, 1)
        check_whole("min_samples", self.min_samples, 1, None)
        check_whole("max_windows", self.max_windows, 1)
        check_share("min_dist", self.min_dist)
        check_share("diversity", self.diversity, None)
        check_share("zeroshot_min_similarity", self.zeroshot_min_similarity)
        check_choice("outliers", self.outliers, ("auto", "none", "hdbscan"))
        self._check_describing()
        settings = DiscoverySettings(
            n_neighbors=self.n_neighbors,
            n_components=self.n_components,
            min_dist=self.min_dist,
            min_topic_size=self.min_topic_size,
            min_samples=self.min_samples,
            outliers=self.outliers,
            wanted_topics=self._wanted_count or 1,
            seed=seed_from(self.random_state),
        )
        settings = plugins.with_reducer(settings, self.umap_model)
        return plugins.with_clusterer(settings, self.hdbscan_model)

    @property
    def _wanted_count(self) -> int | None:
        return None if self.nr_topics in (None, "auto") else int(self.nr_topics)

    def _training_source(
        self, corpus: Corpus, embeddings: Any, chunks: Any, device: Device
    ) -> VectorSource:
        self.encoder_name_ = default_model(self.languages_) if embeddings is None else None
        if self._has_encoder:
            self.encoder_name_ = self._encoder(device).name
        origin = self.encoder_name_ or "your model" if embeddings is None else "as given"
        log.info(
            f"Language: {', '.join(self.languages_)}. Embeddings: {origin}. "
            f"Device: {self.device_}. Engine: {self.engine_}."
        )
        if embeddings is None:
            encoder = self._encoder(device)
            folder = open_folder(self.work_dir, encoder, self.max_windows)
            return EncodedVectors(encoder, corpus.texts, self.max_windows, chunks, folder)
        if self._has_encoder:
            dimension = self._encoder(device).dimension
            check_dimension(embeddings.shape[1], dimension, "those of embedding_model")
        return GivenVectors(embeddings, corpus.first_row, device)

    def _guidance(
        self, corpus: Corpus, labels: np.ndarray | None, names: dict[int, str], device: Device
    ) -> Guidance:
        is_complete = plugins.takes_labels(self.hdbscan_model)
        if is_complete and labels is None:
            raise ValueError(
                "This hdbscan_model only passes labels on: give them as fit(docs, y=)."
            )
        if labels is not None and self.zeroshot_topic_list:
            raise ValueError("y and zeroshot_topic_list both say what the topics are. Give one.")
        named = seeds = None
        if self.zeroshot_topic_list:
            named = self._encode(self.zeroshot_topic_list, device, "zeroshot_topic_list")
            names = dict(enumerate(self.zeroshot_topic_list))
        if self.seed_topic_list:
            if any(isinstance(words, str) for words in self.seed_topic_list):
                raise TypeError('seed_topic_list takes lists of words, as in [["card", "pin"]].')
            seeds = self._encode(map(" ".join, self.seed_topic_list), device, "seed_topic_list")
        labels = None if labels is None else labels[corpus.first_row]
        return Guidance(labels, is_complete, named, self.zeroshot_min_similarity, names, seeds)

    def _at_wanted_count(self, topics: Topics) -> Topics:
        wanted, finest = self._wanted_count or topics.count, topics.level_sizes[0]
        if wanted > finest:
            log.warning(
                f"nr_topics={wanted} was asked for, but the documents form only {finest} distinct "
                "groups. More documents or a lower min_topic_size may give more."
            )
        return self._describe(with_topic_count(topics, min(wanted, finest), lambda same: same))

    def _probability_matrix(self) -> np.ndarray:
        assert self._memory is not None and self._memory.vectors is not None
        topics = self.result_
        with self._running() as device:
            return topic_probabilities(self._memory.vectors, topics.labels, topics, device)

    def _report_cut(self, source: VectorSource) -> None:
        if isinstance(source, EncodedVectors):
            warn_about_cut(source.cut, len(source.texts), self.max_windows)

    def _report_result(self) -> None:
        topics = self.result_
        if not len(topics.vocabulary):
            log.warning("The documents hold no content words, so the topics have none.")
        log.info(
            f"Found {topics.count:,} topics in {len(topics.labels):,} documents, "
            f"{np.mean(topics.labels < 0):.1%} of them outliers, "
            f"in {sum(self.timings_.values()):.1f} s."
        )

    def _saved_state(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        values, arrays = super()._saved_state()
        return {**values, "engine": self.engine_}, arrays

    def _restore_state(self, values: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
        super()._restore_state(values, arrays)
        self.engine_ = values["engine"]
