"""Questions about new documents, which a model must place before it can answer them."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from gpu_topics.analysis.drift import Drift, measure_drift
from gpu_topics.analysis.new_themes import COLUMNS, find_new_themes
from gpu_topics.models.space import Space
from gpu_topics.models.state import FittedTopics
from gpu_topics.runtime.device import Device
from gpu_topics.runtime.errors import InputError
from gpu_topics.terms.counter import TermCounter

DRIFT_SAMPLE = 10_000


def check_drift(
    state: FittedTopics,
    space: Space,
    texts: pa.LargeStringArray,
    embeddings: Any,
    sample: int | None,
    device: Device,
) -> Drift:
    """See `TopicModel.drift` for the arguments."""
    if not len(texts):
        raise InputError("There are no documents to compare with the model's.")
    topics, rows = state.topics, np.arange(len(texts))
    if sample is not None and sample < len(texts):
        rows = np.sort(np.random.default_rng(0).choice(rows, sample, replace=False))
        texts, embeddings = texts.take(rows), None if embeddings is None else embeddings[rows]
    if state.splitter:  # the model's shares are those of passages
        passages = state.splitter.split(texts)
        texts, rows, embeddings = passages.texts, rows[passages.documents], None
    (leaves, _), vectors = space.assign(texts, embeddings, device, True)
    themes = pd.DataFrame(columns=COLUMNS)
    if vectors is not None:
        counter = state.counter if state.can_count else TermCounter(state.counter.settings)
        themes = find_new_themes(topics, texts, vectors, counter, device)
        themes["Rows"] = [rows[examples].tolist() for examples in themes["Rows"]]
    return measure_drift(topics, topics.topic_of_leaf[leaves], themes)
