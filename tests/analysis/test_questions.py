"""Analyses against plain references, on topics from given labels."""

import copy
from collections import Counter
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy.cluster import hierarchy
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics.pairwise import cosine_distances, cosine_similarity

from gpu_topics import BERTopic
from gpu_topics.analysis import distribution
from gpu_topics.analysis.breakdown import Documents, break_down_topics
from gpu_topics.analysis.evaluation import npmi
from gpu_topics.analysis.hierarchy import hierarchy_table, topic_linkage
from gpu_topics.analysis.similarity import ByWords
from gpu_topics.analysis.trends import trend_table
from gpu_topics.runtime.arrays import make_membership
from gpu_topics.terms import TermSettings, split_words
from gpu_topics.topics.words.choice import WordSettings
from tests.support.themes import theme_words, themed_documents

DOCS, EMBEDDINGS, THEMES = themed_documents(240, range(6))
DOCS[5], DOCS[7], EMBEDDINGS[7], THEMES[7] = "", DOCS[8], EMBEDDINGS[8], THEMES[8]
LABELS = np.array([0, 1, 2, 4, 7, 9])[THEMES]  # ids with gaps, as edits leave them
YEARS = np.random.default_rng(0).choice(
    [2001, 2002, 2003, 2010], len(DOCS), p=[0.5, 0.03, 0.4, 0.07]
)


def fitted(**arguments):
    return BERTopic(device="cpu", verbose=False, **arguments).fit(DOCS, EMBEDDINGS, y=LABELS)


@pytest.fixture(scope="module")
def model():
    return fitted()


def dense_counts(model, texts):
    return CountVectorizer(vocabulary=model.vocabulary_).transform(texts).toarray()


