"""False alarms and power of drivers, bursts and drift on real documents."""

import numpy as np
import pandas as pd
import pytest

from bench.corpora import corpus_embeddings, load_corpus
from gpu_topics import BERTopic
from gpu_topics.analysis.bursts import find_surges

pytestmark = pytest.mark.slow
CRASH = r"(?i)stock|share price|wall street|dow |nyse|market"


def read(name):
    try:
        corpus = load_corpus(name)
    except FileNotFoundError as error:
        pytest.skip(str(error))
    return corpus, np.array(corpus.texts, object), corpus_embeddings(name)


def test_shuffled_columns_show_nothing():
    corpus, docs, embeddings = read("reuters")
    model, rng = BERTopic(verbose=False).fit(docs, embeddings), np.random.default_rng(0)
    dates, stars = pd.to_datetime(corpus.dates), rng.choice(5, len(docs), p=[0.1] * 4 + [0.6])
    bursts = np.mean([not model.bursts(rng.permutation(dates)).empty for _ in range(200)])
    tables = (model.drivers(rng.permutation(stars)) for _ in range(200))
    drivers = np.mean([(table.Direction != "unclear").any() for table in tables])
    print(f"{model.result_.count} topics: {bursts=:.3f} {drivers=:.3f}")
    assert bursts <= 0.05 and drivers <= 0.05


@pytest.mark.parametrize("seed", range(10, 20))
def test_an_update_shows_the_crash_of_october_1987(seed):
    corpus, docs, embeddings = read("reuters")
    rows = np.random.default_rng(seed).choice(len(docs), 6000, replace=False)
    is_late = np.array(corpus.dates)[rows] > "1987-07"
    early, late = rows[~is_late], rows[is_late]
    model = BERTopic(verbose=False).fit(docs[early], embeddings[early])
    model.partial_fit(docs[late], embeddings[late])
    labels = np.array(model.topics_[len(early) :])
    surges = find_surges(model.result_, len(late))
    reported = [*model.new_topics_, *surges.Topic]
    is_crash = pd.Series(docs[late]).str.contains(CRASH).to_numpy()
    shares = {model.titles_[topic]: is_crash[labels == topic].mean() for topic in reported}
    print({title: f"{s:.0%}" for title, s in shares.items()}, surges.Evidence.tolist())
    assert max(shares.values()) > 0.8


@pytest.mark.parametrize("name", ["banking77", "agnews_test", "20ng"])
def test_a_small_fit_sees_no_new_theme_in_a_larger_batch(name):
    _, docs, embeddings = read(name)
    training, *batches = np.random.default_rng(2).permutation(len(docs))[:7500].reshape(15, 500)
    model = BERTopic(verbose=False).fit(docs[training[:200]], embeddings[training[:200]])
    assert all(model.drift(docs[rows], embeddings[rows]).new_themes.empty for rows in batches)


@pytest.mark.parametrize(
    ("name", "unseen", "least_power"),
    [("banking77", 10, 0.9), ("stackoverflow", 4, 0), ("20ng", 4, 0), ("zh_thucnews_titles", 2, 0)],
)
@pytest.mark.parametrize("trained", [1000, 6000])
def test_drift_alarms(name, unseen, least_power, trained):
    """Batches of 500, held out or with 50 documents of one label that the fit never saw."""
    corpus, docs, embeddings = read(name)
    rng = np.random.default_rng(trained + 1)
    labels = rng.choice(np.unique(corpus.labels), unseen, replace=False)
    known = rng.permutation(np.flatnonzero(~np.isin(corpus.labels, labels)))
    training, held = known[:trained], known[trained:]
    model = BERTopic(verbose=False).fit(docs[training], embeddings[training])

    def drifts(label=None):
        strangers = [] if label is None else np.flatnonzero(corpus.labels == label)
        added = rng.permutation(strangers)[:50].astype(int)
        rows = np.append(rng.choice(held, 500 - len(added), replace=False), added)
        return model.drift(docs[rows], embeddings[rows]).drifted

    false = np.mean([drifts() for _ in range(60)])
    power = np.mean([drifts(label) for label in np.resize(labels, 40)])
    whole = model.drift(docs[held], embeddings[held])
    rates = f"{whole.training_outlier_rate:.3f} {whole.outlier_rate:.3f}"
    print(f"{name} {trained}: {false=:.3f} {power=:.3f} {whole.drifted=} outliers {rates}")
    assert false <= 0.05 and power >= least_power and not whole.drifted
