"""The same edits in the bertopic package, from the same labels."""

import numpy as np
import pytest
from sklearn.feature_extraction.text import CountVectorizer

from gpu_topics import BERTopic
from tests.support.themes import themed_documents

pytestmark = pytest.mark.slow

DOCS, EMBEDDINGS, THEMES = themed_documents(450, [0] * 5 + [1] * 4 + [2] * 3 + [3] * 2 + [4])
LABELS = np.where(np.arange(450) % 10, THEMES, -1)


def test_outliers_get_the_same_topics():
    bertopic = pytest.importorskip("bertopic")
    stages = {
        "umap_model": bertopic.dimensionality.BaseDimensionalityReduction(),
        "hdbscan_model": bertopic.cluster.BaseCluster(),
        "vectorizer_model": CountVectorizer(),
    }
    theirs = bertopic.BERTopic(**stages).fit(DOCS, EMBEDDINGS, y=LABELS)
    ours = BERTopic(**stages, verbose=False).fit(DOCS, EMBEDDINGS, y=theirs.topics_)
    for strategy, threshold in [("distributions", 0.1), ("c-tf-idf", 0.6), ("embeddings", 0.9)]:
        options = {"strategy": strategy, "threshold": threshold, "embeddings": EMBEDDINGS}
        expected = theirs.reduce_outliers(DOCS, theirs.topics_, **options)
        assert ours.reduce_outliers(DOCS, ours.topics_, **options) == expected


def test_the_online_vectorizer_runs():
    vectorizers = pytest.importorskip("bertopic.vectorizers")
    vectorizer = vectorizers.OnlineCountVectorizer(stop_words="english")
    model = BERTopic(vectorizer_model=vectorizer, verbose=False)
    for part in (slice(0, 300), slice(300, 450)):
        model.partial_fit(DOCS[part], EMBEDDINGS[part])
    assert len(model.topics_) == 450 and "the" not in model.vocabulary_
