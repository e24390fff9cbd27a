"""Checks that the parts of a model fit together, since compiled code trusts their shapes."""

from typing import Any

import numpy as np

from gpu_topics.topics.result import Topics


def check_topics(topics: Topics) -> None:
    """Raises ValueError for what no fit and no edit makes."""
    leaves, rows, terms = len(topics.topic_of_leaf), len(topics.leaf_of_row), len(topics.vocabulary)
    _check_positions("documents' leaves", topics.leaf_of_row, leaves)
    _check_positions("examples' rows", topics.examples.rows, rows)
    _check_positions("copies", topics.originals, rows)
    _check_positions("merges", topics.order, leaves - 1)
    _check_positions("topics' ids", topics.topic_of_leaf[1:], 2**31)
    _check_positions("levels", np.array([*topics.level_sizes, topics.group_cut]) - 1, leaves - 1)
    check_shape("merges", topics.order, (leaves - 2, 2))
    check_shape("leaves' sizes", topics.leaves.sizes, (leaves,))
    check_shape("leaves' totals", topics.leaves.word_totals, (leaves,))
    check_shape("centres", topics.leaves.centers, (leaves, topics.leaves.centers.shape[-1]))
    check_shape("weights", topics.weights, (len(topics.ids), terms))
    if landmarks := topics.landmarks:
        _check_positions("landmarks' leaves", landmarks.leaves, leaves)
        count = max(len(landmarks.leaves), 1)
        check_shape("landmarks", landmarks.vectors, (count, topics.leaves.centers.shape[1]))
        for column in landmarks[1:]:
            check_shape("landmarks", column, (count,))
    if sorted(topics.words) != topics.ids.tolist():
        raise ValueError("the topics that it describes are not those that it has")
    if not all(isinstance(word, str) for words in topics.words.values() for word, _ in words):
        raise ValueError("its words are not text")


def _check_positions(name: str, positions: np.ndarray, count: int) -> None:
    is_whole = positions.dtype.kind in "iu"
    if not is_whole or positions.min(initial=0) < 0 or positions.max(initial=-1) >= count:
        raise ValueError(f"its {name} are out of range")


def check_shape(name: str, array: Any, shape: tuple[int, ...]) -> None:
    if array.shape != shape:
        raise ValueError(f"its {name} have the shape {array.shape}, not {shape}")
