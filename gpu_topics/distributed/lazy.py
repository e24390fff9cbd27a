"""`transform` over a Dask Series, which computes nothing until it is asked to."""

from typing import Any

import numpy as np
import pandas as pd
from dask import delayed

from gpu_topics.clustering.landmarks import Landmarks
from gpu_topics.corpus import as_texts, build_corpus
from gpu_topics.distributed.job import Job
from gpu_topics.distributed.texts import text_series
from gpu_topics.embedding.readable import drop_unreadable, mark_readable
from gpu_topics.embedding.sources import EncodedVectors
from gpu_topics.topics.assigning import assign_rows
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
    job = rule.job
    corpus = build_corpus(job.lines.strip(as_texts(partition)))
    with job.running() as device:
        corpus = drop_unreadable(corpus, mark_readable(corpus.texts, job.encoder(device)))
        source = EncodedVectors(job.encoder(device), corpus.texts, job.max_windows)
        found = assign_rows(corpus, source, rule.landmarks, device, keeps_vectors=False)
    columns = {"topic": rule.topic_of_leaf[found.leaves], "probability": found.strengths}
    return pd.DataFrame(columns, partition.index).astype(COLUMNS)
