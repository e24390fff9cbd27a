"""The classes that the bertopic package has under this import path."""

from gpu_topics.embedding.foreign import BaseEmbedder, OpenAIBackend

__all__ = ["BaseEmbedder", "OpenAIBackend"]
