import copy

import numpy as np
import pytest
from sklearn.feature_extraction.text import CountVectorizer

from gpu_topics import BERTopic, load
from tests.support.edited import assert_consistent, topic_of
from tests.support.themes import THEMES, themed_documents

DOCS, EMBEDDINGS, THEME_OF_DOC = themed_documents(480, range(6))
BLANK = 7
DOCS[BLANK] = ""
DOCS[20] += " zanzibar"
DOCS[30], EMBEDDINGS[30], THEME_OF_DOC[30] = DOCS[20], EMBEDDINGS[20], THEME_OF_DOC[20]
FRESH = themed_documents(120, range(6), seed=1)


@pytest.fixture(scope="module")
def fitted():
    model = BERTopic(verbose=False).fit(DOCS, EMBEDDINGS)
    assert model.result_.count == 6
    model.set_topic_labels({topic_of(model, theme): theme for theme in list(THEMES)[:3]})
    return model


@pytest.fixture(params=["fitted", "loaded"])
def model(request, fitted, tmp_path):
    if request.param == "fitted":
        return copy.copy(fitted)  # unlike a deep copy, it keeps the fit's counts
    fitted.save(tmp_path / "model")
    return load(tmp_path / "model")


def predicted(model):
    return np.array(model.transform(FRESH.docs, FRESH.embeddings)[0])


def test_labels_by_list_and_by_dict(model):
    generated = model.generate_topic_labels(2, word_length=3, separator=" ")
    assert generated[1] == " ".join(["0", *(word[:3] for word, _ in model.get_topic(0)[:2])])
    assert model.generate_topic_labels(1, topic_prefix=False)[1] == model.get_topic(0)[0][0]
    model.set_topic_labels(generated)
    model.set_topic_labels({2: "two", 3: ""})
    assert model.custom_labels_ == [*generated[:3], "two", *generated[4:]]
    assert model.get_topic_info()["CustomName"].tolist() == model.custom_labels_


def test_merging_renumbers_by_size_and_names_follow(model):
    space, cooking, music = (topic_of(model, theme) for theme in ("space", "cooking", "music"))
    before = predicted(model)
    assert model.merge_topics(DOCS, [[music, cooking], [space, music]]) is None
    assert_consistent(model, DOCS)
    assert list(model.topic_sizes_) == [-1, 0, 1, 2, 3]
    assert np.array_equal(predicted(model) == 0, np.isin(before, [space, cooking, music]))
    assert model.result_.custom_names == {0: "cooking", topic_of(model, "football"): "football"}


def test_deleted_topics_give_outliers_also_after_a_save(model, tmp_path):
    before = predicted(model)
    space, coarse = topic_of(model, "space"), model.result_.grouping(3)[model.result_.leaf_of_row]
    stays = np.array(model.topics_) != space
    model.delete_topics([space])
    count = len(set(coarse[stays]) - {-1})
    after = model.result_.grouping(count)[model.result_.leaf_of_row]
    assert len(set(zip(coarse[stays], after[stays], strict=True)) - {(-1, -1)}) == count
    assert_consistent(model, DOCS)
    model.save(tmp_path / "deleted")
    labels, strengths = load(tmp_path / "deleted").transform(FRESH.docs, FRESH.embeddings)
    assert np.array_equal(np.array(labels) == -1, np.isin(before, [-1, space]))
    assert not strengths[before == space].any()
    assert sorted(model.result_.custom_names.values()) == ["cooking", "football"]


def test_reducing_follows_the_levels(model):
    fine = model.at_level(0)
    assert fine.result_.count > 6
    assert fine.reduce_topics(DOCS, "auto").topics_ == model.topics_
    coarse = model.levels_[model.result_.level_sizes.index(3)]
    assert model.reduce_topics(DOCS, nr_topics=3) is model
    assert model.topics_ == coarse.tolist() and model.nr_topics == 3
    assert_consistent(model, DOCS)
    assert model.reduce_topics(DOCS, 5).result_.count == 3


