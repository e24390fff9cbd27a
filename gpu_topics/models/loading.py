"""Opens a saved model of any class."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import gpu_topics
from gpu_topics.models.hub import find_folder
from gpu_topics.topics.storage import ModelFileError, read_model
from gpu_topics.topics.storage.bertopic_folder import is_bertopic_folder, read_bertopic_folder
from gpu_topics.topics.storage.folder import blaming_folder


def load(path: str | Path, **arguments: Any) -> Any:
    """The model that `save` wrote to a folder, or that bertopic saved as safetensors.

    Args:
        path: A folder, or a string such as "owner/name" or "owner/name@branch" for a model on the
            Hugging Face hub.
        arguments: Constructor arguments: `device`, or objects that cannot be saved, such as an
            `embedding_model` or a `vectorizer_model` with its own tokenizer.
    """
    path = find_folder(path)
    if is_bertopic_folder(folder := Path(path).expanduser()):
        build = partial(gpu_topics.BERTopic._from_bertopic, read_bertopic_folder(folder))
        return _build_model(path, build, arguments)
    saved = read_model(path)
    with blaming_folder(path):
        name = str(saved.estimator["class"])
    if name not in gpu_topics.MODELS:
        raise ModelFileError(
            f"{path} holds a model of the unknown class {name}. Upgrade gpu_topics."
        )
    return _build_model(path, partial(getattr(gpu_topics, name)._from_saved, saved), arguments)


def _build_model(path: str | Path, build: Callable[[dict], Any], arguments: dict[str, Any]) -> Any:
    try:
        return build(arguments)
    except Exception:
        with blaming_folder(path):  # unless the files alone are sound
            build({"verbose": False})
        raise
