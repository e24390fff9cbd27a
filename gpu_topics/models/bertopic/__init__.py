"""`BERTopic`, and the objects and functions that its methods call."""

from gpu_topics.models.bertopic.model import BERTopic

__all__ = ["BERTopic"]
