"""What the report's file holds."""

import json
import re
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.neighbors import NearestNeighbors

from gpu_topics import LDA, LSA, PLSA, BERTopic, load
from gpu_topics.analysis.plots.layout import MAP_POINTS, label_places, lay_out, sample_rows
from gpu_topics.analysis.report import by_class, by_period
from gpu_topics.corpus import as_texts
from tests.support.invented_topics import invented_model, with_topics
from tests.support.themes import themed_documents

DOCS, EMBEDDINGS, THEMES = themed_documents(400)


@pytest.fixture(scope="module")
def model():
    return BERTopic(device="cpu", verbose=False).fit(DOCS, EMBEDDINGS)


@pytest.fixture
def report(tmp_path):
    def content(model, docs, **options):
        page = model.report(tmp_path / "report.html", docs, **options).read_text("utf-8")
        return json.loads(re.search(r'type="application/json">([^<]*)</script>', page)[1])

    return content


def reloaded(model, folder, **options):
    model.save(folder / "model", **options)
    return load(folder / "model", device="cpu", verbose=False)


def topic_of_point(content):
    nodes = content["nodeOfLeaf"][content["ownLevel"]]
    return [content["nodes"][nodes[leaf]]["id"] for leaf in content["points"]["leaf"]]


def topic_of_text(content):
    return dict(zip(content["points"]["text"], topic_of_point(content), strict=True))


def neighbours_agree(content):
    """The share of points whose nearest on the map has the same topic."""
    points = np.array([content["points"]["x"], content["points"]["y"]]).T
    topics = np.array(topic_of_point(content))
    return np.mean(topics[NearestNeighbors().fit(points).kneighbors()[1][:, 0]] == topics)


def test_a_fitted_model_reuses_its_graph(model, report, monkeypatch):
    monkeypatch.delattr("gpu_topics.analysis.plots.layout.build_graph")
    content = report(model, DOCS)
    assert topic_of_text(content) == dict(zip(DOCS, model.topics_, strict=True))
    assert content["isTraining"] and not content["isSample"]
    assert neighbours_agree(content) > 0.95


def test_every_level_divides_the_documents_and_nests_in_the_one_before(model, report):
    content = report(model, DOCS, classes=THEMES, timestamps=np.arange(400) % 7)
    levels = content["nodeOfLeaf"]
    assert len(levels) > 2
    for level in levels:
        nodes = [content["nodes"][node] for node in set(level)]
        assert sum(node["size"] for node in nodes) == 400
        assert all(sum(node["periods"]) == node["size"] for node in nodes)
    for coarse, fine in pairwise(levels):
        assert len(set(zip(coarse, fine, strict=True))) == len(set(fine))
    expected = pd.crosstab(np.array(model.topics_), THEMES)
    for node in content["nodes"]:
        for name, count, overall in node["classes"] if node["id"] is not None else []:
            assert (count, overall) == (expected.loc[node["id"], int(name)], 100)


@pytest.mark.parametrize("embeddings", [EMBEDDINGS, None], ids=["embeddings", "words"])
def test_a_loaded_model_knows_its_documents(model, report, tmp_path, embeddings):
    content = report(
        reloaded(model, tmp_path, representative_docs=False), DOCS, embeddings=embeddings
    )
    assert content["isTraining"]
    assert ("words" in content["basis"]) == (embeddings is None)
    assert topic_of_text(content) == dict(zip(DOCS, model.topics_, strict=True))
    assert neighbours_agree(content) > 0.95


def test_a_loaded_model_without_its_vectorizer_maps_by_topic(report, tmp_path):
    vectorizer = CountVectorizer(tokenizer=str.split, token_pattern=None)
    model = BERTopic(vectorizer_model=vectorizer, device="cpu").fit(DOCS, EMBEDDINGS)
    content = report(reloaded(model, tmp_path), DOCS)
    assert content["basis"] == "a similar topic"
    assert neighbours_agree(content) > 0.95


def test_a_loaded_model_embeds_only_the_sample_and_new_documents_once(model, tmp_path):
    new = themed_documents(50, seed=1)
    known = dict(zip(DOCS + new.docs, [*EMBEDDINGS, *new.embeddings], strict=True))
    encoded = []

    class Lookup:
        def encode(self, texts, **_):
            encoded.extend(text for text in texts if text in known)
            return np.array([known.get(text, EMBEDDINGS[0]) for text in texts])

    model = reloaded(model, tmp_path).set_params(embedding_model=Lookup())
    model.visualize_documents(DOCS, sample=0.25)
    assert len(encoded) == 100
    model.report(tmp_path / "report.html", new.docs)
    assert sorted(encoded[100:]) == sorted(new.docs)


