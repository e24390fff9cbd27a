"""The word rules as the models, their saves and the command line use them."""

import shutil
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from sklearn.feature_extraction.text import CountVectorizer

import gpu_topics
from gpu_topics import LDA, LSA, PLSA, TFIDF, BERTopic
from gpu_topics.cli import main
from gpu_topics.corpus import as_texts

TAILS = ["often", "again", "now", "here", "too", "as well", "once more", "so far"]
REVIEWS = [f"{dish}{view}" for dish, view in product(["米饭", "饺子"], ["不好吃", "又慢又凉"])]
CARDS = [
    [f"Acme credit cards go to the bank {tail}" for tail in TAILS],
    [f"Acme rockets go to orbit {tail}" for tail in TAILS],
]


def fit_groups(groups, **options):
    """A topic for each list of documents, and all the documents."""
    docs = [doc for group in groups for doc in group]
    labels = np.repeat(np.arange(len(groups)), [len(group) for group in groups])
    noise = np.random.default_rng(0).normal(0, 0.05, (len(docs), 16))
    model = BERTopic(device="cpu", verbose=False, **options)
    return model.fit(docs, np.eye(16)[labels] + noise, y=labels), docs


def count_words(model, text):
    counts = model.counter_.count(as_texts([text]), model.result_.vocabulary)
    return set(model.result_.vocabulary.take(counts.indices).to_pylist())


def test_topics_on_names_symbols_and_codes_each_have_their_own_name():
    names = ["Go", "C", "R", "US", "IT", "WHO", "0x80070643"]
    groups = [[f"a question about {name} {tail}" for tail in TAILS] for name in names]
    groups += [["👍" * n for n in range(1, 9)], ["thanks" + "!" * n for n in range(8)]]
    model, _ = fit_groups(groups)
    leading = [model.get_topic(topic)[0][0] for topic in range(len(groups))]
    assert leading == [*map(str.lower, names), "👍", "thanks"]


def test_a_topic_with_no_shared_word_says_so():
    model, _ = fit_groups([CARDS[0], [f"0xabc{n}" for n in range(8)]])
    assert model.topic_labels_[1] == "1_no_words"


@pytest.mark.parametrize("row", ["カードが使えません", "อาหารไม่อร่อยมาก"])
def test_one_japanese_or_thai_row_gives_words(row):
    model, _ = fit_groups([[*CARDS[0], row], CARDS[1]])
    assert {"カード", "อาหาร"} & set(model.vocabulary_)


def test_lists_apply_in_a_fit_an_update_and_a_loaded_model(tmp_path):
    model, docs = fit_groups(CARDS, extra_stop_words=["ACME"])
    assert set(model.vocabulary_) == {"credit", "cards", "bank", "rockets", "orbit"}
    model.update_topics(docs, keep_words=["credit card", "go"])
    model.save(tmp_path / "model")
    loaded = gpu_topics.load(tmp_path / "model")
    assert (loaded.extra_stop_words, loaded.keep_words) == (["ACME"], ["credit card", "go"])
    assert count_words(loaded, "Acme, go for a credit card") == {"credit card", "go"}
    loaded.update_topics(
        docs, extra_stop_words=[], vectorizer_model=CountVectorizer(stop_words=["go"])
    )
    assert {"acme", "go", "the"} <= set(loaded.vocabulary_)


@pytest.mark.parametrize("kind", [LDA, PLSA, LSA, TFIDF])
def test_every_count_model_takes_the_lists(kind):
    options = {} if kind is TFIDF else {"n_topics": 2}
    model = kind(**options, extra_stop_words=["acme"], keep_words=["credit card"], device="cpu")
    model.fit(CARDS[0] + CARDS[1])
    assert set(model.vocabulary_) == {"credit card", "bank", "rockets", "orbit"}


def test_the_command_line_takes_lists_and_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("docs.txt").write_text("\n".join(CARDS[0] + CARDS[1]))
    Path("keep.txt").write_text("credit card\r\n\r\ngo\r\n", encoding="utf-16")
    options = ["--extra-stop-words", "acme, bank", "--keep-words", "keep.txt"]
    assert not main(
        ["fit", "docs.txt", "--model", "lsa", "--topics", "2", "--out", "run", *options]
    )
    assert set(gpu_topics.load("run/model").vocabulary_) == {
        "credit card",
        "go",
        "rockets",
        "orbit",
    }


def test_what_a_fit_learned_is_saved(tmp_path):
    groups = [[f"Fans watched the Dolphins {tail}" for tail in TAILS]]
    groups += [[f"a dolphin swims {tail}" for tail in TAILS]]
    fit_groups(groups)[0].save(tmp_path / "model")
    loaded = gpu_topics.load(tmp_path / "model")
    assert [count_words(loaded, word) for word in ("Dolphins", "dolphin")] == [
        {"dolphins"},
        {"dolphin"},
    ]


def test_a_known_code_counts_in_a_later_batch():
    groups = [[f"{word} 0xc0de {tail}" for tail in TAILS] for word in ("printer", "laptop")]
    model, _ = fit_groups(groups)
    model.partial_fit(["printer 0xc0de"], np.eye(16)[:1])
    assert model.result_.term_counts[:, list(model.vocabulary_).index("0xc0de")].sum() == 17


@pytest.mark.parametrize("options", [{}, {"preprocessor": str.lower}, {"binary": True}])
def test_a_vectorizers_default_tokenizer_keeps_our_segmentation(options):
    vectorizer = CountVectorizer(stop_words=["米饭", "the"], **options)
    model, _ = fit_groups([REVIEWS, ["The cats of Rome", "cats"]], vectorizer_model=vectorizer)
    assert set(model.vocabulary_) == {"饺子", "不好吃", "慢", "凉", "cats", "of", "rome"}
    assert model.tokenize("饺子不好吃") == ["饺子", "不好吃"]


def test_a_token_pattern_of_ones_own_is_kept():
    model, docs = fit_groups([REVIEWS], vectorizer_model=CountVectorizer(token_pattern=r"\w+"))
    assert set(model.vocabulary_) == set(docs)


def test_a_vectorizer_that_runs_its_own_code_refuses_the_lists():
    vectorizer = CountVectorizer(tokenizer=str.split, token_pattern=None)
    with pytest.raises(gpu_topics.InputError, match="extra_stop_words cannot"):
        fit_groups(CARDS, vectorizer_model=vectorizer, extra_stop_words=["acme"])
    model, docs = fit_groups(CARDS, vectorizer_model=vectorizer)
    with pytest.raises(gpu_topics.InputError, match="keep_words cannot"):
        model.update_topics(docs, keep_words=["go"])


@pytest.mark.parametrize(
    ("ours", "theirs", "warns"),
    [((1, 2), (1, 1), True), ((1, 2), (1, 2), False), ((1, 1), (1, 2), False)],
)
def test_a_vectorizer_that_overrides_the_range_is_pointed_out(ours, theirs, warns, caplog):
    fit_groups(CARDS, n_gram_range=ours, vectorizer_model=CountVectorizer(ngram_range=theirs))
    assert ("has no effect" in caplog.text) == warns


def test_a_version_1_model_keeps_its_rules_through_a_save(tmp_path):
    shutil.copytree(Path(__file__).parents[1] / "data" / "model_v1", tmp_path / "old")
    gpu_topics.load(tmp_path / "old").save(tmp_path / "new")
    assert gpu_topics.load(tmp_path / "new").tokenize("the US, 不好吃") == ["好吃"]
