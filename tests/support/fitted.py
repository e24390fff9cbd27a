"""One small themed corpus, and a quiet fit of it."""

from gpu_topics import BERTopic
from tests.support.themes import themed_documents

DOCS, EMBEDDINGS, LABELS = themed_documents()


def fit(docs=DOCS, embeddings=EMBEDDINGS, y=None, **arguments):
    return BERTopic(**{"device": "cpu", **arguments}).fit(docs, embeddings, y=y)
