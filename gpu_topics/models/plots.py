"""The report and the notebook figures. Plotting libraries load when one is first made."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gpu_topics.analysis.plots import breakdowns, datamap, hierarchy, relations, words
from gpu_topics.analysis.plots.figure import Figure, Frame, Names, name_topics
from gpu_topics.analysis.plots.layout import MAP_POINTS
from gpu_topics.analysis.plots.maps import LEVEL_SPACINGS, Scatter
from gpu_topics.analysis.report import build_content, hide_text, read_columns, write_page
from gpu_topics.corpus import as_texts
from gpu_topics.models.mapping import map_documents
from gpu_topics.models.state import TopicState
from gpu_topics.models.topic_model import TopicModel
from gpu_topics.runtime.arguments import check_choice, check_share, check_whole
from gpu_topics.runtime.errors import InputError


class Plots(TopicModel[TopicState]):
    """Methods that draw a model, and hold no state.

    Arguments that the `visualize_*` methods share:

    topics, top_n_topics: The ids to show, or else how many of the largest topics.
    custom_labels: True for the names that topics were given, False for their words, or the
        name of an aspect.
    use_ctfidf: Compare topics by their word weights, not by their mean vectors.
    reduced_embeddings: Your own 2-D point for each document.
    sample: The share of the documents to draw; by default up to 50,000 of them.
    """

    def report(
        self,
        path: str | Path,
        docs: Any,
        *,
        embeddings: Any = None,
        timestamps: Any = None,
        classes: Any = None,
        outcome: Any = None,
        title: str | None = None,
        include_text: bool = True,
        datetime_format: str | None = None,
        freq: Any = None,
        class_separator: str | None = None,
        positive: Any = None,
        outcome_name: str | None = None,
    ) -> Path:
        """Writes one HTML file that works offline: findings, a table, a map and the documents.

        Args:
            docs: The training documents, or others, which the model then assigns.
            embeddings: One for each document. They spare the encoder's work.
            timestamps, datetime_format, freq: As for `bursts`. They add trends and bursts.
            classes, class_separator: As for `topics_per_class`, to filter and compare by.
            outcome, positive: As for `drivers`. They add each topic's mean, and the drivers.
            outcome_name: What the page calls the outcome; by default its column's name.
            include_text: False leaves out the documents, and words that only one of them uses.

        Returns:
            The path of the file.

        Example:
            >>> model.report("reviews.html", df.text, timestamps=df.date, outcome=df.stars)
        """
        state, texts, path = self._fitted, as_texts(docs), Path(path).expanduser()
        if path.is_dir():
            raise IsADirectoryError(
                f"{path} is a folder. Name a file, as in {path / 'report.html'}."
            )
        with self._running() as device:
            columns = read_columns(
                texts,
                timestamps,
                classes,
                outcome,
                datetime_format=datetime_format,
                freq=freq,
                class_separator=class_separator,
                positive=positive,
                outcome_name=outcome_name,
            )
            documents = map_documents(state, self._space, texts, device, embeddings)
            topics = state.topics
            if not include_text:
                topics = hide_text(topics, state.counter.settings, state.passage_counts)
            content = build_content(topics, documents, texts, columns, include_text, device)
        write_page(path, title or "Topic report", content)
        return path

    def visualize_topics(
        self,
        topics: Iterable[int] | None = None,
        top_n_topics: int | None = None,
        use_ctfidf: bool = False,
        custom_labels: bool | str = True,
        title: str = "Map of the topics",
        width: int = 650,
        height: int = 650,
    ) -> Figure:
        """A bubble for each topic, near the topics that it resembles."""
        names = name_topics(self.result_, custom_labels, topics, top_n_topics)
        return relations.topic_map(self.result_, names, use_ctfidf, Frame(title, width, height))

    def visualize_documents(
        self,
        docs: Any,
        topics: Iterable[int] | None = None,
        embeddings: Any = None,
        reduced_embeddings: Any = None,
        sample: float | None = None,
        hide_annotations: bool = False,
        hide_document_hover: bool = False,
        custom_labels: bool | str = True,
        title: str = "Documents and topics",
        width: int = 1200,
        height: int = 750,
    ) -> Figure:
        """The report's map. Documents outside `topics` are grey."""
        names = name_topics(self.result_, custom_labels, topics)
        scatter = self._scatter(
            docs, names, embeddings, reduced_embeddings, sample, hide_document_hover
        )
        return scatter.figure(not hide_annotations, Frame(title, width, height))

    def visualize_hierarchical_documents(
        self,
        docs: Any,
        hierarchical_topics: pd.DataFrame,
        topics: Iterable[int] | None = None,
        embeddings: Any = None,
        reduced_embeddings: Any = None,
        sample: float | None = None,
        hide_annotations: bool = False,
        hide_document_hover: bool = True,
        nr_levels: int = 10,
        level_scale: str = "linear",
        custom_labels: bool | str = True,
        title: str = "Documents and merged topics",
        width: int = 1200,
        height: int = 750,
    ) -> Figure:
        """The map, with a slider through `nr_levels` cuts of the tree."""
        check_whole("nr_levels", nr_levels, 1)
        check_choice("level_scale", level_scale, tuple(LEVEL_SPACINGS))
        names, frame = (
            name_topics(self.result_, custom_labels, topics),
            Frame(title, width, height),
        )
        merges = hierarchy.merges_of(self.result_, hierarchical_topics)
        scatter = self._scatter(
            docs, names, embeddings, reduced_embeddings, sample, hide_document_hover
        )
        return scatter.with_levels(merges, nr_levels, level_scale, not hide_annotations, frame)

    def visualize_document_datamap(
        self,
        docs: Any = None,
        topics: Iterable[int] | None = None,
        embeddings: Any = None,
        reduced_embeddings: Any = None,
        custom_labels: bool | str = True,
        title: str = "Documents and topics",
        sub_title: str | None = None,
        width: int = 1200,
        height: int = 750,
        interactive: bool = False,
        enable_search: bool = False,
        topic_prefix: bool = False,
        datamap_kwds: dict[str, Any] | None = None,
        int_datamap_kwds: dict[str, Any] | None = None,
    ) -> Any:
        """The map as DataMapPlot draws it: a Matplotlib figure, or an interactive page."""
        datamap.import_datamapplot()
        names = name_topics(self.result_, custom_labels, topics, with_ids=topic_prefix)
        if not interactive and (enable_search or int_datamap_kwds):
            raise InputError("enable_search and int_datamap_kwds need interactive=True.")
        if interactive and datamap_kwds:
            raise InputError("With interactive=True, pass int_datamap_kwds, not datamap_kwds.")
        if docs is None:
            if self._fitted.memory is None:
                raise InputError("This model does not hold its documents: pass them as docs.")
            docs = self._fitted.memory.texts
        scatter = self._scatter(docs, names, embeddings, reduced_embeddings, None, not interactive)
        frame, sub_title = Frame(title or "", width, height), sub_title or scatter.note
        if not interactive:
            return datamap.still_datamap(scatter, frame, sub_title, datamap_kwds or {})
        options = {"enable_search": enable_search} | (int_datamap_kwds or {})
        return datamap.interactive_datamap(scatter, frame, sub_title, options)

    def visualize_hierarchy(
        self,
        orientation: str = "left",
        topics: Iterable[int] | None = None,
        top_n_topics: int | None = None,
        use_ctfidf: bool = True,
        custom_labels: bool | str = True,
        title: str = "Tree of the topics",
        width: int = 1000,
        height: int = 600,
        hierarchical_topics: pd.DataFrame | None = None,
        linkage_function: Callable[[np.ndarray], np.ndarray] | None = None,
        distance_function: Callable[[Any], np.ndarray] | None = None,
        color_threshold: float | None = None,
    ) -> Figure:
        """The tree of `hierarchical_topics`, made afresh where the other arguments ask for another.

        Args:
            color_threshold: Branches under this distance get colours; by default 70% of the top.
        """
        check_choice("orientation", orientation, ("left", "bottom"))
        names, table = (
            name_topics(self.result_, custom_labels, topics, top_n_topics),
            hierarchical_topics,
        )
        if table is None or linkage_function or distance_function or not use_ctfidf:
            table = self.hierarchical_topics(None, use_ctfidf, linkage_function, distance_function)
        merges, frame = hierarchy.merges_of(self.result_, table), Frame(title, width, height)
        return hierarchy.dendrogram(merges, names, orientation == "left", color_threshold, frame)

    def visualize_heatmap(
        self,
        topics: Iterable[int] | None = None,
        top_n_topics: int | None = None,
        n_clusters: int | None = None,
        use_ctfidf: bool = False,
        custom_labels: bool | str = True,
        title: str = "Similarity of the topics",
        width: int = 800,
        height: int = 800,
    ) -> Figure:
        """The cosine of each pair of topics, sorted into `n_clusters` blocks if that is given."""
        names = name_topics(self.result_, custom_labels, topics, top_n_topics)
        frame = Frame(title, width, height)
        return relations.heatmap(self.result_, names, n_clusters, use_ctfidf, frame)

    def visualize_barchart(
        self,
        topics: Iterable[int] | None = None,
        top_n_topics: int | None = 8,
        n_words: int = 5,
        custom_labels: bool | str = True,
        title: str = "Words of the topics",
        width: int = 250,
        height: int = 250,
        autoscale: bool = False,
    ) -> Figure:
        """A chart of `width` by `height` for each topic. `autoscale` makes room for every word."""
        check_whole("n_words", n_words, 1)
        names = name_topics(self.result_, custom_labels, topics, top_n_topics)
        return words.word_bars(self.result_, names, n_words, autoscale, Frame(title, width, height))

    def visualize_term_rank(
        self,
        topics: Iterable[int] | None = None,
        log_scale: bool = False,
        custom_labels: bool | str = True,
        title: str = "Word weights by rank",
        width: int = 800,
        height: int = 500,
    ) -> Figure:
        """How the weights of each topic's words fall off. Those of `topics` are in colour."""
        result, marked = self.result_, [] if topics is None else list(topics)
        names = name_topics(result, custom_labels, [*name_topics(result, False), *marked])
        return words.term_rank(result, names, marked, log_scale, Frame(title, width, height))

    def visualize_topics_over_time(
        self,
        topics_over_time: pd.DataFrame,
        top_n_topics: int | None = None,
        topics: Iterable[int] | None = None,
        normalize_frequency: bool = False,
        custom_labels: bool | str = True,
        title: str = "Topics over time",
        width: int = 1250,
        height: int = 450,
    ) -> Figure:
        """A line for each topic, with its words at each time on hover."""
        names = name_topics(self.result_, custom_labels, topics, top_n_topics)
        frame = Frame(title, width, height)
        return breakdowns.over_time(topics_over_time, names, normalize_frequency, frame)

    def visualize_topics_per_class(
        self,
        topics_per_class: pd.DataFrame,
        top_n_topics: int | None = 10,
        topics: Iterable[int] | None = None,
        normalize_frequency: bool = False,
        custom_labels: bool | str = True,
        title: str = "Topics by class",
        width: int = 1250,
        height: int = 900,
    ) -> Figure:
        """A bar for each class, for the topics that are switched on in the legend."""
        names = name_topics(self.result_, custom_labels, topics, top_n_topics)
        frame = Frame(title, width, height)
        return breakdowns.per_class(topics_per_class, names, normalize_frequency, frame)

    def visualize_distribution(
        self,
        probabilities: Any,
        min_probability: float = 0.015,
        custom_labels: bool | str = True,
        title: str = "Probabilities of the topics",
        width: int = 800,
        height: int = 600,
    ) -> Figure:
        """One document's probability for each topic besides -1, the largest first."""
        names, frame = name_topics(self.result_, custom_labels), Frame(title, width, height)
        return words.distribution(names, np.asarray(probabilities), min_probability, frame)

    def visualize_approximate_distribution(
        self, document: str, topic_token_distribution: Any, normalize: bool = False
    ) -> Any:
        """A shaded table (a pandas Styler) of one token matrix of `approximate_distribution`."""
        names, weights = name_topics(self.result_, True), np.asarray(topic_token_distribution)
        return words.token_table(names, self.tokenize(document), weights, normalize)

    def _scatter(
        self,
        docs: Any,
        names: Names,
        embeddings: Any,
        places: Any,
        sample: float | None,
        hides_text: bool,
    ) -> Scatter:
        check_share("sample", sample, None)
        texts = as_texts(docs)
        limit = MAP_POINTS if sample is None else round(sample * len(texts))
        with self._running() as device:
            state, space = self._fitted, self._space
            documents = map_documents(state, space, texts, device, embeddings, places, limit)
        return Scatter(self.result_, documents, names, None if hides_text else texts)