@pytest.mark.parametrize("is_loaded", [False, True])
def test_other_documents_of_the_same_count_are_assigned(model, report, tmp_path, is_loaded):
    ordinary = np.setdiff1d(np.arange(400), model.result_.examples.rows)
    swapped = [ordinary[THEMES[ordinary] == theme][0] for theme in (0, 1)]
    order = np.arange(400)
    order[swapped] = swapped[::-1]
    model = reloaded(model, tmp_path) if is_loaded else model
    docs = [DOCS[row] for row in order]
    content = report(model, docs, embeddings=EMBEDDINGS[order])
    assert not content["isTraining"]
    assert topic_of_text(content) == dict(zip(DOCS, model.topics_, strict=True))
    with pytest.raises(ValueError, match="pass embeddings"):
        report(model, docs)


@pytest.mark.parametrize("count", [1, 2, 3, 9])
def test_a_few_documents_with_copies_and_blanks(model, report, count):
    docs, embeddings = [*DOCS[:count], DOCS[0], None], EMBEDDINGS[[*range(count), 0, 0]]
    for model_ in (model, BERTopic(device="cpu").fit(docs, embeddings)):
        content = report(model_, docs, embeddings=embeddings, timestamps=["2024-05-01"] * len(docs))
        assert sorted(content["points"]["text"]) == sorted(docs[:-1])
        assert content["nodes"][0]["size"] >= 1 and not content["isSample"]


@pytest.mark.parametrize("kind", [LDA, PLSA, LSA])
def test_count_models_map_their_own_documents_and_others(kind, report, tmp_path):
    model = kind(4, device="cpu", verbose=False).fit(DOCS)
    others = [*themed_documents(399, seed=1).docs, "unknown words alone"]
    for docs in (DOCS, others):
        for fitted in (model, reloaded(model, tmp_path)):
            content = report(fitted, docs)
            assert content["isTraining"] == (docs is DOCS)
            expected = dict(zip(docs, model.predict_topics(docs)[0], strict=True))
            assert topic_of_text(content) == expected
            assert neighbours_agree(content) > 0.9
    with pytest.raises(ValueError, match="leave embeddings out"):
        report(model, DOCS, embeddings=EMBEDDINGS)


def test_a_language_models_name_comes_with_words_and_goes_with_the_text(model, report):
    words = {**model.result_.words, 0: [("Mrs Zhou's rocket", 1.0)]}
    named = with_topics(model, words=words)
    (node,) = (node for node in report(named, DOCS)["nodes"] if node["id"] == 0)
    assert node["name"] == "Mrs Zhou's rocket" and model.get_topic(0)[0][0] in node["words"]
    assert "Zhou" not in str(report(named, DOCS, include_text=False))


@pytest.mark.parametrize("kind", [BERTopic, LSA])
def test_without_text_no_word_of_a_single_document_is_left(tmp_path, kind):
    docs = [f"{doc} {f'zq{row}x ' * 200}" for row, doc in enumerate(DOCS)]
    if kind is BERTopic:
        model = BERTopic(device="cpu", diversity=None).fit(docs, EMBEDDINGS)
    else:
        model = reloaded(LSA(4, min_df=1, device="cpu").fit(docs), tmp_path)
    assert "zq" in str(model.get_topics())
    page = model.report(tmp_path / "r.html", docs, include_text=False).read_text("utf-8")
    assert not re.search(r"zq\d+x", page)
    assert not any(doc in page for doc in DOCS[:20])
    assert "rocket" in page


def chinese_texts(count, length):
    codes = np.random.default_rng(0).integers(0x4E00, 0x9000, (1000, length)).tolist()
    pool = as_texts(["".join(map(chr, row)) + "<" * 20 for row in codes])
    return pool.take(np.arange(count) % len(pool))


