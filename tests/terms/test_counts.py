import json
from dataclasses import replace

import hypothesis
import numpy as np
import pyarrow as pa
import pytest
from hypothesis import strategies as st
from sklearn.feature_extraction.text import CountVectorizer

from gpu_topics.corpus import as_texts, chunks
from gpu_topics.terms import (
    TermSettings,
    count_known_terms,
    count_terms,
    counting,
    find_terms,
    keys,
    learn_settings,
    merge_counts,
)

WORDS = """the The of and cat cats Cats city cities news new c++ covid-19 don't e.g. x 12 a_b é
İstanbul ΟΔΟΣ ß ﬁn 北京大学 的 机场 हिन्दी war die und nicht . , - ' 😀
US us Go C not no 不 好吃 臺灣 台湾 0x80ab KB5034441 error 404 доставка доставку Sınav SINAV"""
PIECES = [*WORDS.split(), "\0", "\v", "\xa0"]
SKLEARN_PATTERN = r"(?u)\b\w\w+\b"
OWN_RULES = [
    TermSettings(),
    TermSettings(("english", "german", "chinese"), ngram_range=(1, 2), min_df=3),
    TermSettings(ngram_range=(2, 3), max_df=0.02, max_features=50, lowercase=False),
    TermSettings(("turkish", "russian"), (1, 3), count_wordless=True),
    TermSettings(keep_words=["the cat", "x", "北京"], extra_stop_words=["city", "of news"]),
]


def random_docs(seed, count=120):
    rng = np.random.default_rng(seed)
    return [
        "".join(
            PIECES[rng.integers(len(PIECES))] + ("", " ", " ", " ", "\n")[rng.integers(5)]
            for _ in range(rng.integers(25))
        )
        for _ in range(count)
    ]


def assert_same(matrix, expected):
    assert matrix.dtype == np.int32
    matrix.check_format()
    assert matrix.has_canonical_format
    np.testing.assert_array_equal(matrix.toarray(), expected.toarray())


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"lowercase": False, "stop_words": ["The", "of"]},
        {"ngram_range": (1, 3), "min_df": 2, "stop_words": ["the", "and"]},
        {"ngram_range": (2, 2), "min_df": 0.02, "max_df": 5},
        {"max_df": 0.1, "max_features": 40},
        {"token_pattern": r"\b[a-zA-Z]{3,}\b"},
        {"token_pattern": r"(?u)\b[^\W\d_]\w*"},
        {"token_pattern": r"\S+"},
        {"token_pattern": r"[^,.]+", "ngram_range": (1, 2)},
        {"token_pattern": r"^\w+|\w+(?= the)"},
        {"token_pattern": r"(\w+)s\b"},
        {"token_pattern": r"\w*"},
    ],
    ids=str,
)
def test_counts_equal_count_vectorizers(options):
    docs, unseen = random_docs(0), random_docs(1)
    reference = CountVectorizer(**options)
    expected = reference.fit_transform(docs)
    settings = TermSettings(**{"token_pattern": SKLEARN_PATTERN, "stop_words": [], **options})
    matrix, vocabulary = count_terms(as_texts(docs), settings)
    assert vocabulary.to_pylist() == reference.get_feature_names_out().tolist()
    assert_same(matrix, expected)
    known = count_known_terms(as_texts(unseen), settings, vocabulary)
    assert_same(known, reference.transform(unseen))


@pytest.mark.parametrize("settings", OWN_RULES)
def test_known_terms_repeat_the_fit_in_any_batch_and_any_part_of_the_vocabulary(settings):
    texts = as_texts(random_docs(2))
    matrix, vocabulary = count_terms(texts, settings)
    assert vocabulary.to_pylist() == sorted(set(vocabulary.to_pylist()))
    assert matrix.nnz > 50
    for rows in (slice(None), slice(7, 8), slice(30, 70)):
        assert_same(count_known_terms(texts[rows], settings, vocabulary), matrix[rows])
    assert_same(count_known_terms(texts, settings, vocabulary[::3]), matrix[:, ::3])


@pytest.mark.parametrize("settings", OWN_RULES)
def test_copies_count_like_repeated_rows(settings):
    texts = as_texts(random_docs(3))
    copies = np.random.default_rng(0).integers(1, 5, len(texts))
    rows = np.repeat(np.arange(len(texts)), copies)
    weighted = count_terms(texts, settings, copies=copies)
    repeated = count_terms(texts.take(rows), settings)
    assert weighted.vocabulary == repeated.vocabulary
    assert_same(weighted.matrix[rows], repeated.matrix)


