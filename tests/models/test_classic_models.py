"""TFIDF, LSA, PLSA and LDA as a user meets them."""

import copy
import pickle
import subprocess
import sys

import numpy as np
import pytest
from scipy.sparse import coo_array, csr_matrix
from sklearn.base import clone
from sklearn.decomposition import LatentDirichletAllocation
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.metrics import adjusted_mutual_info_score
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_limits

from bench.corpora import corpora_folder
from gpu_topics import LDA, LSA, PLSA, TFIDF, load
from gpu_topics.models.classic.inference import perplexity
from gpu_topics.models.classic.training import Mixture
from gpu_topics.runtime.device import Device
from tests.support.planted import even_priors, planted
from tests.support.themes import theme_words, themed_documents

THEMED = themed_documents(200)
SECRET = f"{THEMED.docs[0]} zanzibarian"
DOCS = [*THEMED.docs, "", None, "the of and", THEMED.docs[3], SECRET, SECRET]
NEW = [*themed_documents(20, seed=1).docs, "xylophonic", ""]
QUIET = {"device": "cpu", "verbose": False}
KINDS = [LDA, PLSA, LSA, TFIDF]


def new(kind, **arguments):
    return kind(**{**QUIET, **({} if kind is TFIDF else {"n_topics": 4}), **arguments})


def dense(matrix):
    return matrix.toarray() if hasattr(matrix, "toarray") else matrix


@pytest.fixture(scope="module", params=[LDA, PLSA, LSA])
def model(request):
    return new(request.param).fit(DOCS)


@pytest.mark.parametrize("kind", [LDA, PLSA])
def test_topics_are_the_themes(kind):
    fitted = new(kind)
    shares = fitted.fit_transform(THEMED.docs)
    assert shares.shape == (200, 4)
    assert np.allclose(shares.sum(axis=1), 1, atol=1e-6)
    assert adjusted_mutual_info_score(THEMED.labels, fitted.topics_) > 0.95
    for topic in range(4):
        label = THEMED.labels[fitted.topics_.index(topic)]
        assert {word for word, _ in fitted.get_topic(topic)[:5]} <= theme_words(label)


def test_the_shared_tables_agree_with_the_arrays(model):
    topics, shares = model.predict_topics(DOCS)
    assert topics == model.topics_
    assert np.array_equal(shares, model.probabilities_)
    assert topics[200:204] == [-1, -1, -1, topics[3]]
    assert topics[:200] == model.transform(DOCS)[:200].argmax(axis=1).tolist()
    assert model.get_topic_info()["Topic"].tolist() == [-1, 0, 1, 2, 3]
    assert model.get_topic_info()["Count"].sum() == len(DOCS)
    best = model.vocabulary_[model.components_.argmax(axis=1)].tolist()
    assert [model.get_topic(topic)[0][0] for topic in range(4)] == best
    assert len(model.hierarchical_topics()) == 3
    assert model.evaluate(DOCS)["topics"] == 4
    assert set(model.topics_per_class(DOCS, np.arange(len(DOCS)) % 2)["Class"]) == {0, 1}


def test_a_document_does_not_depend_on_its_batch(model):
    assert np.array_equal(model.transform(NEW)[5:6], model.transform(NEW[5]))
    assert model.predict_topics(NEW)[0][-2:] == [-1, -1]
    assert np.isfinite(model.transform(NEW)).all()
    assert model.transform([]).shape == (0, 4)


def test_topics_that_share_words_have_near_centres():
    docs = [
        f"{a} {b} {c}" for a, b, c in [("apple pear", "plum", "fig"), ("bolt nut", "saw", "awl")]
    ]
    docs = [docs[0], docs[1], "apple pear kiwi lime"] * 10
    fitted = new(PLSA, n_topics=3, min_df=1).fit(docs)
    fruit, tools, more_fruit = fitted.topic_embeddings_[fitted.topics_[:3]]
    assert fruit @ more_fruit > 0.3 > 0.05 > fruit @ tools


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("min_df", [None, 1])
def test_a_loaded_model_transforms_identically(kind, min_df, tmp_path):
    fitted = new(kind, min_df=min_df).fit(DOCS)
    fitted.save(tmp_path / "model")
    for twin in (load(tmp_path / "model", device="cpu"), pickle.loads(pickle.dumps(fitted))):
        assert type(twin) is kind
        assert np.array_equal(dense(twin.transform(DOCS)), dense(fitted.transform(DOCS)))
        assert ("zanzibarian" in twin.vocabulary_) == (min_df == 1)


