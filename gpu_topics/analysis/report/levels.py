"""The levels that the page offers, and the words of their topics."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpu_topics.runtime.device import Device
from gpu_topics.terms import TermSettings
from gpu_topics.topics.result import Topics, is_name
from gpu_topics.topics.storage.privacy import drop_terms, hide_private
from gpu_topics.topics.words.choice import WordSettings, describe, with_weights

MOST_SUBTOPICS = 6000  # at about 500 bytes each, more would crowd out the documents


class Level(NamedTuple):
    noun: str  # "group", "topic" or "subtopic"
    topics: Topics


def choose_levels(topics: Topics, device: Device) -> list[Level]:
    """The groups, the topics, and every second finer level, so a node has about four children."""
    finer = [size for size in reversed(topics.level_sizes) if size > topics.count]
    counts = [count for count in finer[1::2] or finer if count <= MOST_SUBTOPICS]
    levels = [Level("topic", topics)]
    if topics.shown_group_titles != topics.shown_titles:
        groups = _cut_level(topics, topics.group_count, device)
        levels.insert(0, Level("group", replace(groups, custom_names=topics.shown_group_titles)))
    return levels + [Level("subtopic", _cut_level(topics, count, device)) for count in counts]


def _cut_level(topics: Topics, count: int, device: Device) -> Topics:
    regrouped = replace(topics, topic_of_leaf=topics.grouping(count), custom_names={})
    return describe(regrouped, WordSettings(), device)


def fill_words(topics: Topics, device: Device) -> Topics:
    """Gives words to the topics that have none, or that have a language model's name instead."""
    lacking = [topic for topic, words in topics.words.items() if not words or is_name(words)]
    if not lacking:
        return topics
    plain = with_weights(topics, topics.weights, WordSettings(), device).words
    names = {topic: word for topic in lacking for word, _ in topics.words[topic] if topic >= 0}
    words = {**topics.words, **{topic: plain[topic] for topic in lacking}}
    return replace(topics, words=words, custom_names={**names, **topics.custom_names})


def hide_text(topics: Topics, settings: TermSettings, passage_counts: np.ndarray | None) -> Topics:
    """Only what a save without documents holds, less aspects and what a language model wrote."""
    topics = drop_terms(*hide_private(topics, settings, False, passage_counts))
    vocabulary = topics.vocabulary
    shown = pa.array(
        {word for words in topics.words.values() for word, _ in words}, vocabulary.type
    )
    common = set(shown.filter(pc.is_in(shown, vocabulary)).to_pylist())
    words = {t: [pair for pair in pairs if pair[0] in common] for t, pairs in topics.words.items()}
    return replace(topics, words=words, aspects={}, namings={})
