"""Token ids by distinct chunk are the tokenizer's own."""

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tokenizers import AddedToken, Tokenizer, models, normalizers, pre_tokenizers

from gpu_topics.embedding import load_encoder
from gpu_topics.embedding.loading import ENGLISH_MODEL, MULTILINGUAL_MODEL
from gpu_topics.embedding.tokens import ChunkTokenizer, bare_copy
from gpu_topics.runtime.device import Device

ODD = [
    *" \t\r\n\v\f\0\x1c\x7f\x85\xa0\u2028\u3000\u200b\u200d\ufeff\ufffd\u0301\u0341\u0600\uff9e",
    *["[SEP]", "[sep]", "[UNK]", "</s>", "<mask>", "##ing", "#", "▁", "İ", "ΑΣ", "ﬁ", "é", "😀"],
    *["主题模型", "한국어", "กำ", "Hello", "unaffable", "c++", "don't", "a" * 100, "b" * 101, " "],
]
TEXTS = st.lists(
    st.lists(
        st.sampled_from(ODD) | st.text(max_size=4) | st.text(st.characters(max_codepoint=127)),
        max_size=12,
    ).map("".join),
    min_size=1,
    max_size=8,
)


def strings(texts):
    return pa.array(texts, pa.large_string())


def as_lists(tokens):
    return [tokens.ids[a : a + n].tolist() for a, n in zip(*tokens[1:], strict=True)]


def own_ids(tokenizer, texts):
    return [tokenizer.library.encode(text, add_special_tokens=False).ids for text in texts]


def assert_same_ids(tokenizer, examples):
    @settings(max_examples=examples, deadline=None, derandomize=True, database=None)
    @given(TEXTS)
    def check(texts):
        assert as_lists(tokenizer.all_tokens(strings(texts))) == own_ids(tokenizer, texts)

    check()


@pytest.fixture(scope="module")
def english():
    return load_encoder(ENGLISH_MODEL, Device()).backend.tokenizer


def test_english_ids_on_odd_text(english):
    assert english.by_chunk and english.ascii
    assert_same_ids(english, 200)


@pytest.mark.slow
def test_multilingual_ids_on_odd_text():
    tokenizer = load_encoder(MULTILINGUAL_MODEL, Device()).backend.tokenizer
    assert tokenizer.by_chunk
    texts = [f"x{space}{a}{b}y" for space in " \n" for a in ODD for b in ODD]
    assert as_lists(tokenizer.all_tokens(strings(texts))) == own_ids(tokenizer, texts)
    assert_same_ids(tokenizer, 500)


def test_cased_tokenizer_with_unknown_words_and_added_tokens():
    pieces = ["[UNK]", "H", "a", "c", "un", "+", "#", "##", "##a", "##e", "##llo", "##ff"]
    library = Tokenizer(models.WordPiece({p: i for i, p in enumerate(pieces)}, unk_token="[UNK]"))
    library.normalizer = normalizers.BertNormalizer(lowercase=False)
    library.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    library.add_tokens([AddedToken("c++", single_word=True), AddedToken("<mask>", lstrip=True)])
    tokenizer = ChunkTokenizer(library)
    assert tokenizer.by_chunk and tokenizer.ascii
    assert_same_ids(tokenizer, 60)


@pytest.mark.parametrize(
    "change",
    [
        lambda t: t.add_tokens(["new york"]),
        lambda t: setattr(t, "normalizer", normalizers.Replace("new york", "nyc")),
        lambda t: setattr(t, "pre_tokenizer", pre_tokenizers.ByteLevel(add_prefix_space=False)),
    ],
)
def test_tokenizers_that_see_across_spaces_get_whole_texts(english, change):
    library = bare_copy(english.library)
    change(library)
    tokenizer, texts = ChunkTokenizer(library), ["in new york now", "york  new"]
    assert not tokenizer.by_chunk
    assert as_lists(tokenizer.all_tokens(strings(texts))) == own_ids(tokenizer, texts)


def test_first_tokens_of_long_texts(english):
    texts = [
        "",
        "one two three four five",
        "one two three four five six",
        "topic models " * 5000,
        " " * 5000 + "late start",
        "x" * 5000 + " after a long word " * 500,
        "主题" * 3000,
    ]
    tokens, is_cut = english.first_tokens(strings(texts), 5)
    expected = own_ids(english, texts)
    assert as_lists(tokens) == [ids[:5] for ids in expected]
    assert is_cut.tolist() == [len(ids) > 5 for ids in expected]


@pytest.mark.parametrize("unit", ["word ", "f"])
def test_only_the_start_of_a_huge_text_is_tokenized(english, monkeypatch, unit):
    read, all_tokens = [], english.all_tokens

    def record(texts):
        read.append(sum(map(len, texts.to_pylist())))
        return all_tokens(texts)

    monkeypatch.setattr(english, "all_tokens", record)
    _, is_cut = english.first_tokens(strings([unit * (50_000_000 // len(unit))]), 2032)
    assert np.all(is_cut)
    assert sum(read) < (20_000 if unit == "word " else 1_200_000)
