"""A model of any size with no fit behind it, for tests of what is drawn from `Topics`."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_matrix

from gpu_topics import BERTopic
from gpu_topics.models.bertopic.state import FittedBertopic
from gpu_topics.models.state import FitMemory
from gpu_topics.runtime.device import Device
from gpu_topics.terms import TermSettings
from gpu_topics.terms.counter import TermCounter
from gpu_topics.topics.result import (
    Examples,
    Leaves,
    Topics,
    arrange,
    bound_documents,
    number_by_size,
)
from gpu_topics.topics.words.choice import WordSettings, describe

WORDS_PER_LEAF, DIMENSION = 12, 8


def invented_model(texts, topic_count, leaf_count=None):
    """The model, and an embedding for each text. Leaves are very uneven, and 0 has outliers."""
    rng, rows, leaves = np.random.default_rng(0), len(texts), (leaf_count or topic_count) + 1
    leaf_of_row = (leaves * rng.random(rows) ** 3).astype(np.int32).clip(min=1)
    leaf_of_row[:leaves] = np.arange(leaves)
    sizes = np.bincount(leaf_of_row)
    groups = np.arange(leaves - 1) % topic_count
    centers = rng.normal(size=(topic_count, DIMENSION))[np.append(0, groups)]
    centers = (centers + rng.normal(0, 0.2, centers.shape)).astype(np.float32)

    terms = 6 * leaves + WORDS_PER_LEAF
    vocabulary = [chr(0x4E00 + term // 200) + chr(0x5E00 + term % 200) for term in range(terms)]
    owners = np.arange(leaves).repeat(WORDS_PER_LEAF)
    columns = 6 * owners + np.tile(np.arange(WORDS_PER_LEAF), leaves)
    counts = csr_matrix((sizes[owners] * rng.integers(1, 9, len(owners)), (owners, columns)))
    totals = np.ravel(counts.sum(axis=1))
    ties = csr_matrix((leaves, leaves), dtype=int)
    leaf_values = Leaves(sizes, counts, bound_documents(counts, sizes), totals, centers, ties)
    topic_of_leaf = number_by_size(groups, sizes)
    topics = Topics(
        leaf_values,
        topic_of_leaf,
        *arrange(leaf_values, topic_of_leaf),
        leaf_of_row,
        rng.random(rows, np.float32),
        pa.array(vocabulary[: counts.shape[1]], pa.large_string()),
        np.zeros(counts.shape[1], bool),
        Examples(np.arange(leaves), np.ones(leaves, np.float32), texts[:leaves]),
    )
    state = FittedBertopic(
        topics=describe(topics, WordSettings(), Device()),
        memory=FitMemory(texts, None, None),
        counter=TermCounter(TermSettings(("chinese",))),
    )
    model = BERTopic(device="cpu", verbose=False)._with_state(state)
    return model, centers[leaf_of_row] + rng.normal(0, 0.1, (rows, DIMENSION)).astype(np.float32)


def with_topics(model, **changes):
    """The model with other values in some fields of its `Topics`."""
    return model._with_state(replace(model._fitted, topics=replace(model.result_, **changes)))
