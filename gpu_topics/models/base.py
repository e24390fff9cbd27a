"""The methods that all topic models share."""

from gpu_topics.models.analysis import Analysis
from gpu_topics.models.naming import Naming
from gpu_topics.models.reading import Reading
from gpu_topics.models.visuals import Visuals


class TopicModel(Visuals, Analysis, Naming, Reading):
    """A model whose result is a `Topics` value."""
