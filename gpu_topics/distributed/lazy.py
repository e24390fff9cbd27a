"""`transform` over a Dask Series, which computes nothing until it is asked to."""

from typing import Any

import numpy as np
import pandas as pd
from dask import delayed

from gpu_topics.clustering.landmarks import Landmarks, assign_in_batches
from gpu_topics.corpus import as_texts, build_corpus
from gpu_topics.distributed.job import Job
from gpu_topics.distributed.texts import text_series
from gpu_topics.embedding import warn_about_cut
from gpu_topics.embedding.sources import EncodedVectors
from gpu_topics.topics.assembly import for_rows
from gpu_topics.topics.result import Topics

COLUMNS = {"topic": np.int32, "probability": np.float32}


def lazy_topics(documents: Any, job: Job, topics: Topics) -> tuple[Any, Any]:
    """Two Dask Series with the index and partitions of `documents`."""
    # One copy in the graph, of no more than the rule: nothing here grows with the fit's rows.
    rule = delayed(_Rule(job, topics.landmarks, topics.topic_of_leaf), name=f"rule-{job.token}")
    table = text_series(documents).map_partitions(_assign, rule, meta=COLUMNS)
    return table["topic"], table["probability"]


class _Rule:
    def __init__(self, job: Job, landmarks: Landmarks | None, topic_of_leaf: np.ndarray) -> None:
        assert landmarks is not None
        self.job, self.landmarks, self.topic_of_leaf = job, landmarks, topic_of_leaf


def _assign(partition: pd.Series, rule: _Rule) -> pd.DataFrame:
    corpus, job = build_corpus(as_texts(partition)), rule.job
    count = len(corpus.texts)
    with job.running() as device:
        source = EncodedVectors(job.encoder(device), corpus.texts, job.max_windows)
        if source.dimension != (fitted := rule.landmarks.vectors.shape[1]):
            raise ValueError(
                f"embedding_model gives {source.dimension} dimensions, but the fit had {fitted}."
            )
        assignment = assign_in_batches(source, np.arange(count), rule.landmarks, device)
        warn_about_cut(source.cut, count, job.max_windows)
    leaves, strengths = for_rows(assignment, corpus.text_of_row)
    columns = {"topic": rule.topic_of_leaf[leaves], "probability": strengths}
    return pd.DataFrame(columns, partition.index).astype(COLUMNS)
