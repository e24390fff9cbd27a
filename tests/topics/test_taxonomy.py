"""Splits, moves and groups, and what later edits, saves and `transform` make of them."""

import copy

import numpy as np
import pytest

from gpu_topics import InputError, load
from gpu_topics.clustering.landmarks import assign
from gpu_topics.models.bertopic import taxonomy
from gpu_topics.topics.editing.corrections import add_corrections
from tests.support.edited import assert_consistent, topic_of
from tests.support.fitted import fit
from tests.support.themes import ThemeCounts, themed_documents

DOCS, EMBEDDINGS, LABELS = themed_documents(600, [0, 0, 1, 2, 3, 4, 5])


@pytest.fixture(scope="module")
def fitted():
    return fit(DOCS, EMBEDDINGS, nr_topics=6, verbose=False)


@pytest.fixture
def model(fitted):
    return copy.copy(fitted)


def reload(model, folder, **arguments):
    model.save(folder / "model", **arguments)
    return load(folder / "model", verbose=False)


def assigned(model, rows=slice(None)):
    return np.array(model.transform(np.array(DOCS)[rows], EMBEDDINGS[rows])[0])


def list_groups(model):
    groups = model.topic_groups_
    return {
        name: [topic for topic in groups if groups[topic] == group]
        for group, name in model.group_labels_.items()
    }


def test_a_split_undoes_a_merge_and_keeps_all_other_ids(model, tmp_path):
    model.merge_topics(None, [0, 3])
    model, before = reload(model, tmp_path), np.array(model.topics_)
    topic, groups = topic_of(model, "space"), model.groups_
    model.set_topic_labels({topic: "Space"})
    parts = model.split_topic(topic)
    after = np.array(model.topics_)
    assert parts == [topic, 6] and model.result_.custom_names == {topic: "Space"}
    assert (after == before)[before != topic].all() and set(after[before == topic]) == set(parts)
    assert len(set(zip(after[after >= 0], LABELS[after >= 0], strict=True))) == 6
    assert len(set(zip(groups, model.groups_, strict=True))) == len(set(groups))
    assert (assigned(model) == after).all()
    assert_consistent(model, DOCS)
    model.delete_topics([1])
    assert set(model.topics_) == {-1, 0, 2, 3, 4, 6}
    assert len(model.split_topic(0)) > 1
    assert_consistent(model, DOCS)


def test_the_number_of_parts_follows_the_data(model):
    model.merge_topics(None, [2, 3, 4])
    assert len(model.split_topic(0)) == 3


def test_a_topic_of_one_part_splits_by_its_documents():
    model = fit(DOCS, EMBEDDINGS, y=np.maximum(LABELS, 2))
    with pytest.raises(InputError, match=r"only one part in topic 2.*docs="):
        model.split_topic(2)
    assert model.split_topic(2, 3, docs=DOCS, embeddings=EMBEDDINGS) == [2, 6, 7]
    assert len(set(zip(model.topics_, LABELS, strict=True))) == 6
    assert assigned(model).tolist() == model.topics_
    assert_consistent(model, DOCS)


@pytest.mark.parametrize("target", [1, -1, None])
@pytest.mark.parametrize("by_labels", [False, True])
def test_a_correction_reaches_transform_after_a_save(model, tmp_path, target, by_labels):
    model, expected = reload(model, tmp_path), np.array(model.topics_)
    rows = np.flatnonzero(expected == 0)[:5]
    expected[rows] = topic = 6 if target is None else target
    if by_labels:
        model.update_topics(DOCS, topics=expected, embeddings=EMBEDDINGS)
    else:
        assert model.move_documents(DOCS, rows, target, embeddings=EMBEDDINGS) == topic
    assert model.topics_ == expected.tolist()
    assert_consistent(model, DOCS)
    model = reload(model, tmp_path, representative_docs=False)
    alike = EMBEDDINGS[rows] + np.random.default_rng(0).normal(0, 0.01, EMBEDDINGS[rows].shape)
    assert model.transform(["alike"] * 5, alike)[0] == assigned(model, rows).tolist() == [topic] * 5
    assert np.mean(assigned(model) == expected) > 0.97