@pytest.mark.parametrize("count", [60_000, pytest.param(1_000_000, marks=pytest.mark.slow)])
def test_a_large_chinese_corpus_gives_a_small_file_with_every_topic(report, tmp_path, count):
    texts = chinese_texts(count, 150)
    model, embeddings = invented_model(texts, 2000, 3000)
    rows = np.arange(count)
    content = report(model, texts, embeddings=embeddings, timestamps=rows % 60, classes=rows % 99)
    assert (tmp_path / "report.html").stat().st_size < 25e6
    assert content["isSample"] and len(content["points"]["x"]) == MAP_POINTS
    assert set(topic_of_point(content)[: content["typicalPoints"]]) == set(range(-1, 2000))
    assert max(map(len, content["points"]["text"])) == content["textLimit"] + 1


def test_a_failed_write_keeps_the_earlier_report(model, tmp_path, monkeypatch):
    path = tmp_path / "report.html"
    path.write_text("earlier")

    def run_out_of_space(self, content):
        self.write_text("half")
        raise OSError("No space left on device")

    monkeypatch.setattr(Path, "write_bytes", run_out_of_space)
    with pytest.raises(OSError, match="No space"):
        model.report(path, DOCS)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]


def test_mistakes_are_named(model, report, tmp_path):
    for name in ("embeddings", "timestamps", "classes"):
        with pytest.raises(ValueError, match=f"400 documents but 3 {name}"):
            report(model, DOCS, **{name: EMBEDDINGS[:3] if name == "embeddings" else [1, 2, 3]})
    with pytest.raises(ValueError, match="None of the 2 documents"):
        report(model, ["", None])
    with pytest.raises(IsADirectoryError, match="Name a file"):
        model.report(tmp_path, DOCS)


@pytest.mark.parametrize(
    ("times", "unit", "first", "codes"),
    [
        (["2024-01-01 09:30", "2024-01-01 11:00"], "hour", "2024-01-01 09:00", [0, 2]),
        (["2024-01-01", None, "2024-01-03"], "day", "2024-01-01", [0, -1, 2]),
        (["2024-01-03T10:00Z", "2024-04-01T10:00Z"], "week", "2024-01-01", [0, 13]),
        (["2021-11-30", "2024-01-01"], "month", "2021-11", [0, 26]),
        (["1990-01-01", "2024-01-01"], "year", "1990", [0, 34]),
        (["1700-01-01", "2024-01-01"], "period", "1700", [0, 1]),
        ([2024, np.nan, 2020], "period", "2020", [1, -1, 0]),
    ],
)
def test_periods_follow_the_calendar(times, unit, first, codes):
    periods = by_period(times)
    assert (periods.unit, periods.names[0], periods.codes.tolist()) == (unit, first, codes)


@pytest.mark.parametrize(
    "column", [list, pd.Categorical, pa.array, lambda c: pd.array(c, "string")]
)
def test_missing_classes_are_no_class(column):
    classes = by_class(column(["b", None, "", "a", "b"]))
    assert (classes.names, classes.codes.tolist()) == (["b", "a"], [0, -1, -1, 1, 0])


@pytest.mark.parametrize("seed", range(5))
def test_a_sample_has_each_leafs_best_and_no_row_twice(seed):
    rng = np.random.default_rng(seed)
    leaves, scores = rng.zipf(1.5, 2000).clip(max=80), rng.random(2000)
    candidates, limit = np.flatnonzero(rng.random(2000) < 0.8), rng.integers(1, 400)
    rows = sample_rows(candidates, leaves, scores, limit)
    best = pd.Series(scores)[candidates].groupby(leaves[candidates]).idxmax()
    assert set(best) <= set(rows) <= set(candidates)
    assert len(rows) == len(set(rows)) == max(limit, len(best))


def test_the_layout_keeps_themes_apart_on_every_device(device):
    points = lay_out(device.asarray(EMBEDDINGS[:80], device.vector_dtype), device)
    nearest = NearestNeighbors().fit(points).kneighbors()[1][:, 0]
    assert np.mean(THEMES[nearest] == THEMES[:80]) > 0.95


def test_a_label_stands_on_an_island_and_not_between_them():
    islands = np.repeat([[0, 0], [10, 1], [9, 10]], [45, 30, 25], axis=0)
    points = islands + np.random.default_rng(0).normal(0, 0.2, islands.shape)
    places = label_places(points, np.zeros(100, int), 2)
    assert np.linalg.norm(islands - places[0, :2], axis=1).min() < 1
    assert np.isnan(places[1]).all()
