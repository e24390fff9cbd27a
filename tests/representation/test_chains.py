"""Weights, keyword representations, chains, and what a save keeps of them."""

import copy
from dataclasses import replace

import numpy as np
import pytest
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.metrics.pairwise import cosine_similarity
from sklearn.pipeline import make_pipeline

from gpu_topics import (
    BERTopic,
    ClassTfidfTransformer,
    KeyBERTInspired,
    MaximalMarginalRelevance,
    OpenAI,
    TextGeneration,
    load,
)
from gpu_topics.representation import BaseRepresentation
from gpu_topics.representation.chains import read_chains, run_chains
from gpu_topics.representation.step import Context
from tests.support.themes import themed_documents

DOCS, EMBEDDINGS, LABELS = themed_documents(160)
JOINED = [" ".join(np.array(DOCS)[topic == LABELS]) for topic in range(4)]


def fitted(embeddings=EMBEDDINGS, **arguments):
    return BERTopic(device="cpu", verbose=False, **arguments).fit(DOCS, embeddings, y=LABELS)


def only_words(pairs):
    return [word for word, _ in pairs]


class Shouting(BaseRepresentation):
    def extract_topics(self, topic_model, documents, c_tf_idf, topics):
        return {topic: [(w.upper(), s) for w, s in words[:3]] for topic, words in topics.items()}


class RandomEncoder:
    def encode(self, texts, **_):
        def vector(word):
            return np.random.default_rng(list(word.encode())).normal(size=16)

        return np.array([sum(map(vector, text.split()), np.zeros(16)) for text in texts])


@pytest.mark.parametrize("bm25", [False, True])
@pytest.mark.parametrize("root", [False, True])
def test_weights_follow_the_formula(bm25, root):
    ctfidf = ClassTfidfTransformer(bm25, root)
    pipeline = make_pipeline(CountVectorizer(), ctfidf)
    alone, counts = (
        pipeline.fit_transform(JOINED, range(4)),
        pipeline[0].transform(JOINED).toarray(),
    )
    mean, totals = int(counts.sum() / 4), counts.sum(axis=0)
    ratios = (mean - totals + 0.5) / (totals + 0.5) if bm25 else mean / totals
    expected = (counts / counts.sum(axis=1, keepdims=True)) ** (0.5 if root else 1) * np.log1p(
        ratios
    )
    assert alone.toarray() == pytest.approx(expected, rel=1e-6)

    ctfidf.set_params(seed_words=["Oven", "unseen"], seed_multiplier=3)
    model = fitted(vectorizer_model=CountVectorizer(), ctfidf_model=ctfidf)
    expected[:, pipeline[0].vocabulary_["oven"]] *= 3
    assert model.c_tf_idf_.toarray() == pytest.approx(expected, rel=1e-6)


def test_weights_take_counts_only():
    with pytest.raises(ValueError, match=r"takes counts.* not 0\.5"):
        ClassTfidfTransformer().fit([[0.5, 1]])


def test_seed_topic_words_are_boosted_in_either_number():
    plain = fitted(None, embedding_model=RandomEncoder())
    seeded = fitted(None, embedding_model=RandomEncoder(), seed_topic_list=[["rockets", "moon"]])
    factors = np.where(np.isin(plain.vocabulary_, ["rocket", "moon"]), 1.2, 1)
    assert seeded.c_tf_idf_.toarray() == pytest.approx(plain.c_tf_idf_.toarray() * factors)


def test_any_weighting_model_runs_as_it_is():
    model = fitted(vectorizer_model=CountVectorizer(), ctfidf_model=TfidfTransformer())
    expected = TfidfTransformer().fit_transform(CountVectorizer().fit_transform(JOINED))
    assert model.c_tf_idf_.toarray() == pytest.approx(expected.toarray())


def test_keybert_and_mmr_use_the_encoder():
    encoder = RandomEncoder()
    aspects = {
        "KeyBERT": KeyBERTInspired(4),
        "Examples": KeyBERTInspired(4, nr_repr_docs=3),
        "MMR": MaximalMarginalRelevance(0.6, 4),
    }
    model = fitted(None, embedding_model=encoder, representation_model=aspects)
    for topic, center in enumerate(model.topic_embeddings_):
        found = model.get_topic(topic, full=True)
        words = model.vocabulary_[model.c_tf_idf_[topic].indices]
        vectors = encoder.encode(words)
        typical = encoder.encode(model.get_representative_docs(topic))
        typical = (typical / np.linalg.norm(typical, axis=1, keepdims=True)).mean(axis=0)
        for aspect, target in (("Examples", typical), ("KeyBERT", center)):
            near = cosine_similarity(vectors, [target])[:, 0]
            assert only_words(found[aspect]) == words[np.argsort(-near)[:4]].tolist()
            assert found[aspect][0][1] == pytest.approx(near.max(), abs=1e-5)
        picked = [near.argmax()]
        while len(picked) < 4:
            scores = 0.4 * near - 0.6 * cosine_similarity(vectors, vectors[picked]).max(axis=1)
            scores[picked] = -np.inf
            picked.append(scores.argmax())
        assert set(only_words(found["MMR"])) == set(words[picked])


def test_given_embeddings_need_no_encoder_on_any_device(device):
    model = fitted()
    topics = model.result_
    context = Context(topics, model, device, None, None)
    chain = [KeyBERTInspired(12, nr_repr_docs=2), MaximalMarginalRelevance(0, 10)]
    result = run_chains(read_chains(chain), context, "", is_fit=False)
    for topic in range(4):  # the theme's own ten words, and none of the filler
        assert set(only_words(result.words[topic])) == set(only_words(topics.words[topic]))
    diverse, typical = context.examples(5, diversity=0.5), context.examples(5)
    assert np.array_equal(np.sort(diverse), np.sort(typical)) and (typical[:, :3] >= 0).all()


