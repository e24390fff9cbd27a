"""Opens a saved model of any class."""

from pathlib import Path
from typing import Any

import gpu_topics
from gpu_topics.storage import ModelFileError, read_model


def load(path: str | Path, **arguments: Any) -> Any:
    """The model that `save` wrote to a folder.

    Args:
        arguments: Constructor arguments: `device`, or objects that cannot be saved, such as an
            `embedding_model` or a `vectorizer_model` with its own tokenizer.
    """
    saved = read_model(path)
    name = saved.estimator["class"]
    if name not in gpu_topics.MODELS:
        raise ModelFileError(
            f"{path} holds a model of the unknown class {name}. Upgrade gpu_topics."
        )
    return getattr(gpu_topics, name)._from_saved(saved, arguments)
