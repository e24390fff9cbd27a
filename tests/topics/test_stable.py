import copy

import numpy as np
import pytest
from sklearn.cluster import MiniBatchKMeans
from sklearn.decomposition import IncrementalPCA
from sklearn.feature_extraction.text import CountVectorizer

from gpu_topics import BERTopic, load
from tests.support.edited import assert_consistent, topic_of
from tests.support.themes import THEMES, themed_documents
from tests.support.tiny_encoder import save_tiny_encoder

OLD = themed_documents(400, range(4))
NAMES = list(THEMES)


@pytest.fixture(scope="module")
def fitted():
    model = BERTopic(verbose=False).partial_fit(OLD.docs, OLD.embeddings)
    assert model.new_topics_ == [0, 1, 2, 3]
    model.set_topic_labels({topic_of(model, theme): theme for theme in NAMES[:4]})
    return model


@pytest.fixture
def model(fitted, tmp_path):
    fitted.save(tmp_path / "model")
    return load(tmp_path / "model")


def add(model, count, themes, seed=1):
    batch = themed_documents(count, themes, seed)
    model.partial_fit(batch.docs, batch.embeddings)
    return batch


@pytest.mark.parametrize("themes", [[4], [4, 5], [0, 1, 6, 7]])
def test_each_new_theme_becomes_one_topic(model, fitted, themes, tmp_path):
    batch = add(model, 240, themes)
    new = [NAMES[theme] for theme in themes if theme >= 4]
    assert model.new_topics_ == sorted(topic_of(model, theme) for theme in new)
    assert model.new_topics_ == list(range(4, 4 + len(new)))
    assert model.result_.custom_names == fitted.result_.custom_names
    assert_consistent(model, OLD.docs + batch.docs)
    model.save(tmp_path / "grown")
    loaded = load(tmp_path / "grown")
    assert loaded.new_topics_ == model.new_topics_
    assert loaded.transform(OLD.docs, OLD.embeddings)[0] == fitted.topics_ == model.topics_[:400]
    assert loaded.transform(batch.docs, batch.embeddings)[0] == model.topics_[400:]
    unseen = themed_documents(100, themes, seed=2)
    expected = [topic_of(model, NAMES[theme]) for theme in unseen.labels]
    assert np.mean(np.equal(loaded.transform(unseen.docs, unseen.embeddings)[0], expected)) > 0.97


def test_known_themes_add_nothing_but_documents(model, fitted):
    docs = list(OLD.docs)
    for seed, count in enumerate([1, 2, 5, 12, 40, 1200], 1):
        docs += add(model, count, range(4), seed).docs
        assert model.new_topics_ == []
    assert_consistent(model, docs)
    assert np.array_equal(model.result_.landmarks.vectors, fitted.result_.landmarks.vectors)
    assert len(model.result_.examples.rows) <= 3 * len(fitted.result_.leaves.sizes)


def test_deleted_themes_stay_deleted_and_their_ids_unused(model, tmp_path):
    theme = NAMES.index(model.result_.custom_names[3])
    model.delete_topics([1, 3])
    assert list(model.topic_sizes_) == [-1, 0, 2]
    model.save(tmp_path / "deleted")
    model = load(tmp_path / "deleted")
    batch = add(model, 120, [theme, 5])
    assert model.new_topics_ == [4]
    assert model.topics_[400:] == np.where(batch.labels == 5, 4, -1).tolist()


def test_a_text_sent_twice_leaks_no_words(model, tmp_path):
    for _ in range(2):
        model.partial_fit([OLD.docs[0] + " zanzibar", None], OLD.embeddings[:2])
    assert model.topics_[400:] == [model.topics_[0], -1] * 2 and "zanzibar" in model.vocabulary_
    model.save(tmp_path / "twice")
    assert "zanzibar" not in load(tmp_path / "twice").vocabulary_


def test_a_batch_beyond_the_memory_budget_is_sampled(model, caplog):
    model.max_memory = 1_500_000
    batch = add(model, 900, [0, 4])
    assert "random" in caplog.text and model.new_topics_ == [4]
    assert_consistent(model, OLD.docs + batch.docs)
    assert model.topics_[400:] == model.transform(batch.docs, batch.embeddings)[0]


def test_a_loop_over_chunks_with_online_models():
    model = BERTopic(
        umap_model=IncrementalPCA(5),
        hdbscan_model=MiniBatchKMeans(4, n_init=3, random_state=0),
        vectorizer_model=CountVectorizer(tokenizer=str.split, token_pattern=None, max_features=45),
        verbose=False,
    )
    for seed, themes in enumerate([range(4), range(4), range(5)]):
        add(model, 100, themes, seed)
    assert model.result_.count == 4 and len(model.topics_) == 300 and len(model.vocabulary_) == 45
    model.topics_ = list(model.topics_)
    with pytest.raises(AttributeError, match="all batches"):
        model.topics_ = model.topics_[::-1]
    with pytest.raises(ValueError, match="first batch"):
        model.partial_fit(OLD.docs, OLD.embeddings, y=OLD.labels)


