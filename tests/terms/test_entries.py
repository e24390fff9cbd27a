"""`extra_stop_words` and `keep_words`."""

import re

import numpy as np
import pytest

from gpu_topics.corpus import as_texts
from gpu_topics.terms import TermSettings, space_words
from tests.support.words import terms_of_each, words_of_each


@pytest.mark.parametrize(
    ("entries", "text", "expected"),
    [
        ("Go|x|2024", "go to x in 2024", "go|x|2024"),
        ("credit card", "Credit cards, and credit, card", "credit card|credit|card"),
        ("state of the art", "State of the art state", "state of the art|state"),
        ("A*", "A* search", "a*|search"),
        ("A*", "a tree", "tree"),
        ("401(k)|TCP/IP|S&P 500", "401(k), TCP/IP, S&P 500.", "401(k)|tcp/ip|s&p 500"),
        ("Rails", "rails rail", "rails|rail"),
        ("card", "cards cards", "cards"),
        ("0xdead", "0xdead", "0xdead"),
        ("饿了么|麻辣香锅|A股", "饿了么的麻辣香锅和A股市场", "饿了么|麻辣香锅|a股|市场"),
        ("好吃", "不好吃", "不好吃"),
        ("not working", "card not working", "card|not working"),
        ("!!!|😀", "cards 😀 fail", "cards|😀|fail"),
    ],
)
def test_kept_words(entries, text, expected):
    found = terms_of_each([text], "english", "chinese", keep_words=entries.split("|"))
    assert found == [set(expected.split("|"))]


def test_a_kept_phrase_counts_whatever_the_range():
    found = terms_of_each(["new york city taxi"], keep_words=["new york city"], ngram_range=(1, 2))
    assert found == [{"new york city", "taxi"}]


def test_extra_stop_words_add_to_ours_in_any_form():
    texts = [
        "The ACME cards. Sent from my iPhone",
        "my iPhone, Acme Bank",
        "外卖好吃",
        "the US tax",
    ]
    extra = ["Acme", "card", "sent from my iphone", "外卖", "us", "!"]
    found = words_of_each(texts, extra_stop_words=extra, keep_words=["acme bank"])
    assert found == ["", "iphone acme bank", "好吃", "tax"]


def test_entries_apply_with_a_token_pattern():
    rules = {"token_pattern": r"\w\w+", "stop_words": ["the", "of"], "extra_stop_words": ["Acme"]}
    found = terms_of_each(
        ["The bank of England, acme cards"], keep_words=["bank of england"], **rules
    )
    assert found == [{"bank of england", "cards"}]


@pytest.mark.parametrize("seed", range(5))
def test_phrases_are_found_as_a_regular_expression_finds_them(seed):
    rng = np.random.default_rng(seed)
    words = ["red", "fox", "owl", "elm"]
    phrases = {" ".join(rng.choice(words, rng.integers(2, 5))) for _ in range(6)}
    texts = [" ".join(rng.choice(words, rng.integers(12))) for _ in range(60)]
    pattern = "|".join([*sorted(phrases, key=len, reverse=True), r"\w+"])
    assert terms_of_each(texts, keep_words=phrases) == [set(re.findall(pattern, t)) for t in texts]


def test_spaced_text_keeps_its_characters():
    texts = as_texts(["iPhone送餐太慢，臺灣高鐵的饿了么!"])
    spaced = space_words(texts, TermSettings(keep_words=["饿了么"]))[0].as_py().split()
    assert spaced == ["iPhone", "送餐", "太慢", "，", "臺灣", "高鐵", "的", "饿了么", "!"]