def test_corrections_follow_later_edits(model):
    row, titles = model.topics_.index(0), model.titles_
    for topic in (1, 2):
        model.move_documents(DOCS, row, topic, embeddings=EMBEDDINGS)
    assert model.result_.landmarks.is_moved.sum() == 1 and assigned(model, [row]) == [2]
    assert model.titles_[4] == titles[4]
    model.merge_topics(None, [5, 2])
    model.partial_fit(*themed_documents(100, [6], seed=1)[:2])
    assert assigned(model, [row]) == [5]


def test_a_correction_survives_a_split_by_documents():
    model = fit(DOCS, EMBEDDINGS, y=np.maximum(LABELS, 2))
    rows = [np.argmax(theme == LABELS) for theme in (3, 4, 5)]
    model.move_documents(DOCS, rows, 2, embeddings=EMBEDDINGS)
    model.split_topic(2, 3, docs=DOCS, embeddings=EMBEDDINGS)
    assert assigned(model, rows).tolist() == [model.topics_[row] for row in rows]


def test_corrections_on_every_device(fitted, device):
    topics = copy.copy(fitted.result_)
    vars(topics)["leaf_of_row"] = leaves = np.roll(topics.leaf_of_row, 1)
    vectors = device.asarray(EMBEDDINGS[:9], device.vector_dtype)
    landmarks = add_corrections(topics, np.arange(9), vectors, device).landmarks
    assert assign(vectors, landmarks, device).leaves.tolist() == leaves[:9].tolist()


@pytest.mark.parametrize("most", [10, 2000])
def test_moving_a_whole_topic_ends_it(model, monkeypatch, most):
    monkeypatch.setattr(taxonomy, "MOST_CORRECTIONS", most)
    model.set_topic_labels({2: "Gone", 3: "Stays"})
    is_moved = np.equal(model.topics_, 2)
    model.move_documents(DOCS, is_moved, 3, embeddings=EMBEDDINGS)
    assert model.result_.custom_names == {3: "Stays"} and 2 not in model.topic_sizes_
    assert np.mean(assigned(model, is_moved) == 3) > 0.97
    assert_consistent(model, DOCS)


def test_copies_move_together():
    rows = [*range(len(DOCS)), 7]
    docs, embeddings = [DOCS[row] for row in rows], EMBEDDINGS[rows]
    model = fit(docs, embeddings, y=LABELS[rows])
    topic = model.move_documents(docs, [7], None, embeddings=embeddings)
    assert np.flatnonzero(np.equal(model.topics_, topic)).tolist() == [7, len(DOCS)]


def test_a_document_of_passages_moves_its_main_topic():
    docs = [
        f"{a.capitalize()} here. {b.capitalize()} here."
        for a, b in zip(DOCS[:200], DOCS[200:], strict=False)
    ]
    model = fit(docs, None, unit="passage", embedding_model=ThemeCounts(), nr_topics=6)
    before = model.mentions(docs).Topic.to_numpy().reshape(-1, 2)
    row = int(np.argmax(before[:, 0] != before[:, 1]))
    main, topic = model.topics_[row], model.move_documents(docs, row, None)
    expected = np.where(before[row] == main, topic, before[row]).tolist()
    assert model.mentions(docs[row]).Topic.tolist() == expected and model.topics_[row] == topic
    assert len(model.split_topic(0, 7, docs=docs)) == 7
    found = model.find_documents(DOCS[0], docs)
    assert found.Topic.tolist() == [model.topics_[row] for row in found.Row]


