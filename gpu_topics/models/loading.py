"""Opens a saved model of any class."""

from pathlib import Path
from typing import Any

import gpu_topics
from gpu_topics.topics.storage import ModelFileError, read_model
from gpu_topics.topics.storage.bertopic_folder import (
    BertopicFolder,
    is_bertopic_folder,
    read_bertopic_folder,
)


def load(path: str | Path, **arguments: Any) -> Any:
    """The model that `save` wrote to a folder, or that bertopic saved as safetensors.

    Args:
        arguments: Constructor arguments: `device`, or objects that cannot be saved, such as an
            `embedding_model` or a `vectorizer_model` with its own tokenizer.
    """
    if is_bertopic_folder(folder := Path(path).expanduser()):
        return _from_bertopic(read_bertopic_folder(folder), arguments)
    saved = read_model(path)
    name = saved.estimator["class"]
    if name not in gpu_topics.MODELS:
        raise ModelFileError(
            f"{path} holds a model of the unknown class {name}. Upgrade gpu_topics."
        )
    return getattr(gpu_topics, name)._from_saved(saved, arguments)


def _from_bertopic(folder: BertopicFolder, given: dict[str, Any]) -> Any:
    from sklearn.feature_extraction.text import CountVectorizer

    from gpu_topics.models import plugins
    from gpu_topics.representation.chains import MAIN, remember
    from gpu_topics.representation.step import Unsaved
    from gpu_topics.representation.weighting import ClassTfidfTransformer
    from gpu_topics.runtime.progress import verbosity
    from gpu_topics.terms import TermSettings, resolve_languages

    topics = folder.topics
    stored: dict[str, Any] = folder.arguments | {
        "diversity": None,  # so that edits choose words as bertopic did
        "vectorizer_model": folder.vectorizer and CountVectorizer(**folder.vectorizer),
        "ctfidf_model": folder.ctfidf and ClassTfidfTransformer(**folder.ctfidf),
        "representation_model": Unsaved() if folder.has_own_words else None,
    }
    model = gpu_topics.BERTopic(**stored | given)
    languages = resolve_languages(model.language, topics.vocabulary)
    with verbosity(False):
        defaults = TermSettings(languages, model.n_gram_range)
        model.counter_ = plugins.term_counter(defaults, model.vectorizer_model)
    model.timings_, model.device_, model.engine_ = {}, "bertopic", "cpu"
    names = [*topics.aspects, *([MAIN] if folder.has_own_words else [])]
    model._topics = remember(topics, dict.fromkeys(names, (model._term_rules(), "")))
    return model
