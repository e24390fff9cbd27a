"""What a language model writes besides the topics' names: names for groups, and summaries."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from gpu_topics.representation.naming import Namer
from gpu_topics.representation.step import Context
from gpu_topics.topics.result import Examples, Naming, Topics, cut_topics
from gpu_topics.topics.words.choice import WordSettings, describe

TOPICS_IN_PROMPT = 12


def write_namings(
    namer: Namer, context: Context, named: Topics, earlier: Mapping[int, Naming], of_groups: bool
) -> dict[int, Naming]:
    """`Topics.namings`. Only what `earlier` lacks is asked for.

    Args:
        context: Its topics have their default words.
        named: The same topics with the names that the model gave.
        of_groups: Whether the groups are named and summarized too.
    """
    namings, titles = dict(earlier), named.titles
    levels = [(context, named.mark_sets(named.topic_of_leaf))]
    members: dict[int, list[str]] = {}
    for topic in named.largest_first:
        members.setdefault(named.group_of_topic[topic], []).append(titles[topic])
    # A group of one topic has that topic's name and summary.
    marks = {g: m for g, m in named.mark_sets(named.group_of_leaf).items() if len(members[g]) > 1}
    if of_groups and marks:
        groups = cut_topics(context.topics, named.group_count)
        groups = replace(groups, namings=namings, examples=_rank_examples_in_turn(named))
        context = replace(context, topics=describe(groups, WordSettings(), context.device))
        levels.append((context, marks))
        asked = [group for group, mark in marks.items() if not namings.get(mark, Naming()).title]
        taken = replace(named, namings=namings).group_titles
        parts = {group: members[group][:TOPICS_IN_PROMPT] for group in asked}
        others = {group: title for group, title in taken.items() if group not in parts}
        for group, name in namer.name_groups(context, parts, others).items():
            namings[marks[group]] = namings.get(marks[group], Naming())._replace(title=name)
    for level, own in levels if namer.summary else ():
        asked = [label for label, mark in own.items() if not namings.get(mark, Naming()).summary]
        for label, summary in namer.summarize(level, asked).items():
            namings[own[label]] = namings.get(own[label], Naming())._replace(summary=summary)
    return namings


def _rank_examples_in_turn(topics: Topics) -> Examples:
    """With scores by which a group shows one text of each topic, the largest first, and so on."""
    scores = np.full(len(topics.examples.rows), -np.inf, np.float32)
    for rank, topic in enumerate(topics.largest_first):
        positions = topics.representatives[topic]
        scores[positions] = -(np.arange(len(positions)) * topics.count + rank)
    return topics.examples._replace(scores=scores)
