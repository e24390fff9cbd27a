"""Opens a saved model of any class."""

from pathlib import Path
from typing import Any

import gpu_topics
from gpu_topics.topics.storage import ModelFileError, read_model
from gpu_topics.topics.storage.bertopic_folder import is_bertopic_folder, read_bertopic_folder


def load(path: str | Path, **arguments: Any) -> Any:
    """The model that `save` wrote to a folder, or that bertopic saved as safetensors.

    Args:
        arguments: Constructor arguments: `device`, or objects that cannot be saved, such as an
            `embedding_model` or a `vectorizer_model` with its own tokenizer.
    """
    if is_bertopic_folder(folder := Path(path).expanduser()):
        return gpu_topics.BERTopic._from_bertopic(read_bertopic_folder(folder), arguments)
    saved = read_model(path)
    name = saved.estimator["class"]
    if name not in gpu_topics.MODELS:
        raise ModelFileError(
            f"{path} holds a model of the unknown class {name}. Upgrade gpu_topics."
        )
    return getattr(gpu_topics, name)._from_saved(saved, arguments)
