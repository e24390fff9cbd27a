"""Awkward input gets a sensible result or a plain message."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.metrics import adjusted_mutual_info_score as ami

from gpu_topics import BERTopic
from tests.support.fitted import DOCS, EMBEDDINGS, LABELS, fit
from tests.support.tiny_encoder import save_tiny_encoder


@pytest.fixture(scope="module")
def clean():
    return fit()


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    return save_tiny_encoder(tmp_path_factory.mktemp("encoder"))


def test_blank_rows_stay_aligned_and_are_counted_once(clean, caplog):
    docs = [None, float("nan"), *DOCS, "", " \u200b\n"]
    ignored = np.array([[np.nan], [0]], np.float32).repeat(EMBEDDINGS.shape[1], axis=1)
    embeddings = np.vstack([ignored, EMBEDDINGS, ignored])
    model = fit(docs, embeddings)
    assert model.topics_ == [-1, -1, *clean.topics_, -1, -1] == model.transform(docs, embeddings)[0]
    assert caplog.text.count("4 of 404 documents are missing or blank") == 1


@pytest.mark.parametrize(
    "container",
    [tuple, iter, np.array, pa.array, lambda docs: pd.Series(docs, range(len(docs), 0, -1))],
)
def test_any_container(clean, container):
    assert fit(container(DOCS)).topics_ == clean.topics_


def test_polars(clean):
    assert fit(pytest.importorskip("polars").Series(DOCS)).topics_ == clean.topics_


@pytest.mark.parametrize(
    ("docs", "message"),
    [
        ("one text", "single str"),
        (pd.DataFrame({"text": DOCS}), "DataFrame"),
        (["fine", 7], "row 1"),
        ([], "no documents"),
        (["", None], "All 2 documents are blank"),
    ],
)
def test_what_is_not_text_is_named(docs, message):
    with pytest.raises((TypeError, ValueError), match=message):
        fit(docs, None)


@pytest.mark.parametrize("count", [1, 2, 3, 6, 10, 36])
def test_few_documents(device, count):
    model = fit(DOCS[:count], EMBEDDINGS[:count], device=device.name, engine="builtin")
    assert model.transform(DOCS[:count], EMBEDDINGS[:count])[0] == model.topics_
    assert model.get_topic(0)
    assert count < 36 or ami(LABELS[:count], model.topics_) > 0.7


@pytest.mark.parametrize(
    ("docs", "words"),
    [
        (["the same rocket"] * 50, ["rocket"]),
        (["rocket" + "!" * n for n in range(40)], ["rocket"]),
        ([f"https://example.org/{n}" for n in range(40)], [""]),
    ],
)
def test_little_vocabulary(encoder, docs, words, tmp_path):
    model = fit(docs, None, embedding_model=encoder)
    assert model.get_topic_info(0)["Representation"][0] == words
    model.save(tmp_path)
    assert BERTopic.load(tmp_path).transform(docs)[0] == model.topics_


def test_one_vector_for_all_documents():
    assert set(fit(DOCS, EMBEDDINGS[[0] * 400]).topics_) == {0}


@pytest.mark.parametrize("value", [np.nan, np.inf, 0])
def test_a_bad_row_is_named(value):
    embeddings = EMBEDDINGS.copy()
    embeddings[123] = value
    with pytest.raises(ValueError, match="Row 123"):
        fit(["", *DOCS[1:]], embeddings)


def test_wrong_sizes_are_named(clean, encoder):
    with pytest.raises(ValueError, match="400 documents but 399"):
        fit(DOCS, EMBEDDINGS[1:])
    with pytest.raises(ValueError, match=r"47 dimensions.* 48"):
        clean.transform(DOCS, EMBEDDINGS[:, 1:])
    with pytest.raises(ValueError, match=r"48 dimensions.* 32"):
        fit(embedding_model=encoder)


def test_text_is_never_embedded_into_an_unknown_space(clean):
    with pytest.raises(ValueError, match="embedding_model="):
        clean.transform(DOCS)


@pytest.mark.parametrize("scale", [1e-30, 7e4, 1e200])
def test_the_scale_of_embeddings_does_not_matter(clean, scale):
    lengths = np.random.default_rng(0).uniform(1, 9, (400, 1))
    embeddings = EMBEDDINGS * lengths * scale
    before = embeddings.copy()
    assert ami(fit(DOCS, embeddings).topics_, clean.topics_) > 0.95
    np.testing.assert_array_equal(embeddings, before)


def test_memory_mapped_torch_and_device_embeddings(device, clean, tmp_path):
    import torch

    np.save(tmp_path / "e.npy", EMBEDDINGS)
    mapped, tensor = np.load(tmp_path / "e.npy", mmap_mode="r"), torch.tensor(EMBEDDINGS)
    model = clean.at_level(clean.level_).set_params(device=device.name)
    for embeddings in (mapped, tensor.requires_grad_(), device.asarray(EMBEDDINGS)):
        assert model.transform(["", *DOCS[1:]], embeddings)[0][1:] == clean.topics_[1:]


def test_odd_characters_and_long_documents(encoder, caplog):
    docs = ["lone \ud800 rocket", "nul\0rocket", "orbit moon " * 20_000, *DOCS[:60]]
    model = fit(docs, None, embedding_model=encoder)
    assert "1 of 63 distinct texts are longer" in caplog.text
    assert model.transform(docs)[0] == model.topics_


@pytest.mark.parametrize(
    "arguments",
    [
        {"nr_topics": 0},
        {"nr_topics": "many"},
        {"min_topic_size": 1.5},
        {"diversity": 2},
        {"outliers": "some"},
        {"language": "elvish"},
        {"device": "tpu"},
        {"engine": "fast"},
    ],
)
def test_a_bad_argument_is_named(arguments):
    with pytest.raises(ValueError, match=next(iter(arguments))):
        fit(**arguments)
