"""Keeps names and descriptions on their topics when ids change."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from gpu_topics.runtime.progress import log
from gpu_topics.topics.result import Topics


def pass_names(
    topics: Topics, heirs: Mapping[int, int], priority: Sequence[int] | None = None
) -> dict[int, str]:
    """The custom names under their heirs' ids.

    Where several meet, the first in `priority` stays; by default that of the largest topic.
    """
    names, lost = topics.custom_names, []
    passed: dict[int, str] = {}
    for topic in dict.fromkeys([*(priority or topics.largest_first), -1]):
        is_passed = topic in names and topic in heirs and (topic < 0) == (heirs[topic] < 0)
        if is_passed and passed.setdefault(heirs[topic], names[topic]) != names[topic]:
            lost.append(names[topic])
    if lost:
        more = f" and {len(lost) - 5:,} more" if len(lost) > 5 else ""
        log.warning(f"A merged topic has one name, so these are dropped: {lost[:5]}{more}.")
    return passed


def renumber_topics(topics: Topics, new_ids: np.ndarray) -> Topics:
    """The same topics, words included, under other ids: one for each of `topics.ids`."""
    order = np.argsort(new_ids)
    new_id = dict(zip(topics.ids[order].tolist(), new_ids[order].tolist(), strict=True))

    def moved(values: Mapping[int, Any]) -> dict[int, Any]:
        return {new: values[old] for old, new in new_id.items() if old in values}

    return replace(
        topics,
        topic_of_leaf=spread_to_leaves(topics, new_ids),
        weights=topics.weights[order],
        words=moved(topics.words),
        custom_names=moved(topics.custom_names),
        aspects={name: moved(aspect) for name, aspect in topics.aspects.items()},
    )


def spread_to_leaves(topics: Topics, new_ids: np.ndarray) -> np.ndarray:
    """`topic_of_leaf` from a new id for each of `topics.ids`."""
    return np.append(-1, new_ids[topics.positions(topics.topic_of_leaf[1:])]).astype(np.int32)
