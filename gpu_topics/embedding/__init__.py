"""Texts to unit vectors. torch is imported only when a model is loaded."""

from gpu_topics.embedding.documents import embed, warn_about_cut
from gpu_topics.embedding.encoder import DEFAULT_MAX_WINDOWS, Embedded, Encoder
from gpu_topics.embedding.loading import default_model, load_encoder, reloadable_name

__all__ = [
    "DEFAULT_MAX_WINDOWS",
    "Embedded",
    "Encoder",
    "default_model",
    "embed",
    "load_encoder",
    "reloadable_name",
    "warn_about_cut",
]
