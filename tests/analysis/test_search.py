import copy

import numpy as np
import pytest

from gpu_topics import BERTopic, InputError
from gpu_topics.analysis.search import search_rows
from gpu_topics.corpus import as_texts, nonblank_corpus
from gpu_topics.embedding.sources import GivenVectors
from tests.support.fitted import DOCS, EMBEDDINGS, LABELS, fit
from tests.support.themes import ThemeCounts, themed_documents


def test_the_search_is_exact(device):
    device = copy.copy(device)
    device.memory_budget = 400_000  # several batches
    corpus = nonblank_corpus(as_texts(["", *DOCS[1:]]), EMBEDDINGS)
    source = GivenVectors(EMBEDDINGS, corpus.first_row, device)
    query = device.asarray(EMBEDDINGS[:1], device.vector_dtype)
    rows, similarities = search_rows(query, corpus, source, 300, device)
    exact = EMBEDDINGS @ EMBEDDINGS[0]
    assert similarities == pytest.approx(np.sort(exact[1:])[::-1][:300], abs=2e-3)
    assert similarities == pytest.approx(exact[rows], abs=2e-3) and 0 not in rows


def test_a_text_finds_new_documents_with_their_topics():
    model = BERTopic(embedding_model=ThemeCounts(), device="cpu").fit(DOCS, y=LABELS)
    docs = ["oven flour", None, "rocket moon orbit", "rocket", "rocket"]
    table = model.find_documents("rocket", docs)
    assert list(table) == ["Row", "Similarity", "Topic", "Document"]
    assert table.Row.tolist() == [3, 4, 2, 0] and table.Similarity[0] == pytest.approx(1)
    assert table.Document.tolist() == [docs[row] for row in table.Row]
    assert table.Topic.tolist() == model.transform(table.Document)[0]
    assert model.find_documents("rocket", []).empty


def test_training_documents_keep_their_topics():
    labels = np.random.default_rng(0).integers(3, size=len(DOCS))  # which no rule could give
    model = fit(y=labels)
    table = model.find_documents(EMBEDDINGS[7] * 3, DOCS, EMBEDDINGS)
    assert (len(table), table.Row[0]) == (20, 7)
    assert table.Topic.tolist() == labels[table.Row].tolist()
    docs, embeddings, _ = themed_documents(seed=1)
    with pytest.raises(InputError, match="embedding_model="):
        model.find_documents("rocket", docs, embeddings)
    with pytest.raises(InputError, match="blank"):
        model.find_documents(" ", docs, embeddings)
