"""The methods that all topic models share."""

from gpu_topics.estimators.naming import Naming
from gpu_topics.estimators.reading import Reading


class TopicModel(Naming, Reading):
    """A model whose result is a `Topics` value."""
