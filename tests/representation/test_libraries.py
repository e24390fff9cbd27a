"""The representations that run a transformers classifier or spaCy, with tiny or blank models."""

import pytest

from gpu_topics import load
from gpu_topics.representation import PartOfSpeech, ZeroShotClassification
from tests.support.fitted import DOCS, LABELS, fit
from tests.support.themes import theme_words
from tests.support.tiny_encoder import save_tiny_encoder

NAMES = ["rocket", "oven", "goal"]
NOUNS = ["rocket", "moon", "oven", "flour", "goal"]


@pytest.fixture(scope="module")
def classifier(tmp_path_factory):
    import torch
    import transformers

    folder = tmp_path_factory.mktemp("entailment")
    save_tiny_encoder(folder, window=256)
    torch.manual_seed(0)
    labels = {"id2label": {0: "contradiction", 1: "entailment"}}
    labels["label2id"] = {"contradiction": 0, "entailment": 1}
    kind = transformers.AutoModelForSequenceClassification
    kind.from_pretrained(folder, **labels).save_pretrained(folder / "model")
    transformers.AutoTokenizer.from_pretrained(folder).save_pretrained(folder / "model")
    return transformers.pipeline("zero-shot-classification", str(folder / "model"), device="cpu")


def test_zero_shot_names_are_the_pipelines(classifier, tmp_path):
    aspects = {
        "One": ZeroShotClassification(NAMES, classifier, min_prob=0),
        "Named": ZeroShotClassification(NAMES, classifier.model.name_or_path, min_prob=0),
        "Many": ZeroShotClassification(NAMES, classifier, {"multi_label": True}, 0),
        "Unsure": ZeroShotClassification(NAMES, classifier, min_prob=1),
    }
    model = fit(y=LABELS, representation_model=aspects)
    found = model.get_topic(0, full=True)
    weights = model.c_tf_idf_[0]
    words = model.vocabulary_[weights.indices[(-weights.data).argsort(kind="stable")]]
    expected = classifier(" ".join(words), NAMES)
    assert found["One"] == found["Named"] == [(expected["labels"][0], expected["scores"][0])]
    assert sorted(dict(found["Many"])) == sorted(NAMES)
    assert dict(found["Unsure"]).keys() == theme_words(0)
    model.save(tmp_path)
    assert load(tmp_path).topic_aspects_ == model.topic_aspects_


def test_part_of_speech_keeps_the_heaviest_matches(tmp_path):
    tagger = pytest.importorskip("spacy").blank("en")
    rules = tagger.add_pipe("attribute_ruler")
    rules.add([[{"LOWER": {"NOT_IN": [*NOUNS, "launch"]}}]], {"POS": "X"})
    rules.add([[{"LOWER": {"IN": NOUNS}}]], {"POS": "NOUN"})
    rules.add([[{"LOWER": "launch"}]], {"POS": "ADJ"})
    tagger.to_disk(tmp_path)
    aspects = {"Main": PartOfSpeech(tagger), "Noun": PartOfSpeech(tmp_path, 1, [[{"POS": "NOUN"}]])}
    docs = [doc.title() for doc in DOCS]
    model = fit(docs, y=LABELS, n_gram_range=(1, 2))
    model.update_topics(docs, representation_model=aspects)
    weights = dict(zip(model.vocabulary_, model.c_tf_idf_.toarray()[0], strict=True))
    words = [word for word, _ in model.get_topic(0)]
    assert set(words[:3]) == {"rocket", "moon", "launch"}
    assert set() < set(words[3:]) <= {"launch rocket", "launch moon"}
    assert model.get_topic(0) == [(word, weights[word]) for word in words]
    assert model.topic_aspects_["Noun"][0][0][1] == max(map(weights.get, NOUNS))
    assert model.get_topic(3)[0][0] in theme_words(3)  # nothing matches, so its words stay


@pytest.mark.parametrize(
    "step",
    [
        ZeroShotClassification("one"),
        ZeroShotClassification(NAMES, object()),
        PartOfSpeech(object()),
    ],
)
def test_wrong_settings_are_refused_before_the_fit(step):
    with pytest.raises(TypeError, match=r"takes a|must be a list"):
        fit(representation_model=step)
