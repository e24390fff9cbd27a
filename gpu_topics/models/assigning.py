"""Assigns documents whole, or passage by passage where the model was fitted on passages."""

from typing import Any

import numpy as np
import pyarrow as pa

from gpu_topics.clustering.landmarks import Assignment
from gpu_topics.corpus.passages import Splitter
from gpu_topics.models.space import Space
from gpu_topics.models.state import FittedTopics
from gpu_topics.runtime.device import Device
from gpu_topics.topics.mentions import Mentions
from gpu_topics.topics.recognition import Match


def assign_documents(
    state: FittedTopics,
    space: Space,
    texts: pa.LargeStringArray,
    embeddings: Any,
    device: Device,
    keeps_vectors: bool = False,
) -> tuple[Assignment, np.ndarray | None]:
    """As `Space.assign`, but a document of passages gets what its main passage gets."""
    if state.splitter is None:
        return space.assign(texts, embeddings, device, keeps_vectors)
    passages = state.splitter.split(texts)
    assignment, vectors = space.assign(passages.texts, None, device, keeps_vectors)
    main = Mentions(passages, assignment).choose_main(state.topics)
    leaves, strengths = assignment
    return Assignment(leaves[main], strengths[main]), None if vectors is None else vectors[main]


def find_mentions(
    state: FittedTopics, space: Space, texts: pa.LargeStringArray, device: Device
) -> Mentions:
    """The fit's for its own documents, and otherwise as `transform` would assign each passage."""
    topics = state.topics
    passages = (state.splitter or Splitter(lines=state.counter.lines)).split(texts)
    if state.recognize_passages(passages) is Match.SAME:
        return Mentions(passages, Assignment(topics.leaf_of_row, topics.strength_of_row))
    return Mentions(passages, space.assign(passages.texts, None, device, False)[0])
