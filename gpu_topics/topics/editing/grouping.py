"""Groups that the user chose, and the names of groups, which outlast their numbers."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from gpu_topics.topics.editing.grain import extend_groups
from gpu_topics.topics.editing.leaves import rearrange_levels
from gpu_topics.topics.editing.names import spread_to_leaves
from gpu_topics.topics.result import Topics
from gpu_topics.topics.titles import add_titles


def assign_groups(topics: Topics, homes: Mapping[int, int | str]) -> Topics:
    """Puts topics into groups, each given by its id or name. An unknown name starts a group."""
    if not homes:
        return topics
    group_of_name = {name: group for group, name in topics.group_names.items()}
    unused = max(topics.group_of_topic.values()) + 1
    chosen = dict(topics.group_of_topic)
    for at, (topic, home) in enumerate(homes.items()):
        chosen[topic] = (
            group_of_name.setdefault(home, unused + at) if isinstance(home, str) else home
        )
    labels = spread_to_leaves(topics, np.array([chosen[topic] for topic in topics.ids.tolist()]))
    grouped = rearrange_levels(topics, labels)
    new_id = dict(zip(labels.tolist(), grouped.group_of_leaf.tolist(), strict=True))
    names = {new_id[group]: name for name, group in group_of_name.items() if group in new_id}
    return replace(grouped, group_names=names)


def follow_group_names(old: Topics, new: Topics) -> Topics:
    """`new`, whose first documents are those of `old`, with the names under its groups' ids."""
    if not old.group_names:
        return new
    before = old.group_of_leaf[old.leaf_of_row]
    return _name_heirs(old, new, before, new.group_of_leaf[new.leaf_of_row[: len(before)]])


def inherit_groups(previous: Topics, new: Topics) -> Topics:
    """For a refit: if groups were named, the topics that kept their ids keep their groups."""
    if not previous.group_names:
        return new
    new = add_titles(rearrange_levels(new, extend_groups(previous, new)))
    kept = previous.group_of_topic.keys() & new.group_of_topic.keys()
    before, after = (np.array([t.group_of_topic[topic] for topic in kept]) for t in (previous, new))
    return _name_heirs(previous, new, before, after)


def _name_heirs(old: Topics, new: Topics, before: np.ndarray, after: np.ndarray) -> Topics:
    """A name goes to the group that got most of its members, if no other gave that group more."""
    pairs = pd.DataFrame({"old": before, "new": after})[(before >= 0) & (after >= 0)]
    ranked = pairs.value_counts().reset_index()
    heirs = ranked[~ranked["old"].duplicated() & ~ranked["new"].duplicated()]
    heir = dict(zip(heirs["old"].tolist(), heirs["new"].tolist(), strict=True))
    names = {heir[group]: name for group, name in old.group_names.items() if group in heir}
    return replace(new, group_names=names)