def test_a_refit_keeps_ids_and_reports_new_and_gone(model, tmp_path):
    now = themed_documents(400, [5, 1, 2, 3], seed=1)
    refit = BERTopic(verbose=False)
    labels, _ = refit.fit_transform(now.docs, now.embeddings, previous=model)
    id_of = {name: topic for topic, name in model.result_.custom_names.items()} | {"music": 4}
    assert labels == [id_of[NAMES[theme]] for theme in now.labels]
    assert refit.result_.custom_names == {id_of[name]: name for name in NAMES[1:4]}
    assert_consistent(refit, now.docs)
    refit.save(tmp_path / "refit")
    loaded = load(tmp_path / "refit")
    changes = loaded.topic_changes_
    assert changes["Change"].tolist() == ["kept"] * 3 + ["new", "gone"] and loaded.new_topics_ == [
        4
    ]
    assert changes.iloc[-1][["Previous", "Name"]].tolist() == [id_of["space"], "space"]

    loaded.delete_topics([4])
    loaded.fit(OLD.docs, OLD.embeddings, previous=loaded)
    assert loaded.new_topics_ == [topic_of(loaded, "space")] == [5]
    assert loaded.fit(OLD.docs, OLD.embeddings).topic_changes_.empty


def test_a_refit_reports_split_and_merged(model):
    merged = copy.copy(model)
    merged.merge_topics(None, [2, 1])
    split = BERTopic(verbose=False).fit(OLD.docs, OLD.embeddings, previous=merged).topic_changes_
    assert split.query("Change != 'kept'").iloc[:, :3].values.tolist() == [["split", 4, 2]]
    coarse = BERTopic(nr_topics=3, verbose=False).fit(OLD.docs, OLD.embeddings, previous=model)
    (change,) = coarse.topic_changes_.query("Change != 'kept'").itertuples()
    assert (change.Change, change.Count) == ("merged", 100)
    assert coarse.topic_sizes_[change.Topic] == 200 and change.Previous not in coarse.topic_sizes_


def test_models_from_another_space_are_refused(model):
    rotation = np.linalg.qr(np.random.default_rng(0).normal(size=(48, 48)))[0]
    refit = BERTopic(verbose=False)
    with pytest.raises(ValueError, match="same embedding model"):
        refit.fit(OLD.docs, OLD.embeddings @ rotation, previous=model)
    with pytest.raises(ValueError, match="40 dimensions"):
        refit.fit(OLD.docs, OLD.embeddings[:, :40], previous=model)
    with pytest.raises(ValueError, match="40 dimensions"):
        model.partial_fit(OLD.docs, OLD.embeddings[:, :40])
    with pytest.raises(TypeError, match="load"):
        refit.fit(OLD.docs, OLD.embeddings, previous="model/")
    assert not refit.__sklearn_is_fitted__() and len(model.topics_) == 400


def test_updates_from_text_alone(tmp_path):
    encoders = [save_tiny_encoder(tmp_path / name, seed=seed) for seed, name in enumerate("ab")]
    model = BERTopic(embedding_model=encoders[0], verbose=False).fit(OLD.docs[:150])
    model.partial_fit(OLD.docs[150:200]).partial_fit(OLD.docs[200])
    assert_consistent(model, OLD.docs[:201])
    assert -1 not in model.reduce_outliers(OLD.docs[:9], [-1] * 9, strategy="embeddings")
    with pytest.raises(ValueError, match="same embedding_model"):
        BERTopic(embedding_model=encoders[1], verbose=False).fit(OLD.docs, previous=model)


def test_edits_and_batches_run_on_cuda(fitted, cuda, monkeypatch):
    monkeypatch.setattr("gpu_topics.models.estimator.select_device", lambda *_: cuda)
    model = copy.copy(fitted)
    batch = add(model, 60, [0, 4])
    docs, embeddings = OLD.docs + batch.docs, np.vstack([OLD.embeddings, batch.embeddings])
    assert model.new_topics_ == [4]
    labels = np.array(model.topics_)
    model.delete_topics([1])
    for strategy in ("embeddings", "c-tf-idf"):
        found = model.reduce_outliers(docs, [-1] * 460, strategy=strategy, embeddings=embeddings)
        assert np.array_equal(np.array(found)[labels != 1], labels[labels != 1])
    labels = np.where(labels == 1, -1, labels + 5 * (np.arange(460) % 9 == 0))
    model.update_topics(docs, topics=labels, embeddings=embeddings)
    assert_consistent(model, docs)
