"""`BERTopic`: topics from embeddings, under the bertopic package's names."""

import copy
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from gpu_topics.corpus import as_texts, check_rows
from gpu_topics.embedding import DEFAULT_MAX_WINDOWS, EncoderOptions, Provenance
from gpu_topics.models.assigning import assign_documents, find_mentions
from gpu_topics.models.bertopic import taxonomy
from gpu_topics.models.bertopic.describer import Describer
from gpu_topics.models.bertopic.editing import (
    check_documents,
    choose_counter,
    combine_states,
    find_texts_to_relabel,
    read_ids,
    read_merges,
    read_topics,
    revise_topics,
)
from gpu_topics.models.bertopic.embedder import Embedder
from gpu_topics.models.bertopic.fitting import end_first_batch, fit_batch, fit_here
from gpu_topics.models.bertopic.outliers import STRATEGIES, Score, choose_score, replace_outliers
from gpu_topics.models.bertopic.passages import (
    fit_passage_batch,
    fit_passages,
    refuse_with_passages,
    spread_labels,
)
from gpu_topics.models.bertopic.plan import Plan, make_plan
from gpu_topics.models.bertopic.saving import (
    name_encoder,
    pack_model,
    read_bertopic_arguments,
    read_bertopic_state,
    unpack_model,
)
from gpu_topics.models.bertopic.searching import find_documents
from gpu_topics.models.bertopic.space import EmbeddingSpace
from gpu_topics.models.bertopic.state import FittedBertopic, History
from gpu_topics.models.bertopic.workers import fit_on_workers, is_lazy, make_job, refuse_on_workers
from gpu_topics.models.plots import Plots
from gpu_topics.models.stages import (
    DefaultHDBSCAN,
    DefaultUMAP,
    DefaultVectorizer,
    StageArgument,
    read_arguments,
)
from gpu_topics.representation.chains import adopt_all
from gpu_topics.runtime.arguments import (
    check_choice,
    check_share,
    check_whole,
    pick_fields,
    refuse_images,
)
from gpu_topics.runtime.errors import InputError
from gpu_topics.runtime.progress import log, verbosity
from gpu_topics.topics.editing import regrouping
from gpu_topics.topics.editing.grouping import assign_groups
from gpu_topics.topics.mapper import TopicMapper
from gpu_topics.topics.mentions import DocumentTopics
from gpu_topics.topics.probabilities import topic_probabilities
from gpu_topics.topics.result import Topics, cut_topics
from gpu_topics.topics.storage import Saved, write_model
from gpu_topics.topics.storage.bertopic_folder import BertopicFolder

CHANGE_COLUMNS = {"Change": str, "Topic": "Int64", "Previous": "Int64", "Name": str, "Count": int}