def idf(model):
    counts = dense_counts(model, DOCS)
    return np.log(1 + (counts.sum() // len(model.topic_sizes_)) / counts.sum(axis=0))


def unit_sum(values):
    return values / max(values.sum(), 1e-30)


@pytest.mark.parametrize("overall", [False, True])
@pytest.mark.parametrize("evolving", [False, True])
def test_words_over_time_match_a_dense_reference(model, device, overall, evolving):
    topics, groups = model.result_, np.unique(YEARS, return_inverse=True)[1]
    corpus, counts = model._fitted.count_terms(pa.array(DOCS, pa.large_string()))
    device = copy.copy(device)
    device.memory_budget = 2_000_000  # several blocks
    documents = Documents(topics.membership, corpus.text_of_row, counts)
    table = break_down_topics(
        topics,
        documents,
        make_membership(groups, 4).T.tocsr(),
        WordSettings(),
        device,
        global_tuning=overall,
        evolution_tuning=evolving,
    )
    sizes = Counter(zip(topics.labels, groups, strict=True))
    assert {(row.Topic, row.Group): row.Frequency for row in table.itertuples()} == sizes
    weighted, columns = dense_counts(model, DOCS) * idf(model), list(model.vocabulary_)

    def local(topic, group):
        return unit_sum(weighted[(topics.labels == topic) & (groups == group)].sum(axis=0))

    for topic, words, _, group in table.itertuples(index=False):
        scores = local(topic, group)
        if evolving and (topic, group - 1) in sizes:
            scores = (scores + local(topic, group - 1)) / 2
        if overall:
            scores = scores + unit_sum(topics.weights[topics.positions(topic)].toarray()[0])
        chosen = [scores[columns.index(word)] for word in words.split(", ") if word]
        assert chosen == pytest.approx(sorted(scores[scores > 0], reverse=True)[:5], abs=1e-6)


def test_bins_are_named_by_their_starts_and_missing_times_are_left_out(model, caplog):
    dates = [None, *(f"{year}-06-01" for year in YEARS[1:])]
    table = model.topics_over_time(DOCS, dates, nr_bins=3)
    assert list(table.columns) == ["Topic", "Words", "Frequency", "Timestamp"]
    starts = [interval.left for interval in pd.cut(pd.to_datetime(dates[1:]), 3)]
    expected = Counter(zip(model.topics_[1:], starts, strict=True))
    assert {(row.Topic, row.Timestamp): row.Frequency for row in table.itertuples()} == expected
    assert "1 of 240 timestamps are missing" in caplog.text
    with pytest.raises(ValueError, match="240 documents but 3 timestamps"):
        model.topics_over_time(DOCS, [1, 2, 3])


def test_other_documents_come_with_their_topics(model):
    docs = ["rocket orbit", "oven", None]
    table = model.topics_over_time(docs, [1, 2, 2], [0, 1, -1], global_tuning=False)
    assert [set(words.split(", ")) for words in table.Words] == [
        {"rocket", "orbit"},
        {""},
        {"oven"},
    ]
    with pytest.raises(ValueError, match="no topic of this model"):
        model.topics_over_time(docs, [1, 2, 2], [0, 1, 3])


def test_classes_match_by_position(model):
    classes = pd.Series(YEARS.astype(str), index=np.arange(len(DOCS))[::-1], dtype="category")
    table = model.topics_per_class(DOCS, classes)
    assert list(table.columns) == ["Topic", "Words", "Frequency", "Class"]
    expected = Counter(zip(model.topics_, classes, strict=True))
    assert {(row.Topic, row.Class): row.Frequency for row in table.itertuples()} == expected


def test_a_document_counts_in_each_of_its_classes_and_topics():
    model = fitted()
    topics = vars(model.result_)["membership"] = model.result_.membership.tolil()
    topics[::3, 2] = 1
    vars(model.result_)["membership"] = topics.tocsr()
    classes = [["a", "b"][: row % 3] for row in range(len(DOCS))][::-1]
    pairs = [(row, model.result_.ids[at]) for row, at in zip(*topics.nonzero(), strict=True)]
    table = model.topics_per_class(DOCS, ["; ".join(own) for own in classes], class_separator=";")
    expected = Counter((topic, name) for row, topic in pairs for name in classes[row])
    assert {(row.Topic, row.Class): row.Frequency for row in table.itertuples()} == expected
    trend = model.trends(YEARS, split=2003).set_index("Topic").loc[1]
    assert trend.Share_After == pytest.approx(topics[YEARS >= 2003, 2].mean())


def test_the_hierarchy_agrees_with_the_levels(model, device):
    topics = model.result_
    linkage = topic_linkage(topics)
    assert hierarchy.is_valid_linkage(linkage) and (np.diff(linkage[:, 2]) > 0).all()
    for count in range(2, topics.count):
        flat = hierarchy.fcluster(linkage, count, "maxclust")
        of_leaf = flat[np.searchsorted(topics.ids[1:], topics.topic_of_leaf[1:])]
        assert len(set(zip(of_leaf, topics.grouping(count)[1:], strict=True))) == count

    table = hierarchy_table(topics, linkage, device)
    assert list(table.Parent_ID) == ["14", "13", "12", "11", "10"]
    under = {str(t): [t] for t in range(10)} | dict(zip(table.Parent_ID, table.Topics, strict=True))
    weighted, columns = dense_counts(model, DOCS) * idf(model), list(model.vocabulary_)
    for row in table.itertuples():
        assert row.Topics == sorted(under[row.Child_Left_ID] + under[row.Child_Right_ID])
        scores = weighted[np.isin(topics.labels, row.Topics)].sum(axis=0)
        chosen = [scores[columns.index(word)] for word in row.Parent_Name.split("_")]
        assert chosen == pytest.approx(np.sort(scores)[::-1][:5], rel=1e-5)


def test_a_given_linkage_is_honoured(model):
    table = model.hierarchical_topics(DOCS, False, hierarchy.single, cosine_distances)
    expected = hierarchy.linkage(model.topic_embeddings_[1:], "single", "cosine")
    assert table.Distance.to_numpy()[::-1] == pytest.approx(expected[:, 2], abs=1e-5)
    with pytest.raises(ValueError, match=r"\(6, 6\) matrix"):
        model.hierarchical_topics(distance_function=lambda _: np.zeros((2, 2)))


def test_the_tree_as_text():
    rows = [("4", "top", "0", "a", "3", "bc", 0.9), ("3", "bc", "1", "b", "2", "c", 0.2)]
    nodes = ("Parent", "Child_Left", "Child_Right")
    columns = [f"{node}_{part}" for node in nodes for part in ("ID", "Name")]
    table = pd.DataFrame(rows, columns=[*columns, "Distance"])
    lower = "└─bc\n     ├─■──b ── Topic: 1\n     └─■──c ── Topic: 2\n"
    assert BERTopic.get_topic_tree(table) == ".\n├─■──a ── Topic: 0\n" + lower
    assert BERTopic.get_topic_tree(table, max_distance=0.5) == ".\n├─O \n" + lower


def test_one_topic_without_words():
    docs = ["www.a.example", "www.b.example", "www.c.example"]
    model = BERTopic(device="cpu", verbose=False).fit(docs, EMBEDDINGS[:3], y=[0, 0, 0])
    assert model.get_topic_tree(model.hierarchical_topics()) == ".\n"
    assert model.topics_over_time(docs, [1, 1, 2]).Frequency.tolist() == [2, 1]
    assert model.topics_over_time(docs, [1, 1, 1], [0, -1, 0]).Topic.tolist() == [-1, 0]
    assert model.approximate_distribution(docs)[0].tolist() == [[0], [0], [0]]
    assert model.approximate_distribution([], calculate_tokens=True)[1] == []
    assert model.find_topics("oven") == ([], [])
    assert np.isnan(model.evaluate(docs)["npmi"])


def plain_windows(length, size, stride, padding):
    if length < size:
        return [range(length)]
    starts = [s for s in range(-size * stride, length) if s % stride == 0 and s > -size]
    windows = [range(max(start, 0), min(start + size, length)) for start in starts]
    return [window for window in windows if padding or len(window) == size]


@pytest.mark.parametrize("shape", [(4, 1, False), (3, 2, True), (2, 3, False), (5, 1, True)])
@pytest.mark.parametrize("by_token", [False, True])
def test_distributions_match_a_loop_over_windows(model, device, shape, by_token, monkeypatch):
    monkeypatch.setattr(distribution, "BLOCK_WORDS", 90)
    docs = ["", "oven", f"{DOCS[0]} unseen {DOCS[1]}", "the of", *DOCS[:6], ""]
    device = copy.copy(device)
    device.memory_budget = 20_000
    words = split_words(pa.array(docs, pa.large_string()), model.counter_.settings)
    measure = ByWords(model.result_, model.counter_, WordSettings(), device)
    settings = distribution.WindowSettings(*shape, min_similarity=0.2)
    mixes, tokens = distribution.approximate_distribution(
        model.result_, words, settings, measure, device, by_token
    )
    relaxed = settings._replace(min_similarity=None)
    sums = distribution.approximate_distribution(model.result_, words, relaxed, measure, device)[0]
    assert sums.sum(axis=1) == pytest.approx(
        np.sign([len(model.tokenize(d)) for d in docs]), abs=1e-5
    )
    factors = idf(model)
    for at, doc in enumerate(docs):
        sequence = np.array(model.tokenize(doc), str)
        windows = plain_windows(len(sequence), *shape)
        counts = dense_counts(model, [" ".join(sequence[list(window)]) for window in windows])
        scores = cosine_similarity(counts * factors, model.c_tf_idf_[1:])
        scores[scores < 0.2] = 0
        if by_token:
            holds = np.array([[i in window for window in windows] for i in range(len(sequence))])
            scores = holds.reshape(-1, len(windows)) @ scores
            assert tokens[at] == pytest.approx(scores, abs=1e-5)
        assert mixes[at] == pytest.approx(unit_sum(scores.sum(axis=0)), abs=1e-5)


def test_every_document_with_a_known_word_gets_a_distribution():
    docs = [*DOCS[:-3], f"{DOCS[-3]} xylophone", "zeppelin", "zeppelin"]
    model = BERTopic(device="cpu", verbose=False).fit(docs, EMBEDDINGS, y=LABELS)
    model.update_topics(docs, topics=[*model.topics_[:-2], -1, -1], embeddings=EMBEDDINGS)
    asked = ["xylophone", "zeppelin", "unseen", "", DOCS[0]]
    strict, mixes = (
        model.approximate_distribution(asked, min_similarity=s)[0] for s in (0.1, None)
    )
    assert not strict[:4].any() and mixes[4] == pytest.approx(strict[4])
    assert mixes[0].tolist() == np.eye(6)[THEMES[-3]].tolist() and not mixes[2:4].any()
    assert mixes[1] == pytest.approx(unit_sum(model.result_.sizes[1:]))


def test_a_vectorizer_of_ones_own_gives_the_tokens():
    model = fitted(vectorizer_model=CountVectorizer(preprocessor=str.upper, ngram_range=(1, 2)))
    assert model.tokenize("the oven") == ["THE", "OVEN"]
    mixes, tokens = model.approximate_distribution("bake the dough", calculate_tokens=True)
    assert mixes.argmax() == 1 and tokens[0].shape == (3, 6)
    assert model.evaluate(DOCS)["npmi"] > 0


def test_search_by_words_without_an_encoder(model):
    ids, similarities = model.find_topics("Rockets in orbit, and an oven")
    assert ids == [0, 1] and similarities[0] > similarities[1] > 0
    assert model.find_topics("xylophone") == ([], [])
    with pytest.raises(ValueError, match="embedding_model="):
        model.approximate_distribution("oven", use_embedding_model=True)


class ThemeEncoder:
    def encode(self, texts, **_):
        counts = [[len(theme_words(t) & set(text.split())) for t in range(6)] for text in texts]
        return np.array(counts, np.float32) + 0.01


def test_search_and_distribution_by_encoder():
    model = BERTopic(embedding_model=ThemeEncoder(), device="cpu", verbose=False).fit(
        DOCS, y=THEMES
    )
    ids, similarities = model.find_topics("guitar", top_n=3)
    assert ids[0] == 5 and len(ids) == 3 and similarities[0] > 0.99
    mixes, _ = model.approximate_distribution("oven guitar", window=1, use_embedding_model=True)
    assert mixes[0] == pytest.approx([0, 0.5, 0, 0, 0, 0.5], abs=0.01)


def test_trends_find_a_planted_rise(model):
    years = np.where(THEMES == 3, 2003, np.random.default_rng(1).integers(2000, 2004, len(DOCS)))
    table = model.trends(years.astype(str), split="2003")
    top = table.iloc[0]
    assert (top.Topic, top.Trend, top.Share_Before) == (4, "rising", 0)
    assert top.Share_After == pytest.approx(np.mean(np.array(model.topics_)[years == 2003] == 4))
    assert (table.Low < table.Change).all() and (table.Change < table.High).all()
    with pytest.raises(ValueError, match="both before"):
        model.trends([2001] * len(DOCS))


def test_a_growing_corpus_makes_nothing_rise(model):
    rng, topics = np.random.default_rng(0), model.result_
    alarms = 0
    for _ in range(60):
        leaves = rng.integers(1, len(topics.topic_of_leaf), 3000)
        times = pd.Series(rng.geometric(0.3, len(leaves)) * -1)
        alarms += (trend_table(replace(topics, leaf_of_row=leaves), times).Trend != "steady").any()
    assert alarms <= 7  # 3 are expected


def test_the_interval_is_newcombes(model):
    """Example (a) of Newcombe (1998), table II, method 10: 56/70 against 48/80."""
    single = replace(model.result_, topic_of_leaf=np.minimum(model.result_.topic_of_leaf, 0))
    single = replace(single, leaf_of_row=np.repeat([1, 0, 1, 0], [48, 32, 56, 14]))
    row = trend_table(single, pd.Series([0] * 80 + [1] * 70)).iloc[0]
    assert (row.Low, row.High) == pytest.approx((0.0524, 0.3339), abs=1e-4)


def plain_npmi(lists, texts):
    """With gensim's rule: a word that leaves the window is forgotten, whatever copies remain."""
    seen = []
    for text in texts:
        seen.append(set(text[:10]))
        for gone, new in zip(text, text[10:], strict=False):
            seen.append(seen[-1] - {gone} | {new})

    def share(*words):
        return np.mean([window >= set(words) for window in seen])

    def score(a, b):
        joint = share(a, b) + 1e-12
        return np.log(joint / share(a) / share(b)) / -np.log(joint)

    return [np.mean([score(*pair) for pair in combinations(words, 2)]) for words in lists]


def random_texts(seed):
    rng = np.random.default_rng(seed)
    words = [f"w{i}" for i in range(25)]
    texts = [
        rng.choice(words, size).tolist() for size in [0, 9, 10, 11, *rng.integers(60, size=20)]
    ]
    return [rng.choice(words[:20], 5, replace=False).tolist() for _ in range(4)], texts


def our_npmi(lists, texts, device):
    settings = TermSettings(token_pattern=r"\S+", stop_words=())
    words = split_words(pa.array(map(" ".join, texts), pa.large_string()), settings)
    return npmi(lists, words, settings, device)


@pytest.mark.parametrize("seed", range(3))
def test_npmi_matches_a_loop_over_windows(device, seed):
    lists, texts = random_texts(seed)
    device = copy.copy(device)
    device.memory_budget = 200_000
    found = our_npmi([*lists, ["w1", "absent"]], texts, device)
    assert found[:-1] == pytest.approx(plain_npmi(lists, texts)) and np.isnan(found[-1])


@pytest.mark.slow
def test_npmi_equals_gensims(device):
    gensim = pytest.importorskip("gensim")
    lists, texts = random_texts(0)
    reference = gensim.models.CoherenceModel(
        topics=lists,
        texts=texts,
        dictionary=gensim.corpora.Dictionary(texts),
        coherence="c_npmi",
        processes=1,
    )
    assert our_npmi(lists, texts, device) == pytest.approx(reference.get_coherence_per_topic())


def test_evaluate(model):
    scores = model.evaluate(DOCS, [None if at == 5 else f"t{t}" for at, t in enumerate(THEMES)])
    lists = [[word for word, _ in model.get_topic(topic)] for topic in np.unique(LABELS)]
    expected = {
        "topics": 6,
        "npmi": np.mean(plain_npmi(lists, [model.tokenize(doc) for doc in DOCS])),
        "diversity": len(set(np.ravel(lists))) / 60,
        "outlier_share": 1 / 240,
        "ami": 1,
        "group_ami": 1,
        "theme_recovery": pytest.approx(1, abs=0.01),
    }
    assert scores == pytest.approx(expected)
