"""Topic modelling for millions of documents on one GPU node, or on a laptop."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gpu_topics.embedding import embed
    from gpu_topics.estimators.bertopic import BERTopic
    from gpu_topics.estimators.lda import LDA
    from gpu_topics.estimators.lsa import LSA
    from gpu_topics.estimators.plsa import PLSA
    from gpu_topics.estimators.tfidf import TFIDF
    from gpu_topics.loading import load
    from gpu_topics.neighbors import knn_graph
    from gpu_topics.representation import (
        KeyBERTInspired,
        MaximalMarginalRelevance,
        OpenAI,
        TextGeneration,
    )
    from gpu_topics.vectorizers import ClassTfidfTransformer

__version__ = "0.1.0"
__all__ = [
    "LDA",
    "LSA",
    "PLSA",
    "TFIDF",
    "BERTopic",
    "ClassTfidfTransformer",
    "KeyBERTInspired",
    "MaximalMarginalRelevance",
    "OpenAI",
    "TextGeneration",
    "embed",
    "knn_graph",
    "load",
]

MODELS = ("BERTopic", "LDA", "PLSA", "LSA", "TFIDF")

# Imported on first use, so that `import gpu_topics` and `--help` answer at once.
_MODULES = {
    "BERTopic": "estimators.bertopic",
    "LDA": "estimators.lda",
    "LSA": "estimators.lsa",
    "PLSA": "estimators.plsa",
    "TFIDF": "estimators.tfidf",
    "ClassTfidfTransformer": "vectorizers",
    "KeyBERTInspired": "representation",
    "MaximalMarginalRelevance": "representation",
    "OpenAI": "representation",
    "TextGeneration": "representation",
    "embed": "embedding",
    "knn_graph": "neighbors",
    "load": "loading",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return sorted([*globals(), *__all__])
