"""The classes that the bertopic package has under this import path."""

from gpu_topics.representation.weighting import ClassTfidfTransformer
from gpu_topics.terms.online import OnlineCountVectorizer

__all__ = ["ClassTfidfTransformer", "OnlineCountVectorizer"]
