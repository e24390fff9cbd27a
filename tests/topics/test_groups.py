"""Specific topics inside broad groups, after a fit and after every change."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

from gpu_topics import LDA, BERTopic, load
from tests.support.nested import nested_documents

DOCS, VECTORS, THEMES, SUBJECTS = nested_documents()


def fit(docs=DOCS, vectors=VECTORS, y=None, **arguments):
    return BERTopic(device="cpu", verbose=False, **arguments).fit(docs, vectors, y=y)


def assert_same(found, wanted):
    found, wanted = np.array(found), np.array(wanted)
    assert np.mean(found < 0) < 0.05
    assert adjusted_rand_score(found[found >= 0], wanted[found >= 0]) > 0.98


def assert_nested(model):
    assert [model.topic_groups_[topic] for topic in model.topics_] == model.groups_
    assert model.levels_[model.group_level_].tolist() == model.groups_
    assert model.levels_[model.level_].tolist() == model.topics_


@pytest.fixture(scope="module")
def fitted():
    return fit()


@pytest.fixture
def model(fitted):
    return fitted.at_level(fitted.level_)


def test_themes_are_topics_and_subjects_are_groups(model):
    assert_same(model.topics_, THEMES)
    assert_same(model.groups_, SUBJECTS)
    assert_nested(model)
    sizes = np.bincount(np.array(model.groups_) + 1)[1:]
    assert (np.diff(sizes) <= 0).all()
    broad = model.at_level(model.group_level_)
    assert broad.topics_ == broad.groups_ == model.groups_
    assert model.at_level(0).groups_ == model.groups_
    assert model.at_level(-1).at_level(model.level_).groups_ == model.groups_


def test_new_documents_and_a_loaded_model_have_the_groups(model, tmp_path):
    model.save(tmp_path / "model")
    loaded, fresh = load(tmp_path / "model"), nested_documents(seed=1)
    assert loaded.groups_ == model.groups_ and loaded.topic_groups_[-1] == -1
    topics, probabilities = loaded.transform(fresh.docs, fresh.vectors)
    assert_same([loaded.topic_groups_[topic] for topic in topics], fresh.subjects)
    assert np.array_equal(probabilities, model.transform(fresh.docs, fresh.vectors)[1])


def test_tables_show_the_group_and_keep_a_users_own(model):
    info = model.get_topic_info()
    assert info["Group"].tolist() == [model.topic_groups_[topic] for topic in info["Topic"]]
    assert model.get_document_info(DOCS)["Group"].tolist() == model.groups_
    table = model.get_document_info(DOCS, pd.DataFrame({"Group": THEMES}))
    assert (table["Group"] == THEMES).all() and table["Topic_group"].tolist() == model.groups_


def test_a_merged_topic_lies_in_the_group_of_its_largest_part(model):
    before, topics = np.array(model.groups_), np.array(model.topics_)
    group_of = model.topic_groups_
    small = max(topic for topic in group_of if group_of[topic] != group_of[0])
    model.merge_topics(None, [small, 0])
    assert_nested(model)
    assert adjusted_rand_score(model.groups_, np.where(topics == small, group_of[0], before)) == 1


def test_deleting_a_groups_topics_leaves_the_other_groups(model):
    before = np.array(model.groups_)
    model.delete_topics([topic for topic, group in model.topic_groups_.items() if group == 1])
    assert_nested(model)
    assert adjusted_rand_score(model.groups_, np.where(before == 1, -1, before)) == 1


def test_reducing_keeps_the_groups_until_topics_are_fewer(model):
    before = model.groups_
    assert model.reduce_topics(None, "auto").result_.count == len(set(THEMES))
    assert model.reduce_topics(None, 6).groups_ == before
    assert model.reduce_topics(None, 3).groups_ == model.topics_


def test_new_labels_keep_the_groups(model):
    before, labels = model.groups_, np.array(model.topics_)
    labels[np.flatnonzero(labels == 0)[::2]] = 99
    model.update_topics(DOCS, topics=labels, embeddings=VECTORS)
    assert_nested(model)
    assert model.groups_ == before


@pytest.mark.parametrize("how", ["partial_fit", "merge_models"])
def test_a_later_theme_joins_its_subject_and_a_later_subject_is_a_new_group(how):
    is_late = (THEMES == 0) | (SUBJECTS == 3)
    early, late = np.flatnonzero(~is_late), np.flatnonzero(is_late)
    model, batch = fit(np.take(DOCS, early), VECTORS[early]), (np.take(DOCS, late), VECTORS[late])
    if how == "partial_fit":
        model.partial_fit(*batch)
    else:
        model = BERTopic.merge_models([model, fit(*batch)], min_similarity=0.95)
    assert_nested(model)
    assert_same(model.topics_, THEMES[np.append(early, late)])
    assert_same(model.groups_, SUBJECTS[np.append(early, late)])


@pytest.mark.parametrize("count", [2, 4, 9, 40, 70])
def test_a_wanted_number_is_exact_and_transform_agrees(count):
    model = fit(nr_topics=count)
    assert len(set(model.topics_) - {-1}) == count
    assert model.transform(DOCS, VECTORS)[0] == model.topics_
    assert_nested(model)
    if count == 4:
        assert_same(model.topics_, SUBJECTS)


def test_few_given_or_counted_topics_are_their_own_groups():
    for model in fit(y=10 * THEMES), LDA(5, device="cpu", verbose=False).fit(DOCS):
        assert model.groups_ == model.topics_


def test_a_few_labels_spread_over_the_topics_of_their_subjects():
    labels = np.full(len(DOCS), -1)
    for subject in range(4):
        labels[np.flatnonzero(subject == SUBJECTS)[:3]] = subject
    assert_same(
        fit(y=np.where(SUBJECTS == 3, -1, labels)).topics_,
        np.where(SUBJECTS == 3, THEMES, SUBJECTS),
    )
