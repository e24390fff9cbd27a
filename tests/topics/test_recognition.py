"""Methods that take the training documents give the right topics, or an error."""

import numpy as np
import pytest

from gpu_topics import LDA, BERTopic, load
from tests.support.fitted import DOCS, EMBEDDINGS, LABELS, fit
from tests.support.themes import themed_documents

ORDER = np.random.default_rng(0).permutation(len(DOCS))
OTHER = int(np.flatnonzero(LABELS[0] != LABELS)[0])
WRONG = {
    "shuffled": [DOCS[row] for row in ORDER],
    "rolled": DOCS[200:] + DOCS[:200],
    "two swapped": [DOCS[{0: OTHER, OTHER: 0}.get(row, row)] for row in range(len(DOCS))],
    "shuffled and cleaned": [" ".join(DOCS[row].split()[:6]) for row in ORDER],
    "other documents": themed_documents(seed=5).docs,
}
RIGHT = {
    "same": DOCS,
    "raw": [f"<p>{doc.title()}!</p>" for doc in DOCS],
    "cleaned": [" ".join(doc.split()[:6]) for doc in DOCS],
    "translated": [doc[::-1] for doc in DOCS],
}


@pytest.fixture(scope="module", params=["fitted", "low_memory", "loaded", "batches", "lda"])
def model(request, tmp_path_factory):
    if request.param == "lda":
        return LDA(4, device="cpu").fit(DOCS)
    if request.param == "batches":
        first = BERTopic(device="cpu").partial_fit(DOCS[:200], EMBEDDINGS[:200])
        return first.partial_fit(DOCS[200:], EMBEDDINGS[200:])
    fitted = fit(low_memory=request.param == "low_memory")
    if request.param != "loaded":
        return fitted
    fitted.save(folder := tmp_path_factory.mktemp("model"), representative_docs=False)
    return load(folder)


@pytest.mark.parametrize("kind", WRONG)
def test_misplaced_documents_are_refused_by_every_method(model, kind):
    docs, words = WRONG[kind], model.get_topics()
    calls = [
        lambda: model.get_document_info(docs),
        lambda: model.topics_per_class(docs, LABELS),
        lambda: model.topics_over_time(docs, LABELS),
        lambda: model.evaluate(docs),
    ]
    if isinstance(model, BERTopic):
        calls.append(lambda: model.update_topics(docs))
    for call in calls:
        with pytest.raises(ValueError, match="another order"):
            call()
    assert model.get_topics() == words


@pytest.mark.parametrize("kind", RIGHT)
def test_other_forms_of_the_same_rows_are_taken(model, kind):
    table = model.get_document_info(RIGHT[kind])
    assert table["Topic"].tolist() == model.topics_ and table["Document"].tolist() == RIGHT[kind]
