"""The whole fit, on every device, and what a fitted model promises."""

import copy
import itertools
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import adjusted_mutual_info_score as ami

from gpu_topics import load
from tests.support.fitted import DOCS, EMBEDDINGS, LABELS, fit
from tests.support.themes import theme_words, themed_documents
from tests.support.tiny_encoder import save_tiny_encoder


@pytest.fixture(scope="module")
def model():
    return fit()


def test_finds_the_themes_and_agrees_with_itself(device, tmp_path):
    model = fit(device=device.name, engine="builtin")
    assert ami(LABELS, model.topics_) > 0.95
    for topic in range(4):
        theme = LABELS[model.topics_.index(topic)]
        assert len({word for word, _ in model.get_topic(topic)} & theme_words(theme)) >= 8
    assert {"embed", "neighbors", "reduce", "cluster", "represent"} <= model.timings_.keys()
    assert model.transform(DOCS, EMBEDDINGS)[0] == model.topics_
    assert fit(device=device.name, engine="builtin").get_topics() == model.get_topics()
    model.save(tmp_path / "model")
    assert load(tmp_path / "model", device="cpu").transform(DOCS, EMBEDDINGS)[0] == model.topics_


def test_from_text(device, tmp_path):
    encoder = save_tiny_encoder(tmp_path, width=64)
    model = fit(DOCS[:200], None, embedding_model=encoder, device=device.name, engine="builtin")
    assert ami(LABELS[:200], model.topics_) > 0.6
    assert model.transform(DOCS[:200])[0] == model.topics_
    assert model.transform(DOCS[7])[0] == [model.topics_[7]]


def test_transform_ignores_batch_mates(model):
    labels, strengths = model.transform(DOCS, EMBEDDINGS)
    np.testing.assert_array_equal(strengths, model.probabilities_)
    for row in range(0, 400, 57):
        alone = model.transform(DOCS[row : row + 1], EMBEDDINGS[row : row + 1])
        assert (alone[0][0], alone[1][0]) == (labels[row], strengths[row])
    assert model.transform([], EMBEDDINGS[:0])[0] == []


def test_new_documents_join_their_theme_and_strangers_do_not(model):
    docs, embeddings, labels = themed_documents(seed=1)
    assert ami(labels, model.transform(docs, embeddings)[0]) > 0.9
    docs, embeddings, _ = themed_documents(themes=range(4, 8))
    topics, strengths = model.transform(docs, embeddings)
    assert np.mean(np.array(topics) == -1) > 0.95
    assert not strengths[np.array(topics) == -1].any()
    assert -1 not in fit(outliers="none").transform(docs, embeddings)[0]


def test_levels_are_nested_and_each_is_a_model(model):
    levels = model.levels_
    assert len(levels) > 2
    assert levels[model.level_].tolist() == model.topics_
    for fine, coarse in itertools.pairwise(levels):
        assert len(set(zip(fine, coarse, strict=True))) == len(set(fine)) > len(set(coarse))
    before = model.get_topic_info()
    for level, labels in enumerate(levels):
        other = model.at_level(level)
        assert other.topics_ == labels.tolist() == other.transform(DOCS, EMBEDDINGS)[0]
        assert other.topic_sizes_ == pd.Series(labels).value_counts().to_dict()
    assert model.get_topic_info().equals(before)
    with pytest.raises(IndexError, match="no level 99"):
        model.at_level(99)


@pytest.mark.parametrize("count", [1, 2, 7, 35])
def test_nr_topics_is_exact(count):
    assert set(fit(nr_topics=count).topics_) - {-1} == set(range(count))


def test_nr_topics_says_why_there_are_fewer(caplog):
    assert fit(nr_topics=50, min_topic_size=60).result_.count < 50
    assert "nr_topics=50" in caplog.text


def test_min_topic_size_holds_at_the_finest_level():
    finest = fit(min_topic_size=25).levels_[0]
    assert np.bincount(finest[finest >= 0]).min() >= 25


def test_hdbscans_own_labels():
    model = fit(outliers="hdbscan", min_topic_size=40)
    assert ami(LABELS, model.topics_) > 0.9
    assert model.result_.level_sizes[0] == model.result_.count


