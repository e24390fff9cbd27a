"""The count models as scikit-learn's transformers."""

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, CountVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks as checks

from gpu_topics import LDA, LSA, PLSA, TFIDF, load
from tests.support.fitted import DOCS

QUIET = {"device": "cpu", "verbose": False}
MODELS = [TFIDF(**QUIET), LSA(2, **QUIET), PLSA(2, **QUIET), LDA(2, **QUIET)]


@pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
def test_the_estimator_checks(model):
    checks.check_estimator(model, on_skip=None)
    for check in (
        checks.check_transformer_get_feature_names_out,
        checks.check_transformer_get_feature_names_out_pandas,
        checks.check_get_feature_names_out_error,
        checks.check_set_output_transform,
        checks.check_set_output_transform_pandas,
        checks.check_global_output_transform_pandas,
        checks.check_set_output_transform_polars,
    ):
        check(type(model).__name__, model)


def test_tables_of_texts_keep_their_index_and_name_the_topics():
    table = pd.DataFrame({"text": DOCS}, index=np.arange(400)[::-1])
    model = clone(LDA(4, **QUIET).set_output(transform="pandas"))
    shares = model.fit_transform(documents=table.text)
    assert shares.index.equals(table.index) and list(shares) == list(model.topic_labels_.values())
    assert np.array_equal(shares, LDA(4, **QUIET).fit_transform(DOCS))
    columns = make_column_transformer((model, "text"), verbose_feature_names_out=False)
    assert columns.set_output(transform="pandas").fit_transform(table).equals(shares)
    with config_context(transform_output="pandas"):
        assert TFIDF(**QUIET).fit(DOCS).keywords(DOCS[:1])[0]


def test_columns_keep_their_words():
    pipeline = make_pipeline(CountVectorizer(), TFIDF(**QUIET)).fit(DOCS)
    words = pipeline[0].get_feature_names_out()
    assert np.array_equal(pipeline.get_feature_names_out(), words)
    table = pd.DataFrame(pipeline[0].transform(DOCS).toarray(), columns=words)
    model = LSA(2, **QUIET).fit(table)
    assert np.array_equal(model.vocabulary_, words)
    with pytest.raises(ValueError, match="in that order"):
        model.transform(table.iloc[:, ::-1])


def test_english_stop_words_are_scikit_learns(tmp_path):
    docs = [f"{doc} fire system" for doc in DOCS]
    model = TFIDF(stop_words="english", **QUIET).fit(docs)
    assert "fire" in ENGLISH_STOP_WORDS and "fire" in TFIDF(**QUIET).fit(docs).vocabulary_
    assert "rocket" in model.vocabulary_ and not ENGLISH_STOP_WORDS & set(model.vocabulary_)
    model.save(tmp_path)
    assert load(tmp_path).stop_words == "english"
