"""The methods that all topic models share."""

from gpu_topics.estimators.analysis import Analysis
from gpu_topics.estimators.naming import Naming
from gpu_topics.estimators.reading import Reading
from gpu_topics.estimators.visuals import Visuals


class TopicModel(Visuals, Analysis, Naming, Reading):
    """A model whose result is a `Topics` value."""