def test_copies_count_but_do_not_distort(model):
    crowded = fit(DOCS + [DOCS[0]] * 500, np.vstack([EMBEDDINGS, EMBEDDINGS[[0] * 500]]))
    assert set(crowded.topics_[400:]) == {crowded.topics_[0]}
    assert ami(crowded.topics_[:400], model.topics_) == pytest.approx(1)
    assert sum(crowded.topic_sizes_.values()) == 900
    added = crowded.result_.term_counts.sum() - model.result_.term_counts.sum()
    assert added == 500 * model._fitted.memory.counts[0].sum()


def test_tables(model):
    info = model.get_topic_info()
    assert list(info) == [
        "Topic",
        "Count",
        "Name",
        "Representation",
        "Representative_Docs",
        "Title",
        "Group",
        "Group_title",
    ]
    assert info.query("Topic >= 0")["Count"].is_monotonic_decreasing
    assert model.get_topic_info(1)["Name"][0].startswith(f"1_{model.get_topic(1)[0][0]}_")
    assert model.get_topic(99) is False
    assert {model.topics_[DOCS.index(doc)] for doc in model.get_representative_docs(2)} == {2}
    extra = pd.DataFrame({"id": range(400)}, index=range(400, 0, -1))
    table = model.get_document_info(DOCS, extra, {"label": pd.Series(LABELS, extra.index)})
    assert table["Topic"].tolist() == model.topics_
    assert table["id"].tolist() == list(range(400))
    assert table["label"].tolist() == LABELS.tolist()
    assert table["Representative_document"].sum() == info["Representative_Docs"].map(len).sum()
    with pytest.raises(ValueError, match="400 documents, but 3"):
        model.get_document_info(DOCS[:3])


def test_probabilities_for_all_topics(device):
    docs = ["", *DOCS[1:200]]
    arguments = {"device": device.name, "engine": "builtin", "calculate_probabilities": True}
    model = fit(docs, EMBEDDINGS[:200], **arguments)
    for view in (model, model.at_level(0)):
        labels, matrix = np.array(view.topics_), view.probabilities_
        assert matrix.shape == (200, view.result_.count)
        np.testing.assert_allclose(matrix.sum(axis=1), 1, atol=1e-5)
        np.testing.assert_array_equal(matrix.argmax(axis=1)[labels >= 0], labels[labels >= 0])
        np.testing.assert_allclose(view.transform(docs, EMBEDDINGS[:200])[1], matrix, atol=1e-5)


def test_a_small_budget_fits_a_sample_and_assigns_the_rest(device, caplog):
    docs, embeddings, labels = themed_documents(1500)
    model = fit(docs, embeddings, max_memory="1.4MB", device=device.name, engine="builtin")
    assert "assigned and counted" in caplog.text
    assert len(model._fitted.memory.neighborhood.rows) < 750
    assert ami(labels, model.topics_) > 0.9
    assert model.transform(docs, embeddings)[0] == model.topics_
    assert model.result_.term_counts.sum() == model._fitted.memory.counts.sum()
    with pytest.raises(MemoryError, match="Raise max_memory"):
        fit(max_memory=100_000)


def test_behaves_as_an_estimator(model):
    with pytest.raises(NotFittedError, match="call fit"):
        clone(model).get_topic_info()
    for twin in (copy.deepcopy(model), pickle.loads(pickle.dumps(model))):
        assert twin.get_params() == model.get_params()
        assert twin.transform(DOCS, EMBEDDINGS)[0] == twin.topics_ == model.topics_


def test_a_failed_fit_keeps_the_earlier_one(model):
    twin = copy.deepcopy(model)
    with pytest.raises(ValueError, match="Row 0"):
        twin.fit(["数据", "模型"], np.zeros((2, 5)))
    assert (twin.topics_, twin.languages_) == (model.topics_, ("english",))


def test_quiet_means_quiet(caplog):
    fit(verbose=False)
    assert not caplog.records
    fit()
    assert "english" in caplog.text


def test_import_is_light():
    heavy = "{'numpy', 'torch', 'pandas', 'numba', 'cupy'}"
    code = f"import sys, gpu_topics; print(sorted({heavy} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