class BERTopic(Plots[FittedBertopic]):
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
        embedding_model: A hub name, a folder, a SentenceTransformer, a `BaseEmbedder`, a
            scikit-learn or transformers pipeline, or an object with `encode`.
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
        precision, prompt, revision, truncate_dim, trust_remote_code: How the encoder is loaded and
            run; see `embed`. After the fit, what these leave open stays as it was in the fit.
        extra_stop_words: Words and phrases to drop, besides the language's.
        keep_words: Words and phrases that are each one term, whatever the word rules say.
        unit: "passage" finds the topics of sentences, and of clauses in Chinese, so that a
            document can have several; see `mentions`.
        keep_recurring_lines: Also read the lines that many documents have word for word, such as
            footers. By default they are left out.
        device: "auto", "cpu", "cuda" or like "cuda:1".
        engine: What runs UMAP and HDBSCAN on a GPU: "cuml", "builtin", or "auto" for cuML where
            it is supported and fast.
        max_memory: Bytes, or like "16GB", that the fit may use on its device; by default 70%.
        random_state: The same seed gives the same result on the same device; None draws one.
        work_dir: A folder that keeps the fit's embeddings, so that a rerun embeds only what is new.
        client: A Dask client, whose workers then do the fit. `device` and `max_memory` are theirs.
    """

    umap_model = StageArgument(DefaultUMAP)
    hdbscan_model = StageArgument(DefaultHDBSCAN)
    vectorizer_model = StageArgument(DefaultVectorizer)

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
        precision: str = "auto",
        prompt: str | None = None,
        revision: str | None = None,
        truncate_dim: int | None = None,
        trust_remote_code: bool = False,
        extra_stop_words: Sequence[str] | None = None,
        keep_words: Sequence[str] | None = None,
        unit: str = "document",
        keep_recurring_lines: bool = False,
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
        self.precision = precision
        self.prompt = prompt
        self.revision = revision
        self.truncate_dim = truncate_dim
        self.trust_remote_code = trust_remote_code
        self.extra_stop_words = extra_stop_words
        self.keep_words = keep_words
        self.unit = unit
        self.keep_recurring_lines = keep_recurring_lines
        self.device = device
        self.engine = engine
        self.max_memory = max_memory
        self.random_state = random_state
        self.work_dir = work_dir
        self.client = client

    # Fitting and assigning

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
            embeddings: (documents, dimension) in NumPy, a memory map, torch, CuPy or SciPy.
            y: A topic for each document, kept as given. Those with -1 are left to the model.
            previous: An earlier model whose ids and custom labels carry over; see `topic_changes_`.
        """
        refuse_images(images)
        if previous is not None and not isinstance(previous, BERTopic):
            raise TypeError(
                f"previous must be a fitted BERTopic, as from load(path), not {previous!r:.60}."
            )
        self._state = self._fit_anew(documents, embeddings, y, previous)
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

    def partial_fit(self, documents: Any, embeddings: Any = None, y: Any = None) -> Self:
        """Adds documents to the known topics, and makes new topics of themes that those lack.

        Ids and custom labels stay. `topics_` and the sizes then cover all batches so far.
        An `hdbscan_model` that has `partial_fit` labels every batch itself.

        Args:
            y: As in `fit`, for the first batch only.
        """
        documents, embeddings = _as_batch(documents, embeddings)
        if (before := self._state) is None:
            state = self._fit_anew(documents, embeddings, y, None, is_batch=True)
        elif y is not None:
            raise InputError("Only the first batch takes y. Use update_topics(docs, topics=...).")
        else:
            with self._running() as device:
                plan = self._make_plan(self._embedder).for_batches(before.topics.centers.shape[1])
                if before.splitter:
                    refuse_with_passages(embeddings=embeddings)
                    state = fit_passage_batch(before, plan, documents, device)
                else:
                    state = fit_batch(before, plan, documents, embeddings, device)
        ids = state.topics.ids
        new = tuple(ids[ids >= (before.next_id if before else 0)].tolist())
        self._state = replace(state, history=History(True, state.history.next_id, new))
        return self

    def transform(
        self, documents: Any, embeddings: Any = None, images: None = None
    ) -> tuple[list[int], np.ndarray]:
        """The topic and probability of each document, or of one string, by the nearest landmark.

        A Dask Series gives two lazy Dask Series.
        """
        refuse_images(images)
        topics, space = self.result_, self._space
        if is_lazy(documents):
            from gpu_topics.distributed.lazy import lazy_topics

            unit = "passage" if self._fitted.splitter else None
            self._refuse_on_workers("a Dask Series", embeddings=embeddings, unit=unit)
            job = make_job(space.embedder, self.device, self.max_memory, self.work_dir)
            return lazy_topics(documents, job, topics)
        documents, embeddings = _as_batch(documents, embeddings)
        if self._fitted.splitter:
            refuse_with_passages(embeddings=embeddings)
        texts, embeddings = as_texts(documents), space.read_embeddings(embeddings)
        with self._running() as device:
            (leaves, probabilities), vectors = assign_documents(
                self._fitted, space, texts, embeddings, device, self.calculate_probabilities
            )
            labels = topics.topic_of_leaf[leaves]
            if vectors is not None:
                probabilities = topic_probabilities(vectors, labels, topics, device, probabilities)
        return labels.tolist(), probabilities

    def find_documents(
        self, query: Any, docs: Any, embeddings: Any = None, top_n: int = 20
    ) -> pd.DataFrame:
        """The documents nearest in meaning to a text, by an exact search.

        Args:
            query: A text, or its embedding.
            docs: Those to search: the training documents or any others.
            embeddings: One for each document. They spare the encoder's work.

        Returns:
            Row, cosine Similarity, Topic and Document for the best `top_n`, the nearest first.

        Example:
            >>> model.find_documents("charged twice", docs, embeddings, top_n=5)
        """
        check_whole("top_n", top_n, 1)
        texts, embeddings = as_texts(docs), self._space.read_embeddings(embeddings)
        with self._running() as device:
            return find_documents(self._space, query, texts, embeddings, top_n, device)

    def mentions(self, docs: Any) -> pd.DataFrame:
        """The topic of each passage of some documents: a sentence, or a clause in Chinese.

        It works best after a fit with `unit="passage"`.

        Args:
            docs: The training documents, or others.

        Returns:
            A row for each passage: its document's Row, its Start and End there, and its Text,
            Topic and Probability.

        Example:
            >>> model.mentions(["The parcel came late. The soup was cold."]).Topic.tolist()
            [3, 7]
        """
        texts = as_texts(_as_batch(docs, None)[0])
        with self._running() as device:
            return find_mentions(self._fitted, self._space, texts, device).tabulate(self.result_)

    # What a fit leaves

    @property
    def topics_(self) -> list[int]:
        """The topic of each training document, of all batches in order; -1 for none."""
        return super().topics_

    @topics_.setter
    def topics_(self, topics: Any) -> None:
        if (texts := find_texts_to_relabel(self._fitted, topics)) is not None:
            self.update_topics(texts, topics=topics)

    @property
    def topic_mapper_(self) -> TopicMapper:
        """Where edits have moved the topics since the fit, or since the model was loaded."""
        return self._fitted.current_mapper

    @property
    def probabilities_(self) -> np.ndarray:
        """(documents,) the chance that a fit with another seed gives each the same topic.

        With `calculate_probabilities`, (documents, topics besides -1) in rows that sum to 1.
        """
        topics, vectors = self.result_, self._fitted.vectors
        if vectors is None:
            return super().probabilities_

        def compute() -> np.ndarray:
            main = vectors[topics.main_passages] if isinstance(topics, DocumentTopics) else vectors
            with self._running() as device:
                return topic_probabilities(
                    main, topics.labels, topics, device, topics.strength_of_row
                )

        return self._fitted.derive("probabilities", compute)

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
    def group_level_(self) -> int:
        """Which of `levels_` is `groups_`. `at_level` makes a model of it."""
        return self.result_.level_sizes.index(self.result_.group_count)

    @property
    def group_labels_(self) -> dict[int, str]:
        """The names that you gave to groups, by the groups' present ids."""
        return dict(sorted(self.result_.group_names.items()))

    @property
    def new_topics_(self) -> list[int]:
        """The topics that the last `partial_fit` or `fit(previous=)` added."""
        return [topic for topic in self._fitted.history.new_topics if topic in self.result_.words]

    @property
    def topic_changes_(self) -> pd.DataFrame:
        """How `fit(previous=)` relates its topics to the earlier ones. Empty after other fits.

        Change is "kept", "new", "split" (off Previous), "merged" (into Topic) or "gone".
        """
        table = pd.DataFrame(self._fitted.history.changes, columns=list(CHANGE_COLUMNS))
        return table.astype(CHANGE_COLUMNS).sort_values(["Topic", "Previous"], ignore_index=True)

    @property
    def engine_(self) -> str:
        """What ran UMAP and HDBSCAN."""
        return self._fitted.engine

    @property
    def encoder_name_(self) -> str | None:
        """What embedded the documents; None for ready embeddings or an object."""
        return self._fitted.encoder_name

    @property
    def encoder_provenance_(self) -> Provenance:
        """The identity, hub revision, precision and prompt of the fit's encoder."""
        return self._fitted.provenance

    # Other topics from the same fit

    def at_level(self, level: int) -> Self:
        """The model at one of `levels_`, with no refit. This model stays as it is."""
        sizes = self.result_.level_sizes
        if not -len(sizes) <= level < len(sizes):
            raise IndexError(f"There is no level {level}. The levels have {list(sizes)} topics.")
        topics = cut_topics(self._fitted.topics, sizes[level])
        mapper = self._fitted.mapper.note_edit(self._fitted.topics.labels)
        state = replace(self._fitted, topics=topics, mapper=mapper)
        return self._with_state(state if topics is self._fitted.topics else self._describe(state))

    def merge_topics(self, docs: Any, topics_to_merge: Iterable[Any], images: None = None) -> None:
        """Makes one topic of several. The first that has a custom label gives it.

        Args:
            docs: The training documents, or None: the model has their counts.
            topics_to_merge: Ids, as in [1, 2], or groups of them, as in [[1, 2], [3, 4]].
        """
        refuse_images(images)
        check_documents(self._fitted, docs)
        merges = read_merges(topics_to_merge, self.result_)
        self._adopt(
            regrouping.merge_topics(self._fitted.topics, merges, self._fitted.history.keeps_ids)
        )

    def delete_topics(self, topics_to_delete: Iterable[int]) -> None:
        """Gives -1 to the documents of these topics, and to new documents like them."""
        self.merge_topics(None, [-1, *read_ids(topics_to_delete, self.result_)])

    def split_topic(
        self, topic: int, n: int | None = None, *, docs: Any = None, embeddings: Any = None
    ) -> list[int]:
        """Makes several topics of one, within its group. From then on, edits keep ids.

        Args:
            n: How many. By default the number that parts it most clearly.
            docs, embeddings: Those of the fit. They are needed only if the fit found fewer than
                `n` parts in the topic, whose documents are then clustered anew.

        Returns:
            The ids of the parts. The largest comes first, and keeps the topic's id and label.
        """
        check_whole("n", n, 2, None)
        state, topic = self._fitted, self.result_.check_id(topic)
        texts = None if docs is None else state.read_training_texts(docs)
        embeddings = self._space.read_embeddings(embeddings)
        with self._running() as device:
            topics = taxonomy.split(self._space, topic, n, texts, embeddings, device)
        self._adopt_correction(topics)
        return [topic, *topics.ids[topics.ids >= state.next_id].tolist()]

    def move_documents(
        self, docs: Any, rows: Any, topic: int | None, *, embeddings: Any = None
    ) -> int:
        """Corrects the topic of some training documents. From then on, edits keep ids.

        `transform` then gives that topic to these documents and to those very like them.

        Args:
            docs: The training documents.
            rows: The positions in `docs` to move, or a mask. Copies of their texts move too.
            topic: Where to: an id, -1 for the outliers, or None for a new topic.
            embeddings: Those of `docs`, for a model that has no encoder.

        Returns:
            The id of the topic.

        Example:
            >>> found = model.find_documents("card swallowed by the ATM", docs, top_n=5)
            >>> model.move_documents(docs, found.Row, 12)
        """
        state, texts = self._fitted, self._fitted.read_training_texts(docs)
        topic = state.next_id if topic is None else read_ids([topic], state.topics)[0]
        rows, embeddings = (
            taxonomy.read_rows(rows, len(texts)),
            self._space.read_embeddings(embeddings),
        )
        with self._running() as device:
            topics = taxonomy.move(self._space, texts, rows, topic, embeddings, device)
        self._adopt_correction(topics)
        return topic

    def group_topics(self, groups: Mapping[str | int, Iterable[int]]) -> None:
        """Puts topics into groups. The others stay in theirs. From then on, edits keep ids.

        Args:
            groups: The topics for each group. A new name starts a group; a name that you gave
                before, or an id, adds to that group.

        Example:
            >>> model.group_topics({"Cards": [3, 7], "Transfers": [0, 4, 5]})
        """
        topics = self._fitted.topics
        self._adopt_correction(assign_groups(topics, taxonomy.read_groups(groups, topics)))

    def set_group_labels(self, group_labels: Mapping[int, str]) -> None:
        """Names groups by their ids. A name follows its group through edits, which keep ids."""
        state = self._fitted
        self._state = state.with_fixed_ids(taxonomy.name_groups(state.topics, group_labels))

    def reduce_topics(
        self, docs: Any, nr_topics: int | str = 20, images: None = None, use_ctfidf: bool = False
    ) -> Self:
        """Merges topics along the model's merge order.

        Args:
            docs: The training documents, or None: the model has their counts.
            nr_topics: How many to leave besides -1, or "auto" to merge only what belongs together.
        """
        refuse_images(images)
        check_documents(self._fitted, docs)
        check_whole("nr_topics", nr_topics, 1, "auto")
        topics = self._fitted.topics
        merges = regrouping.find_inseparable(topics) if nr_topics == "auto" else []
        count = topics.count if nr_topics == "auto" else int(nr_topics)
        if count >= topics.count and not merges:
            with verbosity(self.verbose):
                log.info(f"The {topics.count} topics stay as they are. For more, see at_level.")
        elif use_ctfidf:
            raise InputError(
                "Topics merge by their documents' neighbours, not by c-TF-IDF. Leave use_ctfidf "
                "out, or choose the groups yourself and pass them to merge_topics."
            )
        elif merges:
            self._adopt(regrouping.merge_topics(topics, merges, self._fitted.history.keeps_ids))
        else:
            self._adopt(regrouping.reduce_topics(topics, count, self._fitted.history.keeps_ids))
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
        extra_stop_words: Sequence[str] | None = None,
        keep_words: Sequence[str] | None = None,
    ) -> None:
        """Finds the topics' words again. Settings that are given replace the model's own.

        Args:
            docs: The training documents, or other texts for the same rows.
            topics: A new id for each document, which `topics_` then holds as given.
            embeddings: Those of `docs`. They are read only if `topics` move documents from one
                topic to another, which `transform` then learns.
        """
        refuse_images(images)
        check_whole("top_n_words", top_n_words, 1, None)
        state, texts = self._fitted, self._fitted.read_training_texts(docs)
        labels = None if topics is None else read_topics(topics, len(texts))
        embeddings = self._space.read_embeddings(embeddings)
        check_rows(len(texts), embeddings=embeddings)
        if state.splitter:
            refuse_with_passages(embeddings=embeddings)
        texts, labels = (
            state.split_rows(texts),
            None if labels is None else spread_labels(state, labels),
        )
        given = {
            "top_n_words": top_n_words,
            "n_gram_range": n_gram_range,
            "extra_stop_words": extra_stop_words,
            "keep_words": keep_words,
            "vectorizer_model": vectorizer_model,
            "ctfidf_model": ctfidf_model,
            "representation_model": representation_model,
        }
        given = {name: value for name, value in given.items() if value is not None}
        with self._running() as device:
            counter, given = choose_counter(state.counter, vars(self), given)
            changed = self._with_arguments(given)
            changed._describer.check()
            state = revise_topics(
                state, texts, labels, embeddings, counter, self._embedder, self.low_memory, device
            )
        self._state = changed._describe(state)
        self._assign(given)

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
        space, strategy = self._space, strategy.lower()
        check_choice("strategy", strategy, STRATEGIES)
        check_share("threshold", threshold)
        texts, embeddings = as_texts(documents), space.read_embeddings(embeddings)
        labels = read_topics(topics, len(texts))
        check_rows(len(texts), embeddings=embeddings, probabilities=probabilities)
        options = {"min_similarity": threshold, **(distributions_params or {})}

        def score_by_windows(rows: np.ndarray) -> np.ndarray:
            return self.approximate_distribution(texts.take(rows), **options)[0]

        with self._running() as device:
            score: Score = score_by_windows
            if strategy != "distributions":
                score = choose_score(strategy, space, texts, embeddings, probabilities, device)
            least = 0 if strategy == "distributions" else threshold
            return replace_outliers(texts, labels, score, least, self.result_, device).tolist()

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
        if not given or not all(isinstance(model, BERTopic) for model in given):
            raise TypeError("merge_models takes a list of fitted BERTopic models.")
        state = combine_states([model._fitted for model in given], min_similarity)
        if embedding_model is None:
            first_known = next((m for m in given if m._embedder.has_encoder), given[0])
            embedding_model = first_known.embedding_model
        merged = given[0]._with_arguments({"embedding_model": embedding_model})
        merged._state = merged._describe(state)
        return merged

    # Saving and copying

    def save(
        self,
        path: str | Path,
        serialization: str = "safetensors",
        save_embedding_model: Any = True,
        save_ctfidf: bool = True,
        *,
        representative_docs: bool = True,
    ) -> None:
        """Writes the model to a folder, which `load` opens on any device.

        An earlier model there is replaced; any other folder that holds files is refused.

        Args:
            serialization, save_ctfidf: Taken for bertopic's scripts. There is one format, which
                is never a pickle and always has the weights.
            save_embedding_model: The name of the fit's encoder, if the model does not know it.
            representative_docs: False leaves out every text, and every word, phrase and vector
                that is a single text's own. See docs/model-format.md.
        """
        check_choice("serialization", serialization, ("safetensors", "pickle", "pytorch"))
        model, state = self, self._fitted
        if named := name_encoder(state, self.embedding_model, save_embedding_model):
            model, state = self._with_arguments({"embedding_model": named.encoder_name}), named
        write_model(path, pack_model(model, state, self._describer, representative_docs))

    @classmethod
    def _from_saved(cls, saved: Saved, given: dict[str, Any]) -> Self:
        arguments, state = unpack_model(saved, given)
        return cls(**arguments)._with_state(state)

    @classmethod
    def _from_bertopic(cls, folder: BertopicFolder, given: dict[str, Any]) -> Self:
        model = cls(**read_bertopic_arguments(folder) | given)
        return model._with_state(read_bertopic_state(folder, vars(model), model._describer))

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The constructor's arguments as they were given; with `deep`, also those of objects."""
        return read_arguments(self, deep)

    def __getstate__(self) -> dict[str, Any]:
        # A connection cannot be copied. Our OpenAI keeps its key out of a pickle; bertopic's not.
        safe = {"client": None, "representation_model": adopt_all(self.representation_model)}
        return super().__getstate__() | safe

    def __sklearn_clone__(self) -> Self:
        alone = self._with_arguments({"client": None})
        return super(BERTopic, alone).__sklearn_clone__().set_params(client=self.client)

    # The objects that do the work. They follow the arguments, which may change after a fit.

    @property
    def _embedder(self) -> Embedder:
        return self._make_embedder(self._fitted)

    @property
    def _encoder_options(self) -> EncoderOptions:
        return EncoderOptions(**pick_fields(EncoderOptions, vars(self)))

    @property
    def _describer(self) -> Describer:
        return Describer(**pick_fields(Describer, vars(self)), as_model=self._with_state)

    @property
    def _space(self) -> EmbeddingSpace:
        return EmbeddingSpace(self._fitted, self._embedder, self._describer)

    def _make_embedder(self, state: FittedBertopic) -> Embedder:
        return Embedder(
            self.embedding_model,
            self.max_windows,
            self._encoder_options,
            state.encoder_name,
            state.provenance,
            state.encoders,
            state.unembedded_lines,
        )

    def _make_plan(self, embedder: Embedder) -> Plan:
        return make_plan(vars(self), embedder, self._describer)

    def _fit_anew(
        self, documents: Any, embeddings: Any, y: Any, previous: Any, is_batch: bool = False
    ) -> FittedBertopic:
        with self._running() as device:
            embedder = Embedder(self.embedding_model, self.max_windows, self._encoder_options)
            plan = self._make_plan(embedder)
            plan = plan.for_batches(None) if is_batch else plan
            earlier = None if previous is None else previous._fitted
            if self.unit == "passage":
                refuse_with_passages(embeddings=embeddings, y=y, client=self.client)
                state = fit_passages(plan, documents, earlier, device)
            elif self.client is None:
                state = fit_here(plan, documents, embeddings, y, earlier, device)
            else:
                self._refuse_on_workers("client", embeddings=embeddings, y=y, previous=previous)
                placement = self.device, self.max_memory
                state = fit_on_workers(plan, documents, self.client, placement, device)
            if not is_batch:
                return state
            return end_first_batch(state, self._make_plan(self._make_embedder(state)), device)

    def _describe(self, state: FittedBertopic) -> FittedBertopic:
        with self._running() as device:
            return self._describer.describe(state, self._make_embedder(state), device)

    def _adopt(self, topics: Topics) -> None:
        """Describes edited topics and makes them the model's."""
        self._state = self._describe(self._fitted.with_edit(topics))

    def _adopt_correction(self, topics: Topics) -> None:
        self._state = self._describe(self._fitted.with_edit(topics).with_fixed_ids(topics))

    def _with_arguments(self, arguments: dict[str, Any]) -> Self:
        model = copy.copy(self)
        model._assign(arguments)
        return model

    def _refuse_on_workers(self, cause: str, **given: Any) -> None:
        wants_matrix = bool(self.calculate_probabilities)
        refuse_on_workers(cause, self.device, **given, calculate_probabilities=wants_matrix)


def _as_batch(documents: Any, embeddings: Any) -> tuple[Any, Any]:
    """One string, with its one vector, stands for a batch of one."""
    if not isinstance(documents, str):
        return documents, embeddings
    return [documents], embeddings[None] if getattr(embeddings, "ndim", 2) == 1 else embeddings
