"""Settings saved in format version 1 count as release 0.1.0 did, which gave these terms."""

import pytest

from gpu_topics.corpus import as_texts
from gpu_topics.terms import TermSettings, count_terms

SAVED = {
    "languages": ["english"],
    "ngram_range": [1, 1],
    "min_df": 1,
    "max_df": 1.0,
    "max_features": None,
    "stop_words": None,
    "token_pattern": None,
    "lowercase": True,
}


@pytest.mark.parametrize(
    ("changes", "text", "expected"),
    [
        ({}, "the US uses Go, KB5034441, error 404, securities security", "error|securities"),
        (
            {"ngram_range": [1, 2]},
            "modem. Router isn't working",
            "modem|modem router|router|router working|working",
        ),
        (
            {"languages": ["chinese"]},
            "不好吃，又慢又凉，猫，颱風來襲導致臺灣高鐵停駛",
            "停駛|好吃|灣高鐵|猫|襲導致|風來",
        ),
        ({"languages": ["japanese"]}, "ログインできない", "ログイン"),
        ({"languages": ["turkish"]}, "SINAV Sınav Işık", "işık|sinav|sınav"),
        (
            {"languages": ["russian"]},
            "доставка доставкой ёлка елка",
            "доставка|доставкой|елка|ёлка",
        ),
        ({"token_pattern": "(?u)\\b\\w\\w+\\b"}, "北京的机场", "北京的机场"),
    ],
)
def test_old_settings_count_and_save_as_they_did(changes, text, expected):
    settings = TermSettings.from_json(SAVED | changes)
    assert count_terms(as_texts([text]), settings).vocabulary.to_pylist() == expected.split("|")
    # A language model's saved names are kept only while the digest of these stays the same.
    assert list(settings.list_choices().items()) == list(
        (SAVED | changes | {"languages": None}).items()
    )
    assert TermSettings.from_json(settings.to_json()) == settings
