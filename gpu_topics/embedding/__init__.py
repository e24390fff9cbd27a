"""Texts to unit vectors. torch is imported only when a model is loaded."""

from gpu_topics.embedding.documents import embed, warn_about_cut
from gpu_topics.embedding.encoder import DEFAULT_MAX_WINDOWS, Embedded, Encoder
from gpu_topics.embedding.loading import default_model, find_origin, load_encoder
from gpu_topics.embedding.options import EncoderOptions, Provenance

__all__ = [
    "DEFAULT_MAX_WINDOWS",
    "Embedded",
    "Encoder",
    "EncoderOptions",
    "Provenance",
    "default_model",
    "embed",
    "find_origin",
    "load_encoder",
    "warn_about_cut",
]
