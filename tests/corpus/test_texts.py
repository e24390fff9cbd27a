import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from gpu_topics.corpus import as_texts, build_corpus, is_blank
from gpu_topics.corpus.chunks import split_chunks
from gpu_topics.runtime.device import Device

DOCS = ["one", None, "中文 é", "", "one"]
TEXTS = ["one", "", "中文 é", "", "one"]

CONTAINERS = {
    "list": list,
    "tuple": tuple,
    "generator": lambda docs: (doc for doc in docs),
    "dict values": lambda docs: dict(enumerate(docs)).values(),
    "numpy object": lambda docs: np.array(docs, object),
    "numpy unicode": lambda docs: np.array(TEXTS),
    "numpy items": lambda docs: list(np.array(TEXTS)),
    "numpy StringDType": lambda docs: np.array(docs, np.dtypes.StringDType(na_object=None)),
    "pandas": lambda docs: pd.Series(docs, index=[9, 3, 3, "x", 0]),
    "pandas object": lambda docs: pd.Series(docs, dtype=object, index=[4, 3, 2, 1, 0]),
    "pandas python string": lambda docs: pd.Series(docs, dtype="string[python]"),
    "pandas arrow string": lambda docs: pd.Series(docs, dtype=pd.ArrowDtype(pa.string())),
    "pandas categorical": lambda docs: pd.Series(docs, dtype="category"),
    "pandas index": pd.Index,
    "arrow": pa.array,
    "arrow slice": lambda docs: pa.array(["x", *docs, "y"], pa.large_string())[1:-1],
    "arrow view": lambda docs: pa.array(docs, pa.string_view()),
    "arrow chunked": lambda docs: pa.chunked_array([docs[:2], [], docs[2:]], pa.string()),
    "arrow dictionary": lambda docs: pa.chunked_array(
        [pa.array(part).dictionary_encode() for part in (docs[:2], docs[2:])]
    ),
    "polars": pl.Series,
    "polars categorical": lambda docs: pl.Series(docs, dtype=pl.Categorical),
}


@pytest.mark.parametrize("container", CONTAINERS)
def test_every_container_gives_the_same_texts(container):
    texts = as_texts(CONTAINERS[container](DOCS))
    assert isinstance(texts, pa.LargeStringArray)
    assert texts.to_pylist() == TEXTS


@pytest.mark.parametrize(
    "docs",
    [
        [None, float("nan"), np.float32("nan"), pd.NA, pd.NaT],
        pd.Series([np.nan] * 5),
        pa.nulls(5),
        pl.Series([None] * 5),
    ],
)
def test_missing_values_become_empty_texts(docs):
    assert as_texts(docs).to_pylist() == [""] * 5


@pytest.mark.parametrize("docs", [[], np.array([]), pa.chunked_array([], pa.string())])
def test_no_documents_give_an_empty_corpus(docs):
    assert [len(part) for part in build_corpus(as_texts(docs))] == [0, 0, 0, 0]


@pytest.mark.parametrize(
    ("docs", "message"),
    [
        ("one text", r"single str.*\[text\]"),
        (b"one text", "single bytes"),
        (pd.DataFrame({"id": [1], "body": ["a"]}), r"DataFrame.*\['id', 'body'\]"),
        (pl.DataFrame({"body": ["a"]}), r"DataFrame.*\['body'\]"),
        (pa.table({"body": ["a"]}), r"Table.*\['body'\]"),
        ({"a": "text"}, "dict"),
        ({"a", "b"}, "set, which has no order"),
        (np.array([["a"], ["b"]]), r"shape \(2, 1\)"),
        (None, "NoneType"),
        (["a", None, 3, 4], "row 2 .* int"),
        (["a", b"b"], "row 1 .* bytes.*Decode"),
        (["a", ["b", "c"]], "row 1 .* list.*join"),
        ([{"text": "a"}], "row 0 .* dict"),
        (pd.Series([np.nan, 1.5]), "row 1 .* float"),
        (pa.array([None, b"a"]), "row 1 .* bytes"),
        (pl.Series([1, 2]), "row 0 .* int"),
    ],
)
def test_what_is_not_text_is_named(docs, message):
    with pytest.raises(TypeError, match=message):
        as_texts(docs)


def test_lone_surrogates_are_replaced_and_nul_is_kept():
    docs = ["a\ud800b", "\ud83d\ude00", "a\0b", None]
    assert as_texts(docs).to_pylist() == ["a\ufffdb", "😀", "a\0b", ""]
    assert as_texts(np.array(["a\0b"])).to_pylist() == ["a\0b"]


