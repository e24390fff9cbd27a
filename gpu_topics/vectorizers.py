"""The classes that the bertopic package has under this import path."""

from gpu_topics.representation.weighting import ClassTfidfTransformer

__all__ = ["ClassTfidfTransformer"]