def test_auto_merges_given_labels_that_cut_one_theme():
    labels = 2 * FRESH.labels
    labels[np.flatnonzero(labels == 0)[:8]] = 1
    model = BERTopic(verbose=False).fit(FRESH.docs, FRESH.embeddings, y=labels)
    assert model.reduce_topics(None, "auto").topics_ == (2 * FRESH.labels).tolist()


@pytest.mark.parametrize("strategy", ["distributions", "c-tf-idf", "embeddings", "probabilities"])
def test_outliers_find_their_themes(model, strategy):
    before = [-1 if row % 9 == 0 else topic for row, topic in enumerate(model.topics_)]
    original = list(model.topics_)
    options = {"strategy": strategy, "embeddings": EMBEDDINGS}
    labels = model.reduce_outliers(DOCS, before, probabilities=model.probabilities_, **options)
    expected = np.array([topic_of(model, theme) for theme in THEMES])[THEME_OF_DOC]
    expected[BLANK] = -1
    assert labels == expected.tolist() and model.topics_ == original
    if strategy != "probabilities":  # which are all but certain here
        assert model.reduce_outliers(DOCS, before, threshold=0.99, **options) == before
    assert model.reduce_outliers(DOCS, [0] * len(DOCS), strategy=strategy) == [0] * len(DOCS)


def test_probability_columns_are_read_as_ids_with_gaps():
    model = BERTopic(verbose=False, calculate_probabilities=True)
    model.fit(FRESH.docs, FRESH.embeddings, y=10 * FRESH.labels)
    for matrix in (model.probabilities_, None):
        labels = model.reduce_outliers(FRESH.docs, [-1] * 120, None, "probabilities", matrix)
        assert labels == model.topics_
    unsure = np.full((120, 6), 1 / 6)
    assert set(
        model.reduce_outliers(FRESH.docs, [-1] * 120, None, "probabilities", unsure, 0.2)
    ) == {-1}
    model.merge_topics(FRESH.docs, [20, 10])
    assert list(model.topic_sizes_) == [0, 20, 30, 40, 50]
    assert model.probabilities_.shape == (120, 5)


def test_given_labels_keep_the_landmarks_and_levels(model):
    before, sizes, names = predicted(model), model.result_.level_sizes, model.result_.custom_names
    model.update_topics(DOCS, topics=np.where(np.arange(480) % 9, model.topics_, -1))
    assert_consistent(model, DOCS)
    labels = model.reduce_outliers(DOCS, model.topics_, strategy="c-tf-idf")
    labels[30] = (labels[20] + 1) % 6  # a copy, apart from its twin
    labels[BLANK] = 2
    assert model.update_topics(DOCS, topics=labels) is None
    assert model.topics_ == labels and -1 not in model.topic_sizes_
    assert_consistent(model, DOCS)
    assert np.array_equal(predicted(model), before)
    assert (model.result_.level_sizes, model.result_.custom_names) == (sizes, names)


def test_labels_across_the_leaves_are_learned_from_embeddings(model, caplog):
    def labels_of(themes, vectors):
        return np.where(themes == 5, -1, 7 * themes + (vectors[:, 0] > 0.03))

    labels = labels_of(THEME_OF_DOC, EMBEDDINGS)
    unaided = copy.copy(model)
    unaided.update_topics(DOCS, topics=labels)
    assert "pass embeddings=" in caplog.text
    model.update_topics(DOCS, topics=labels, embeddings=EMBEDDINGS)
    for updated in (unaided, model):
        assert updated.topics_ == labels.tolist()
        assert_consistent(updated, DOCS)
    assert np.mean(predicted(model) == labels_of(FRESH.labels, FRESH.embeddings)) > 0.85


def test_word_settings_become_the_parameters(model, tmp_path):
    labels = model.topics_
    model.update_topics(DOCS, top_n_words=4, n_gram_range=(2, 2))
    assert [word.count(" ") for word, _ in model.get_topic(0)] == [1] * 4
    vectorizer = CountVectorizer(stop_words=["rocket"])
    model.update_topics(DOCS, vectorizer_model=vectorizer)
    assert "rocket" not in model.vocabulary_ and "the" in model.vocabulary_
    model.update_topics(DOCS, n_gram_range=(1, 2))
    assert "rocket" not in model.vocabulary_ and "the the" in model.vocabulary_
    assert vectorizer.ngram_range == (1, 1) and model.vectorizer_model.ngram_range == (1, 2)
    assert model.top_n_words == 4 and model.topics_ == labels
    assert len(model.result_.custom_names) == 3
    model.save(tmp_path / "updated")
    assert not any("zanzibar" in term for term in load(tmp_path / "updated").vocabulary_)


