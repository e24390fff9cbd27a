"""Promises that only real text can check. They need the benchmark corpora."""

import numpy as np
import pytest
from sklearn.metrics import adjusted_mutual_info_score as ami

from bench.corpora import corpora_folder
from bench.inputs import load_input
from gpu_topics import BERTopic, load

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(corpora_folder() is None, reason="GPU_TOPICS_CORPORA is not set"),
]


def fit(data, **arguments):
    return BERTopic(**{"device": "cpu", **arguments}).fit(data.texts, data.embeddings)


@pytest.fixture(scope="module")
def banking():
    return fit(load_input("banking77"))


def test_the_cuda_path_is_as_good_as_the_cpus(cuda, banking, tmp_path):
    data = load_input("banking77")
    model = fit(data, device=cuda.name, engine="builtin")
    scores = ami(data.labels, model.topics_), ami(data.labels, banking.topics_)
    model.save(tmp_path)
    moved = load(tmp_path, device="cpu").transform(data.texts, data.embeddings)[0]
    agreement = np.mean(np.equal(moved, model.topics_))
    print(f"AMI on CUDA and CPU: {scores}; the same topic on the CPU: {agreement}")
    assert scores[0] >= scores[1] - 0.03
    assert agreement >= 0.999


def test_news_fits_no_banking_topic(banking):
    news = load_input("agnews_test")
    share = np.mean(np.less(banking.transform(news.texts, news.embeddings)[0], 0))
    print(f"news with topic -1: {share}")
    assert share >= 0.9


@pytest.mark.parametrize("name", ["banking77", "20ng", "zh_thucnews_titles"])
def test_held_out_documents_are_seldom_outliers(name):
    data = load_input(name)
    rows = np.random.default_rng(0).permutation([i for i, t in enumerate(data.texts) if t.strip()])
    texts = np.array(data.texts, object)
    model = BERTopic(device="cpu").fit(texts[rows[2000:]], data.embeddings[rows[2000:]])
    share = np.mean(
        np.less(model.transform(texts[rows[:2000]], data.embeddings[rows[:2000]])[0], 0)
    )
    print(f"held out with topic -1: {share}")
    assert share <= 0.05


def test_mixed_in_glosses_stay_out_of_the_banking_topics():
    bank = load_input("banking77")
    glosses = load_input(f"wordnet_glosses@{len(bank.texts) // 4}")
    embeddings = np.vstack([bank.embeddings, glosses.embeddings])
    labels = np.array(BERTopic(device="cpu").fit(bank.texts + glosses.texts, embeddings).topics_)
    of_bank, of_glosses = np.split(labels + 1, [len(bank.texts)])
    sizes = np.bincount(labels + 1)
    is_banking = np.bincount(of_bank, minlength=len(sizes)) > sizes / 2
    is_banking[0] = False
    print(f"glosses outside the banking topics: {1 - is_banking[of_glosses].mean()}")
    assert is_banking[of_glosses].mean() <= 0.1
    assert is_banking[of_bank].mean() >= 0.95


def test_text_gets_the_topics_of_its_embeddings():
    data = load_input("stackoverflow@3000")
    model = fit(data, embedding_model=data.encoder)
    assert np.mean(np.equal(model.transform(data.texts)[0], model.topics_)) >= 0.995


def test_chinese_topics_have_chinese_words():
    model = fit(load_input("zh_thucnews_titles"))
    words = [word for pairs in model.get_topics().values() for word, _ in pairs]
    assert model.languages_[0] == "chinese"
    assert np.mean(["一" <= word[0] <= "鿿" and len(word) <= 4 for word in words]) > 0.8
