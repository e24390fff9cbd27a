"""Saved models: a folder of JSON, safetensors and Parquet. See docs/model-format.md."""

from gpu_topics.topics.storage.folder import FORMAT_VERSION, ModelFileError
from gpu_topics.topics.storage.model import (
    Saved,
    Vocabulary,
    read_model,
    write_model,
)

__all__ = [
    "FORMAT_VERSION",
    "ModelFileError",
    "Saved",
    "Vocabulary",
    "read_model",
    "write_model",
]