def test_blank_rows_are_set_aside_and_copies_counted():
    blanks = ["", " \t\r\n", "\u3000\xa0", "\u200b\ufeff\u200d", "\0", None]
    corpus = build_corpus(as_texts([*blanks, "b", "a", "b", " ", "b ", "?", "a"]))
    assert corpus.texts.to_pylist() == ["b", "a", "b ", "?"]
    assert corpus.text_of_row.tolist() == [-1] * 6 + [0, 1, 0, -1, 2, 3, 1]
    assert corpus.text_of_row.dtype == np.int32
    assert corpus.first_row.tolist() == [6, 7, 10, 11]
    assert corpus.copies.tolist() == [2, 2, 1, 1]


@pytest.mark.parametrize("labels", [[5, 5, -1, 5, 5], ["x", "x", None, "x", "x"]])
def test_rows_with_different_labels_are_not_copies(labels):
    corpus = build_corpus(as_texts(["a", "b", "a", "", "a"]), labels=labels)
    assert corpus.text_of_row.tolist() == [0, 1, 2, -1, 0]


@pytest.mark.parametrize("scale", [1e-20, 1, 1e20])
@pytest.mark.parametrize("batch_bytes", [5000, 1 << 20])
def test_embeddings_part_copies_unless_they_differ_by_rounding(scale, batch_bytes, monkeypatch):
    monkeypatch.setattr(Device, "largest_batch_bytes", batch_bytes)
    rng = np.random.default_rng(0)
    text, vector = rng.integers(20, size=300), rng.integers(3, size=300)
    noise = 1 + rng.uniform(-1e-3, 1e-3, (300, 32))
    embeddings = (rng.standard_normal((3, 32))[vector] * noise * scale).astype(np.float32)
    corpus = build_corpus(as_texts(text.astype(str)), embeddings)
    assert corpus.text_of_row.tolist() == pd.factorize(text * 3 + vector)[0].tolist()


def test_placeholder_texts_keep_their_own_embeddings():
    embeddings = np.random.default_rng(0).standard_normal((20_000, 16))
    embeddings[:2] = np.nan
    assert len(build_corpus(as_texts(["doc"] * 20_000), embeddings).texts) == 20_000


def test_only_the_embeddings_of_repeated_texts_are_read():
    read = set()

    class Spy:
        def __len__(self):
            return 5

        def __getitem__(self, rows):
            read.update(rows.tolist())
            return np.ones((len(rows), 4), np.float16)

    assert build_corpus(as_texts(["a", "", "b", "", "a"]), Spy()).copies.tolist() == [2, 1]
    assert read == {0, 4}


@pytest.mark.parametrize("name", ["embeddings", "labels"])
def test_wrong_lengths_are_stated(name):
    with pytest.raises(ValueError, match=f"3 documents but 2 {name}"):
        build_corpus(as_texts(["a", "b", "c"]), **{name: np.zeros(2)})


@pytest.mark.slow
def test_over_two_gigabytes_of_text():
    block = pa.array([f"{row} " + ("x" * 999 + " ") * 1000 for row in range(100)])
    texts = as_texts(pa.chunked_array([block] * 22 + [pa.array(["the end"])]))
    assert texts.nbytes > 2**31
    assert build_corpus(texts).copies.tolist() == [22] * 100 + [1]
    chunks = split_chunks(texts)
    assert chunks.distinct.take(chunks.ids[-2:]).to_pylist() == ["the", "end"]


@pytest.mark.parametrize("filler", ["", "some text"])
def test_long_lists_convert_whatever_their_sample_shows(filler):
    docs = [filler] * 9000
    docs[4001], docs[4003], docs[8999] = "主题" * 50_000, None, "a\ud800"
    texts = as_texts(docs)
    texts.validate(full=True)
    assert texts.to_pylist() == [*docs[:4003], "", *docs[4004:-1], "a\ufffd"]
    assert as_texts([filler] * 9000).to_pylist() == [filler] * 9000
    docs[7000] = 3
    with pytest.raises(TypeError, match="row 7000 "):
        as_texts(docs)


def test_a_few_blank_rows_among_many_are_found():
    docs = ["text"] * 100 + ["", " \u200b", " a", "é", "\x7f"]
    assert np.flatnonzero(is_blank(as_texts(docs))).tolist() == [100, 101, 104]
