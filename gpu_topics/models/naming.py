"""The user's own names for topics."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from gpu_topics.models.reading import Reading
from gpu_topics.runtime.arguments import check_whole


class Naming(Reading):
    def set_topic_labels(self, topic_labels: Iterable[str] | Mapping[int, str]) -> None:
        """Names topics. The names show as `custom_labels_` and follow their topics through edits.

        Args:
            topic_labels: A name for each row of `get_topic_info`, or a dict from some ids to names.
        """
        topics = self.result_
        if hasattr(topic_labels, "items"):  # a pandas Series too
            # Scripts name -1 whether or not this fit has outliers.
            given = {
                self._known(topic): name
                for topic, name in topic_labels.items()
                if name not in (None, "") and (topic != -1 or -1 in topics.words)
            }
        else:
            names = [topic_labels] if isinstance(topic_labels, str) else list(topic_labels)
            if len(names) != len(topics.ids):
                raise ValueError(
                    f"There are {len(topics.ids)} topics, from {topics.ids[0]} on, but "
                    f"{len(names)} labels. Give one for each, or a dict from ids to labels."
                )
            given = dict(zip(topics.ids.tolist(), names, strict=True))
        for topic, name in given.items():
            if not isinstance(name, str):
                raise TypeError(f"The label of topic {topic} must be a string, not {name!r}.")
        self._topics = replace(topics, custom_names={**topics.custom_names, **given})

    def generate_topic_labels(
        self,
        nr_words: int = 3,
        topic_prefix: bool = True,
        word_length: int | None = None,
        separator: str = "_",
        aspect: str | None = None,
    ) -> list[str]:
        """A label for each row of `get_topic_info`, ready for `set_topic_labels`.

        Args:
            topic_prefix: Whether a label starts with the topic's id.
            word_length: Cuts each word to this many characters.
            aspect: Takes the words from this one of `topic_aspects_`.
        """
        topics = self.result_
        check_whole("nr_words", nr_words, 1)
        check_whole("word_length", word_length, 0, None)
        if aspect and aspect not in topics.aspects:
            raise ValueError(f"There is no aspect {aspect!r}, only {list(topics.aspects)}.")
        described = topics.aspects[aspect] if aspect else topics.words
        labels = []
        for topic in topics.ids.tolist():
            found = described[topic]
            words = [found] if isinstance(found, str) else [word for word, _ in found[:nr_words]]
            prefix = [str(topic)] if topic_prefix else []
            labels.append(separator.join(prefix + [word[: word_length or None] for word in words]))
        return labels