def test_a_users_representation_sees_what_bertopic_shows_it():
    class Inspecting:
        def extract_topics(self, topic_model, documents, c_tf_idf, topics):
            assert documents.Document.tolist() == DOCS and documents.Topic.tolist() == list(LABELS)
            terms = topic_model.vectorizer_model.get_feature_names_out()
            assert terms[c_tf_idf[1].argmax()] == topics[1][0][0] and len(topics[1]) > 10
            assert topic_model.vectorizer_model.transform(["oven oven"]).sum() == 2
            by_topic, flat, places, rows = topic_model._extract_representative_docs(
                c_tf_idf, documents, topics, 500, 2
            )
            assert by_topic[3] == [flat[at] for at in places[3]] == [DOCS[at] for at in rows[3]]
            return {0: "zero", 1: [("one", np.int64(1)), ("", 0)], 2: ["two", "three"]}

    model = fitted()
    model.update_topics(
        DOCS, representation_model={"Main": [Inspecting(), Shouting()], "Plain": None}
    )
    table = model.get_topic_info()
    assert table.Name.tolist()[:3] == ["0_ZERO", "1_ONE", "2_TWO_THREE"]
    assert table.Plain.tolist() == fitted().get_topic_info().Representation.tolist()
    assert model.evaluate(DOCS)["diversity"] == 1


def test_a_failure_keeps_a_fit_and_refuses_an_edit(caplog):
    class Failing:
        def extract_topics(self, *_):
            raise RuntimeError("sk-secret")

    model = fitted(representation_model={"Broken": Failing(), "Loud": Shouting()})
    assert "'Broken' failed with RuntimeError" in caplog.text and "secret" not in caplog.text
    assert model.topic_aspects_["Broken"] == model.get_topics()
    assert model.topic_aspects_["Loud"][0][0][0].isupper()
    with pytest.raises(RuntimeError):
        model.merge_topics(DOCS, [0, 1])
    assert len(model.get_topics()) == 4


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"representation_model": KeyBERTInspired}, "the class KeyBERTInspired"),
        ({"representation_model": {"Name": KeyBERTInspired()}}, "aspect's name"),
        ({"representation_model": {"A": [MaximalMarginalRelevance(2)]}}, "diversity"),
        ({"representation_model": OpenAI()}, "name exactly one"),
        ({"representation_model": OpenAI("http://localhost")}, "base_url="),
        ({"representation_model": OpenAI(base_url="localhost:1")}, "http://"),
        ({"representation_model": TextGeneration(3)}, "pipeline"),
        ({"representation_model": TextGeneration("m", prompt="Name it")}, "KEYWORDS"),
        ({"ctfidf_model": ClassTfidfTransformer(seed_words="oven")}, "list of words"),
        ({"ctfidf_model": ClassTfidfTransformer(seed_multiplier=0)}, "positive"),
        ({"ctfidf_model": "bm25"}, "ctfidf_model"),
    ],
)
def test_mistakes_show_before_the_documents_are_read(arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        BERTopic(device="cpu", **arguments).fit(None)


def test_plain_settings_survive_a_save(tmp_path, caplog):
    model = fitted(
        ctfidf_model=ClassTfidfTransformer(True, True, ["week"], np.float32(9)),
        representation_model={
            "Main": [KeyBERTInspired(np.int64(15)), MaximalMarginalRelevance(0.5, 6)],
            "Short": MaximalMarginalRelevance(top_n_words=2),
        },
    )
    model.set_params(verbose=True).save(tmp_path)
    loaded = load(tmp_path, device="cpu")
    for each in (model, loaded):
        each.merge_topics(DOCS, [1, 2])
    assert loaded.get_topics(full=True) == model.get_topics(full=True)
    assert (loaded.c_tf_idf_ != model.c_tf_idf_).nnz == 0
    assert "cannot be saved" not in caplog.text


def test_a_loaded_model_keeps_what_an_unsaved_object_wrote(tmp_path, caplog):
    model = fitted(representation_model={"Main": Shouting(), "Loud": Shouting()})
    before = model.get_topics(full=True)
    for _ in range(2):
        model.save(tmp_path)
        model = load(tmp_path, device="cpu")
    recounted = copy.deepcopy(model)
    model.merge_topics(DOCS, [0, 2])
    for name, described in model.get_topics(full=True).items():
        merged, *others = (described[model.topics_[list(LABELS).index(t)]] for t in (0, 1, 3))
        assert others == [before[name][1], before[name][3]] and merged[0][0].islower()
    assert "1 of 3 topics have changed and show default words for 'Loud'" in caplog.text

    recounted.update_topics(DOCS, n_gram_range=(2, 2))
    assert (
        " " in recounted.get_topic(0)[0][0] and recounted.topic_aspects_["Loud"] == before["Loud"]
    )


def test_topics_without_words_or_examples():
    model = fitted()
    chains = read_chains([KeyBERTInspired(nr_repr_docs=2), MaximalMarginalRelevance()])
    texts = model.result_.examples.texts
    hidden = model.result_.examples._replace(texts=texts.take([None] * (len(texts) - 1) + [0]))
    topics = replace(model.result_, examples=hidden)
    with model._running() as device:
        result = run_chains(chains, Context(topics, model, device, None, None), "", is_fit=False)
    assert set(only_words(result.words[0])) == set(only_words(topics.words[0]))
    model.fit(["the", "of the"], EMBEDDINGS[:2], y=[0, 1])
    wordless = CountVectorizer(stop_words=["the", "of"])
    model.update_topics(["the", "of the"], vectorizer_model=wordless, representation_model=chains)
    assert model.get_topics() == {0: [("", 0)], 1: [("", 0)]}