def test_named_groups_outlast_edits_saves_and_a_refit(model, tmp_path):
    labels = model.topics_
    model.group_topics({"Cards": [3, 5], "Loans": [1]})
    model.group_topics({"Loans": [4]})
    model.set_group_labels({model.topic_groups_[1]: "Credit"})
    assert model.topics_ == labels and list_groups(model) == {"Cards": [3, 5], "Credit": [1, 4]}
    assert model.get_topic_info(3).Group_title.item() == "Cards"
    assert_consistent(model, DOCS)
    model = reload(model, tmp_path)
    refit = fit([DOCS[0]], EMBEDDINGS[:1], nr_topics=6).fit(DOCS, EMBEDDINGS, previous=model)
    assert list_groups(refit) == list_groups(model) == {"Cards": [3, 5], "Credit": [1, 4]}
    assert set(model.at_level(0).group_labels_.values()) == {"Cards", "Credit"}
    model.delete_topics([1])
    model.move_documents(DOCS, np.flatnonzero(np.equal(labels, 0))[:90], 4, embeddings=EMBEDDINGS)
    parts = model.split_topic(3, 2, docs=DOCS, embeddings=EMBEDDINGS)
    model.partial_fit(*themed_documents(60, [0], seed=1)[:2])
    assert list_groups(model) == {"Cards": [3, 5, parts[1]], "Credit": [4]}
    model.delete_topics([4])
    assert list(list_groups(model)) == ["Cards"]


@pytest.mark.parametrize("seed", range(4))
def test_any_sequence_keeps_ids_names_and_corrections(model, tmp_path, seed):
    rng, corrected = np.random.default_rng(seed), set()
    model.group_topics({"First": [0]})
    model.set_topic_labels({0: "Kept"})
    for step in range(14):
        before, others = np.array(model.topics_), [t for t in model.topic_sizes_ if t > 0]
        one, other = rng.permutation(others + [0] * (2 - len(others)))[:2].tolist()
        kind = rng.choice(["split", "move", "move", "group", "merge", "save"])
        is_touched = before == (other if kind == "merge" else one)
        if kind == "split" and is_touched.sum() > 10:
            model.split_topic(one, int(rng.integers(2, 5)), docs=DOCS, embeddings=EMBEDDINGS)
        elif kind == "move":
            rows = rng.choice(len(DOCS), rng.integers(3, 8), replace=False)
            topic = [one, -1, None][rng.integers(3)]
            topic = model.move_documents(DOCS, rows, topic, embeddings=EMBEDDINGS)
            is_touched = np.isin(np.arange(len(DOCS)), rows)
            corrected |= set(rows[before[rows] != topic].tolist())
        elif kind == "group" and other:
            model.group_topics({f"Group {step % 3}": [one, other]})
        elif kind == "merge" and other:
            model.merge_topics(None, [one, other])
        elif kind == "save":
            model = reload(model, tmp_path)
        after = np.array(model.topics_)
        assert (after == before)[~is_touched].all() and model.result_.custom_names == {0: "Kept"}
        assert model.group_labels_[model.topic_groups_[0]] == "First"
        assert (assigned(model) == after)[list(corrected)].all()
        assert_consistent(model, DOCS)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda model: model.split_topic(99), "no topic 99"),
        (lambda model: model.split_topic(0, 1), "n must be"),
        (lambda model: model.move_documents(DOCS, [600], 1), "rows holds 600"),
        (lambda model: model.move_documents(DOCS, [1], 99), "no topic 99"),
        (lambda model: model.move_documents(DOCS[::-1], [1], 1), "another order"),
        (lambda model: model.move_documents(DOCS, [1], None), "embedding"),
        (lambda model: model.group_topics({"A": [1], "B": [1]}), "both 'A' and 'B'"),
        (lambda model: model.group_topics({"A": [-1]}), "outliers"),
        (lambda model: model.group_topics({99: [1]}), "no group 99"),
        (lambda model: model.set_group_labels({0: "A", 1: "A"}), "Two groups"),
    ],
)
def test_a_mistake_changes_nothing(model, edit, message):
    state = model._fitted
    with pytest.raises(InputError, match=message):
        edit(model)
    assert model._fitted is state