@pytest.mark.parametrize("kind", KINDS)
def test_count_matrices_in_any_form_and_in_a_pipeline(kind, tmp_path):
    docs, vectorizer = [*THEMED.docs, SECRET, ""], CountVectorizer(stop_words="english")
    counts = vectorizer.fit_transform(docs)
    fitted = new(kind)
    expected = dense(fitted.fit_transform(counts, vocabulary=vectorizer.vocabulary_))
    assert fitted.vocabulary_.tolist() == vectorizer.get_feature_names_out().tolist()
    for form in (counts.tocsc(), coo_array(counts), counts.toarray()):
        assert np.array_equal(dense(fitted.transform(form)), expected)
    pipeline = clone(make_pipeline(vectorizer, new(kind))).fit(docs)
    assert np.array_equal(dense(pipeline.transform(docs)), expected)
    assert len(pipeline.get_feature_names_out()) == expected.shape[1]
    from_text = new(kind, vectorizer_model=vectorizer).fit_transform(docs)
    assert np.array_equal(dense(from_text), expected)

    fitted.save(tmp_path / "model")
    loaded = load(tmp_path / "model", device="cpu")
    assert np.array_equal(dense(loaded.transform(counts)), expected)
    assert "zanzibarian" not in loaded.vocabulary_
    with pytest.raises(TypeError, match="fitted on a count matrix"):
        loaded.transform(docs)
    with pytest.raises(ValueError, match="has 5 features"):
        loaded.transform(counts[:, :5])


def test_a_given_matrix_is_not_changed():
    counts = csr_matrix((np.float32([2, 0, 1, 1, 3]), [2, 1, 0, 0, 1], [0, 4, 5]))
    weights = new(TFIDF).fit_transform(counts)
    assert counts.data.tolist() == [2, 0, 1, 1, 3]
    assert np.allclose(weights.toarray(), [[0.5**0.5, 0, 0.5**0.5], [0, 1, 0]])


@pytest.mark.parametrize("kind", [LDA, LSA])
def test_a_gpu_fits_its_own_matrices_and_a_cpu_serves_the_model(kind, cuda, tmp_path):
    counts = planted(30, 30, 3, 20)[0]
    fitted = new(kind, n_topics=3, device=cuda)
    shares = fitted.fit_transform(cuda.csr(counts))
    fitted.save(tmp_path / "model")
    loaded = load(tmp_path / "model", device="cpu")
    assert np.allclose(loaded.transform(counts), shares, atol=2e-3)
    assert loaded.predict_topics(counts)[0] == fitted.topics_


def test_tfidf_equals_scikit_learns_and_gives_keywords():
    docs = [doc or "" for doc in DOCS]
    theirs = TfidfVectorizer(min_df=2)
    expected = theirs.fit_transform(docs)
    fitted = new(TFIDF, vectorizer_model=CountVectorizer(min_df=2))
    assert abs(fitted.fit_transform(DOCS) - expected).max() < 1e-6
    keywords = fitted.keywords(DOCS, 3)
    assert (len(keywords), keywords[200]) == (len(DOCS), [])
    assert keywords[0][0][0] == theirs.get_feature_names_out()[expected[0].argmax()]
    assert [w for _, w in keywords[0]] == pytest.approx(sorted(expected[0].data)[:-4:-1])
    assert fitted.keywords([]) == []
    assert not {"get_topic_info", "predict_topics", "report", "topics_"} & set(dir(fitted))


def test_lsa_is_the_svd_of_the_tfidf_matrix():
    fitted, weights = new(LSA), new(TFIDF).fit_transform(DOCS).toarray()
    assert np.allclose(fitted.fit_transform(DOCS), weights @ fitted.components_.T, atol=1e-6)
    assert fitted.singular_values_ == pytest.approx(np.linalg.svd(weights)[1][:4], rel=0.01)


def test_held_out_perplexity_is_no_worse_than_scikit_learns():
    counts = planted(300)[0]
    train, test = counts[:200], counts[200:]
    theirs = LatentDirichletAllocation(5, random_state=0).fit(train).components_ - 0.2
    rival = perplexity(test, Mixture(theirs.T.astype(np.float32), even_priors(5)), Device())
    assert new(LDA, n_topics=5).fit(train).perplexity(test) <= 1.002 * rival
    scores = [new(PLSA, n_topics=topics).fit(train).score(test) for topics in (2, 5)]
    assert scores[0] < scores[1]


def test_partial_fit_learns_new_words_and_goes_on_after_a_load(tmp_path):
    fitted = new(LDA, batch_size=50).partial_fit(THEMED.docs[:100])
    first = fitted.topics_
    fitted.set_topic_labels({0: "first"})
    fitted.save(tmp_path / "model")
    loaded = load(tmp_path / "model", device="cpu")
    pairs = zip(THEMED.docs[100:], THEMED.labels[100:], strict=True)
    later = [f"{doc} spaceship" if label == 0 else doc for doc, label in pairs]
    for twin in (fitted, loaded):
        twin.partial_fit(later)
    assert np.array_equal(fitted.components_, loaded.components_)
    assert (fitted.n_batch_iter_, fitted.n_documents_, len(fitted.topics_)) == (4, 200, 100)
    assert fitted.predict_topics(THEMED.docs[:100])[0] == first
    assert fitted.predict_topics("spaceship")[0] == fitted.predict_topics("rocket orbit")[0]
    assert "first" in fitted.custom_labels_
    assert fitted.partial_fit(["the of"]).topics_ == [-1]


