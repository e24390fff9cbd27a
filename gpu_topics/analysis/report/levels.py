"""The levels that the page offers, and the words of their topics."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpu_topics.runtime.device import Device
from gpu_topics.topics.result import Topics, is_name
from gpu_topics.topics.words.choice import WordSettings, describe, with_weights

MOST_SUBTOPICS = 6000  # at about 500 bytes each, more would crowd out the documents


def shown_levels(topics: Topics, device: Device) -> list[Topics]:
    """From coarse to fine. Every second level, so that a topic has about four children."""
    sizes = topics.level_sizes
    own = sizes.index(topics.count)
    counts = {*sizes[own % 2 :: 2], sizes[0], sizes[min(own + 1, len(sizes) - 1)]}
    if own + 2 < len(sizes):
        counts.remove(sizes[own + 1])
    most = max(topics.count, MOST_SUBTOPICS)
    return [_at_count(topics, count, device) for count in sorted(counts) if count <= most]


def _at_count(topics: Topics, count: int, device: Device) -> Topics:
    if count == topics.count:
        return topics
    regrouped = replace(topics, topic_of_leaf=topics.grouping(count), custom_names={})
    return describe(regrouped, WordSettings(), device)


def with_words(topics: Topics, device: Device) -> Topics:
    """Gives words to the topics that have none, or that have a language model's name instead."""
    lacking = [topic for topic, words in topics.words.items() if not words or is_name(words)]
    if not lacking:
        return topics
    plain = with_weights(topics, topics.weights, WordSettings(), device).words
    names = {topic: word for topic in lacking for word, _ in topics.words[topic] if topic >= 0}
    words = {**topics.words, **{topic: plain[topic] for topic in lacking}}
    return replace(topics, words=words, custom_names={**names, **topics.custom_names})


def without_rare_words(topics: Topics) -> Topics:
    """Only words that several documents use, here and at any level described from these topics."""
    kept = np.flatnonzero(~topics.rare_terms)
    vocabulary = topics.vocabulary.take(kept)
    shown = pa.array(
        {word for words in topics.words.values() for word, _ in words}, vocabulary.type
    )
    common = set(shown.filter(pc.is_in(shown, vocabulary)).to_pylist())
    return replace(
        topics,
        leaves=topics.leaves._replace(term_counts=topics.leaves.term_counts[:, kept]),
        weights=topics.weights[:, kept],
        vocabulary=vocabulary,
        rare_terms=topics.rare_terms[kept],
        words={
            t: [pair for pair in words if pair[0] in common] for t, words in topics.words.items()
        },
        aspects={},
    )
