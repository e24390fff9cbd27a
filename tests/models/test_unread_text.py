"""What a model leaves out: recurring lines, and scripts that its encoder cannot read."""

import logging

import numpy as np
import pytest
from sklearn.metrics import adjusted_mutual_info_score as ami

from gpu_topics import LDA, BERTopic, load
from tests.support.themes import themed_documents

BODIES, EMBEDDINGS, THEMES = themed_documents(72, themes=range(3))
FOOTERS = [
    "This message and its attachments are confidential and may be legally privileged.\n"
    "If you are not the intended recipient, notify the sender and delete every copy.",
    "Please consider the environment before printing this email.\n"
    "We plant a tree for every order, and our offices run on wind and solar power.",
    "Join our summer sale: forty percent off all shoes, bags and jackets until Sunday.\n"
    "Follow us online and subscribe to the newsletter for vouchers and early access.",
]
KINDS = np.random.default_rng(1).integers(3, size=72)
MAILS = [f"{body}\n\n{FOOTERS[kind]}" for body, kind in zip(BODIES, KINDS, strict=True)]
FOREIGN = [
    "央行宣布下调存款准备金率",
    "Сборная выиграла финал",
    "новый iPhone уже в продаже",
    "ฝนตกหนัก",
]


@pytest.fixture(scope="module")
def model():
    return BERTopic(device="cpu").fit(MAILS)


def test_the_topics_are_the_themes_and_not_the_footers(model, tmp_path):
    plain = BERTopic(device="cpu").fit(BODIES)
    assert model.topics_ == plain.topics_ and ami(THEMES, model.topics_) > 0.8
    assert model.get_topics() == plain.get_topics()
    assert set(model.get_representative_docs(0)) <= set(MAILS)
    model.save(tmp_path, representative_docs=False)
    assert not any(b"privileged" in file.read_bytes() for file in tmp_path.iterdir())
    loaded = load(tmp_path)
    assert loaded.transform(MAILS)[0] == model.topics_
    loaded.update_topics(MAILS, n_gram_range=(1, 2))
    assert "privileged" not in loaded.vocabulary_


def test_an_argument_keeps_them():
    kept = BERTopic(device="cpu", keep_recurring_lines=True).fit(MAILS)
    assert "privileged" in kept.vocabulary_


def test_counts_leave_them_out_too_and_the_fit_says_so(caplog):
    with caplog.at_level(logging.INFO):
        given = BERTopic(device="cpu").fit(MAILS, EMBEDDINGS)
    assert "Left out 6 lines" in caplog.text and "Your own embeddings" in caplog.text
    lda = LDA(3, device="cpu").fit(MAILS)
    assert "privileged" not in {*given.vocabulary_, *lda.vocabulary_}
    assert np.array_equal(lda.transform(MAILS), lda.transform(BODIES))


def test_a_later_batch_brings_its_own_footer():
    grown = BERTopic(device="cpu").fit(BODIES[:40], EMBEDDINGS[:40])
    grown.partial_fit([f"{body}\n{FOOTERS[0]}" for body in BODIES[40:]], EMBEDDINGS[40:])
    assert "privileged" not in grown.vocabulary_


def test_unreadable_text_gets_no_topic(model, caplog):
    mixed = "The rocket 长征 put a satellite into orbit around the moon"
    topics, probabilities = model.transform([*FOREIGN, mixed])
    assert topics[:4] == [-1] * 4 and not probabilities[:4].any() and topics[4] >= 0
    assert "4 of 5 documents" in caplog.text and 'language="multilingual"' in caplog.text


def test_unreadable_text_shapes_no_topic(tmp_path):
    docs = BODIES + [f"{text} {number}" for number in range(5) for text in FOREIGN]
    fitted = BERTopic(device="cpu", language="english", outliers="none").fit(docs)
    assert fitted.topics_[72:] == [-1] * 20 and ami(THEMES, fitted.topics_[:72]) > 0.8
    before = fitted.result_.count
    fitted.partial_fit(docs[72:])
    assert fitted.topics_[92:] == [-1] * 20 and fitted.result_.count == before
    fitted.save(tmp_path)
    assert len(load(tmp_path).get_document_info(docs + docs[72:])) == 112
    with pytest.raises(ValueError, match="cannot read"):
        BERTopic(device="cpu", language="english").fit(docs[72:])


def test_a_report_of_other_documents_takes_unreadable_ones(model, tmp_path):
    assert model.report(tmp_path / "report.html", [*BODIES[:40], *FOREIGN]).stat().st_size
    figure = model.visualize_documents([*BODIES[:40], *FOREIGN], hide_annotations=True)
    assert sum(len(trace.x) for trace in figure.data) == 44