def test_online_fit_and_given_priors():
    priors = [0.1, 0.2, 0.3, 0.4]
    for method in ("batch", "online"):
        fitted = new(LDA, learning_method=method, doc_topic_prior=priors).fit(THEMED.docs)
        assert fitted.doc_topic_prior_.tolist() == priors
        assert np.allclose(fitted.transform([""]), [priors])
        assert adjusted_mutual_info_score(THEMED.labels, fitted.topics_) > 0.95


def test_pyldavis_arrays_fit_together():
    arrays = new(LDA).fit(DOCS).pyldavis_arrays(DOCS)
    terms = len(arrays["vocab"])
    assert arrays["topic_term_dists"].shape == (4, terms) == (4, len(arrays["term_frequency"]))
    assert arrays["doc_topic_dists"].shape == (203, 4) == (len(arrays["doc_lengths"]), 4)
    assert np.allclose(arrays["topic_term_dists"].sum(axis=1), 1)
    assert arrays["doc_lengths"].sum() == arrays["term_frequency"].sum()


def test_chinese_is_segmented():
    sport, money = (
        ["球队", "比赛", "冠军", "教练", "球员"],
        ["股票", "银行", "基金", "市场", "投资"],
    )
    rng = np.random.default_rng(0)
    docs = ["的".join(rng.choice(words, 4)) for words in [sport, money] * 20]
    fitted = new(LDA, n_topics=2).fit(docs)
    assert {word for word, _ in fitted.get_topic(fitted.topics_[0])[:5]} == set(sport)


@pytest.mark.parametrize("kind", [LDA, PLSA, LSA])
def test_one_topic_and_more_topics_than_the_documents_differ_in(kind):
    assert set(new(kind, n_topics=1).fit(THEMED.docs).topics_) == {0}
    fitted = new(kind)
    assert np.isfinite(fitted.fit_transform(np.tile(np.eye(2).repeat(3, axis=1), (3, 1)))).all()
    assert fitted.topics_[:2] * 3 == fitted.topics_ and len(fitted.get_topic_info()) == 4


@pytest.mark.parametrize(
    ("arguments", "documents", "message"),
    [
        ({"n_topics": 100}, THEMED.docs, "n_topics=100 is more than 200 different"),
        ({"n_topics": 0}, THEMED.docs, "n_topics must be"),
        ({}, ["", None], "blank"),
        ({}, ["apple pear", "bolt saw"], "try min_df=1"),
        ({}, csr_matrix((5, 5)), "holds no counts"),
        ({}, -np.eye(5), "holds -1"),
        ({}, np.eye(5) * np.nan, "holds nan"),
        ({"doc_topic_prior": [1, 2]}, THEMED.docs, "4 such numbers"),
        ({"topic_word_prior": 0}, THEMED.docs, "topic_word_prior must be"),
        ({"learning_method": "gibbs"}, THEMED.docs, "learning_method must be"),
    ],
)
def test_bad_input_gets_a_plain_message(arguments, documents, message):
    with pytest.raises(ValueError, match=message):
        new(LDA, **arguments).fit(documents)


def test_a_failed_fit_changes_nothing(model):
    fitted = copy.deepcopy(model)
    with pytest.raises(ValueError, match="5 columns, but vocabulary has 2 words"):
        fitted.fit(np.eye(5), vocabulary=["a", "b"])
    assert np.array_equal(fitted.transform(NEW), model.transform(NEW))
    with pytest.raises(NotFittedError):
        clone(model).transform(NEW)


def test_the_threads_of_blas_do_not_change_a_fit():
    counts, fits = planted(1500, 1500, 20)[0], []
    for threads in (1, 2):
        with threadpool_limits(threads, "blas"):
            fits.append(new(LSA, n_topics=20).fit_transform(counts))
    assert np.array_equal(*fits)


def test_torch_is_never_imported():
    script = (
        "import sys, gpu_topics as g; from tests.support.themes import themed_documents as t\n"
        "for m in g.LDA(3), g.PLSA(3), g.LSA(3), g.TFIDF():\n"
        "    m.set_params(device='cpu').fit(t(40).docs)\n"
        "assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)


@pytest.mark.slow
@pytest.mark.skipif(corpora_folder() is None, reason="needs the benchmark corpora")
@pytest.mark.parametrize(("case", "least_npmi"), [("plsa", 0.145), ("lda", 0.125)])
def test_quality_on_newsgroups(case, least_npmi):
    from bench import classic

    counts, reference = classic.prepare("20ng", None, held_out=0)
    scores = classic.run_case(case, classic.Task(counts, 20), reference)
    assert scores["npmi"] >= least_npmi
    assert scores["ami"] >= 0.42
