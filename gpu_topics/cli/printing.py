"""Topics on standard output."""

import json
import sys
from collections.abc import Sequence

from gpu_topics.cli.files.writing import write_csv
from gpu_topics.cli.tables import OUTLIERS, topic_table
from gpu_topics.runtime.progress import is_verbose
from gpu_topics.topics.result import Topics

WORDS_SHOWN = 7
TOPICS_IN_SUMMARY = 15


def print_topics(topics: Topics, format: str = "text") -> None:
    if format == "csv":
        write_csv([topic_table(topics)], sys.stdout.buffer)
    elif format == "json":
        rows = json.dumps(topic_table(topics).to_pylist(), ensure_ascii=False, indent=1)
        sys.stdout.buffer.write(f"{rows}\n".encode())
    else:
        _print_lines(topics, sorted(topics.ids.tolist(), key=lambda topic: topic < 0))


def summarize(topics: Topics) -> None:
    if not is_verbose():
        return
    _print_lines(topics, topics.largest_first[:TOPICS_IN_SUMMARY])
    if topics.count > TOPICS_IN_SUMMARY:
        print(f"... and {topics.count - TOPICS_IN_SUMMARY:,} smaller topics")


def say_what_is_new(topics: Topics, new: Sequence[int]) -> None:
    known = topics.count - len(new)
    print(f"New topics: {len(new) or 'none'}. Known topics, with the same ids: {known:,}.")
    if new:
        _print_lines(topics, new)


def _print_lines(topics: Topics, ids: Sequence[int]) -> None:
    print(f"{'Topic':>5}  {'Count':>9}  {'Group':>5}  Title and words")
    titles = topics.shown_titles
    for topic, size in zip(ids, topics.sizes[topics.positions(ids)].tolist(), strict=True):
        words = ", ".join(word for word, _ in topics.words[topic][:WORDS_SHOWN])
        words = f"{titles[topic]}: {words}"
        group = topics.group_of_topic[topic]
        print(f"{topic:>5}  {size:>9,}  {group:>5}  {words if topic >= 0 else f'({OUTLIERS})'}")