@pytest.mark.parametrize(
    "settings",
    [*OWN_RULES[:2], *OWN_RULES[3:], TermSettings(token_pattern=SKLEARN_PATTERN, max_features=30)],
)
def test_merged_parts_equal_one_count(settings):
    texts = as_texts(random_docs(4))
    whole = count_terms(texts, settings)
    parts = [texts[:3], texts[3:3], texts[3:50], texts[50:]]
    merged = merge_counts([count_terms(part, settings.unpruned()) for part in parts], settings)
    columns = find_terms(whole.vocabulary, settings, merged.vocabulary)
    assert sorted(columns) == list(range(len(merged.vocabulary)))
    assert_same(merged.matrix[:, columns].sorted_indices(), whole.matrix)


def test_blocks_and_threads_do_not_change_the_result(monkeypatch):
    texts, settings = as_texts(random_docs(5, 40)), OWN_RULES[1]
    expected = count_terms(texts, settings)
    monkeypatch.setattr(pa, "cpu_count", lambda: 4)
    monkeypatch.setattr(chunks, "BLOCK_BYTES", 256)
    for module in (chunks, counting, keys):
        monkeypatch.setattr(module, "BLOCK_CHUNKS", 64)
    found = count_terms(texts, settings)
    assert found.vocabulary == expected.vocabulary
    assert_same(found.matrix, expected.matrix)


def test_ngrams_stay_within_a_document_and_min_df_counts_documents():
    texts = as_texts(["red fox", "blue owl owl owl", "red foxes"])
    bigrams = count_terms(texts, TermSettings(ngram_range=(2, 2))).vocabulary
    assert bigrams.to_pylist() == ["blue owl", "owl owl", "red fox"]
    assert count_terms(texts, TermSettings(min_df=2)).vocabulary.to_pylist() == ["fox", "red"]


@pytest.mark.parametrize("docs", [[], [""], ["the 12", "!"]])
@pytest.mark.parametrize(
    "settings", [*OWN_RULES[:3], OWN_RULES[4], TermSettings(token_pattern="[a-z]{4}")]
)
def test_an_empty_vocabulary_has_no_columns(docs, settings):
    counts = count_terms(as_texts(docs), settings)
    assert counts.matrix.shape == merge_counts([counts], settings).matrix.shape == (len(docs), 0)
    assert count_known_terms(as_texts(["cat"]), settings, counts.vocabulary).shape == (1, 0)


def test_settings_round_trip_through_json():
    settings = TermSettings(["thai"], [1, np.int64(2)], np.int32(1), 1.0, 9, {"b", "a"}, r"\w+")
    for each in (settings, replace(settings, min_df=1.0, max_df=1), *OWN_RULES):
        loaded = TermSettings.from_json(json.loads(json.dumps(each.to_json())))
        assert repr(loaded) == repr(each)
        assert hash(loaded) == hash(each)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ngram_range": (2, 1)}, r"\(2, 1\)"),
        ({"ngram_range": 2}, "n-gram range"),
        ({"min_df": 1.5}, "min_df.*1.5"),
        ({"max_df": -1}, "max_df"),
        ({"max_features": 0}, "max_features"),
        ({"stop_words": "english"}, "must be a list"),
        ({"keep_words": "go"}, "keep_words must be a list"),
        ({"extra_stop_words": ["a", 1]}, "extra_stop_words must be a list"),
        ({"keep_words": ["Go"], "extra_stop_words": ["go"]}, "both hold 'Go'"),
        ({"token_pattern": "(a)(b)"}, "one capturing group"),
    ],
)
def test_bad_settings_are_explained(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        TermSettings(**options)


ODD_TEXT = st.lists(
    st.sampled_from([*PIECES, " ", " ", "\n", "ない", "ไม่", "\t", "(", "’s", "\u0301"])
    | st.characters(exclude_categories=["Cs"]),
    max_size=8,
).map("".join)


@hypothesis.settings(max_examples=15, derandomize=True, deadline=None, database=None)
@hypothesis.given(st.lists(ODD_TEXT, max_size=5), st.lists(ODD_TEXT, max_size=2), st.booleans())
def test_any_text_and_any_entries_count_the_same_alone_as_in_a_batch(docs, entries, are_kept):
    lists = {"keep_words" if are_kept else "extra_stop_words": entries}
    languages = ("english", "chinese", "japanese", "thai", "azerbaijani")
    texts = as_texts(docs)
    settings = learn_settings(TermSettings(languages, (1, 2), count_wordless=True, **lists), texts)
    matrix, vocabulary = count_terms(texts, settings)
    for row in range(len(texts)):
        assert_same(count_known_terms(texts[row : row + 1], settings, vocabulary), matrix[row])
