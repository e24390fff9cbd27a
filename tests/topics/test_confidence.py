"""Input that holds no theme gets no confident topic, and a probability means what it says."""

import numpy as np
import pytest

from gpu_topics import LDA, BERTopic
from tests.support.nested import DIMENSION, nested_documents

DOCS, VECTORS, THEMES, _ = nested_documents(sizes=(60, 30), noise=0.9)
FOREIGN = np.random.default_rng(1).normal(size=(10, DIMENSION)).astype(np.float32)


def fit(docs, vectors, **arguments):
    return BERTopic(**{"device": "cpu", "verbose": False, **arguments}).fit(docs, vectors)


def fit_with_copies(text, vector, **arguments):
    vectors = np.vstack([VECTORS, np.tile(vector, (300, 1))])
    model = fit(DOCS + [text] * 300, vectors, **arguments)
    assert model.transform(DOCS + [text] * 300, vectors)[0] == model.topics_
    return model


def test_copies_of_a_foreign_text_are_a_topic_and_a_group_of_their_own():
    model = fit_with_copies("[deleted]", FOREIGN[0])
    assert model.topic_sizes_[model.topics_[-1]] == model.groups_.count(model.groups_[-1]) == 300
    assert model.topics_[-1] >= 0 and model.probabilities_[-1] > 0.9
    assert model.transform("other", FOREIGN[1])[0] == [-1]


def test_copies_of_a_typical_text_join_its_topic():
    model = fit_with_copies("typical", VECTORS[THEMES == 0].mean(axis=0))
    assert model.topic_sizes_[model.topics_[-1]] > 350


def test_copies_of_a_foreign_text_take_none_of_the_wanted_topics():
    model = fit_with_copies("[deleted]", FOREIGN[0], nr_topics=8)
    assert model.topics_[-1] == -1 and model.result_.count == 8


@pytest.mark.parametrize("seed", range(3))
def test_junk_is_an_outlier_in_the_fit_too(seed):
    junk = FOREIGN + 0.7 * FOREIGN[0]  # a little alike, as junk texts are
    model = fit([*DOCS, *"abcdef"], np.vstack([VECTORS, junk[1:7]]), random_state=seed)
    assert model.topics_[-6:] == [-1] * 6
    assert model.topics_.count(-1) < 0.05 * len(DOCS)


@pytest.mark.parametrize("shape", [(1200, 384), (1200, 12), (100, 64)])
def test_noise_is_one_topic(shape, caplog):
    noise = np.random.default_rng(0).normal(size=shape)
    model = fit([f"text {row}" for row in range(len(noise))], noise)
    assert model.result_.count == 1 and model.topics_.count(-1) < 0.02 * len(noise)
    assert "No structure was found" in caplog.text and "nr_topics" in caplog.text


def test_one_large_uniform_theme_is_not_chopped_up():
    rng = np.random.default_rng(0)
    themes = np.append(np.zeros(1000, int), np.arange(75) % 3 + 1)
    vectors = 0.7 * rng.normal(size=(4, 256))[themes] + rng.normal(size=(len(themes), 256))
    model = fit([f"text {row}" for row in range(len(themes))], vectors)
    assert [model.topic_sizes_[topic] for topic in range(1, model.result_.count)] == [25] * 3


def test_one_template_is_one_topic_but_alike_texts_with_their_own_words_are_not(caplog):
    alike = 0.3 * VECTORS + FOREIGN[0] / np.linalg.norm(FOREIGN[0])
    assert fit([f"Your ticket about {doc} was closed" for doc in DOCS], alike).result_.count == 8
    assert "No structure" not in caplog.text
    tickets = [f"Your ticket {1000 + row} was closed" for row in range(len(DOCS))]
    assert fit(tickets, VECTORS).result_.count == 8  # placeholders for the texts of these vectors
    assert fit(tickets, alike, nr_topics=3).result_.count == 3
    model = fit(tickets, alike)
    assert set(model.topics_) <= {0, -1} and model.groups_ == model.topics_
    assert "differs only in numbers" in caplog.text


def test_too_large_a_topic_size_is_named(caplog):
    assert set(fit(DOCS[:90], VECTORS[:90], min_topic_size=1000).topics_) <= {0, -1}
    assert "min_topic_size=1000 is too large for 90 distinct documents" in caplog.text


def test_one_word_documents_are_named(caplog):
    LDA(2, device="cpu", verbose=False).fit(DOCS)
    assert "fewer than two" not in caplog.text
    LDA(2, device="cpu", verbose=False, min_df=1).fit(" ".join(DOCS[:20]).split())
    assert "100% of the documents have fewer than two different terms" in caplog.text


def test_probabilities_foretell_where_another_seed_agrees():
    sizes, noise = (60, 40, 30, 20), 3.5
    known, fresh = (nested_documents(sizes, noise=noise, seed=seed) for seed in (0, 1))
    (first, chances), (second, _) = (
        fit(*known[:2], random_state=seed).transform(*fresh[:2]) for seed in (0, 1)
    )
    first, second = np.array(first) + 1, np.array(second) + 1
    shared = np.zeros((first.max() + 1, second.max() + 1))
    np.add.at(shared, (first, second), 1)
    agrees = shared.argmax(axis=1)[first] == second
    low, high = (first > 0) & (chances < 0.8), chances >= 0.8
    assert min(low.sum(), high.sum()) > 50 and agrees[low].mean() < agrees[high].mean()
    for part in low, high:
        assert abs(agrees[part].mean() - chances[part].mean()) < 0.15


def test_the_matrix_gives_a_documents_own_topic_its_probability():
    plain, full = (fit(DOCS, VECTORS, calculate_probabilities=flag) for flag in (False, True))
    rows = np.flatnonzero(plain.probabilities_ > 0.6)
    own = full.probabilities_[rows, np.take(full.topics_, rows)]
    np.testing.assert_allclose(own, plain.probabilities_[rows], atol=1e-4)
    np.testing.assert_allclose(full.probabilities_.sum(axis=1), 1, atol=1e-5)
