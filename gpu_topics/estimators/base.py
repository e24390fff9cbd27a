"""The methods that all topic models share."""

from gpu_topics.estimators.reading import Reading


class TopicModel(Reading):
    """A model whose result is a `Topics` value."""