def test_the_counts_of_the_fit_are_reused(fitted, monkeypatch):
    model = copy.copy(fitted)
    monkeypatch.delattr("gpu_topics.terms.counter.count_terms")
    monkeypatch.delattr("gpu_topics.terms.counter.count_known_terms")
    model.update_topics(DOCS, topics=np.maximum(model.topics_, 0), top_n_words=3)
    assert len(model.get_topic(0)) == 3
    assert model.reduce_outliers(DOCS, [-1] * 480, strategy="c-tf-idf") == fitted.topics_


def test_merged_models_hold_all_documents_and_the_first_ids(model):
    later = themed_documents(240, [0, 6, 7], seed=2)
    other = BERTopic(verbose=False).fit(later.docs, later.embeddings)
    other.set_topic_labels({topic_of(other, "sailing"): "boats", topic_of(other, "space"): "sky"})
    both = BERTopic.merge_models([model, other])
    assert_consistent(both, DOCS + later.docs)
    assert both.topics_[: len(DOCS)] == model.topics_ and both.result_.count == 8
    assert both.result_.custom_names == {
        **model.result_.custom_names,
        topic_of(both, "sailing"): "boats",
    }
    assert both.transform(later.docs, later.embeddings)[0] == both.topics_[len(DOCS) :]
    assert BERTopic.merge_models([model, other], min_similarity=1).result_.count == 9
    assert model.result_.count == 6


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda m: m.set_topic_labels(["a"]), "7 topics"),
        (lambda m: m.set_topic_labels({9: "a"}), "no topic 9"),
        (lambda m: m.set_topic_labels({0: 5}), "string"),
        (lambda m: m.generate_topic_labels(aspect="x"), "no aspect"),
        (lambda m: m.merge_topics(DOCS, [0, 9]), "no topic 9"),
        (lambda m: m.merge_topics(DOCS, [0, -1]), "reduce_outliers"),
        (lambda m: m.merge_topics(DOCS, [[0, 1], 2]), "list of ids"),
        (lambda m: m.merge_topics(DOCS[1:], [0, 1]), "479"),
        (lambda m: m.delete_topics(range(6)), "all 6 topics"),
        (lambda m: m.reduce_topics(3), "sequence of strings"),
        (lambda m: m.reduce_topics(DOCS, 0), "nr_topics"),
        (lambda m: m.reduce_topics(DOCS, 2, use_ctfidf=True), "merge_topics"),
        (lambda m: m.update_topics(DOCS, topics=[0]), "480 documents but 1 topics"),
        (lambda m: m.update_topics(DOCS, topics=["a"] * 480), "integer"),
        (lambda m: m.update_topics(DOCS, topics=[-1] * 480, top_n_words=2), "every document"),
        (lambda m: m.update_topics(DOCS, n_gram_range=(2, 1)), "n-gram"),
        (lambda m: m.update_topics(DOCS, images=[]), "Images"),
        (lambda m: m.reduce_outliers(DOCS, m.topics_, strategy="x"), "c-tf-idf"),
        (lambda m: m.reduce_outliers(DOCS, [-1] * 480, None, "probabilities"), "embeddings="),
        (lambda m: m.reduce_outliers(DOCS, m.topics_, None, "probabilities", EMBEDDINGS), "48 col"),
        (lambda m: BERTopic.merge_models([m, "folder"]), "fitted BERTopic"),
    ],
)
def test_a_refused_edit_changes_nothing(fitted, edit, message):
    model = copy.copy(fitted)
    with pytest.raises((ValueError, TypeError), match=message):
        edit(model)
    assert model.result_ is fitted.result_ and model.get_params() == fitted.get_params()
