"""Random sequences of edits, saves and loads."""

import copy

import numpy as np
import pytest

from gpu_topics import BERTopic, load
from tests.support.edited import assert_consistent
from tests.support.themes import THEMES, themed_documents

START = themed_documents(420, range(6))
EDITS = ("name", "merge", "delete", "reduce", "outliers", "words", "batch", "models", "save")


@pytest.fixture(scope="module")
def fitted():
    return BERTopic(verbose=False).fit(START.docs, START.embeddings).at_level(0)


@pytest.fixture(scope="module")
def other():
    later = themed_documents(120, [5, 7], seed=99)
    return BERTopic(verbose=False).fit(later.docs, later.embeddings), later


@pytest.mark.parametrize("seed", range(6))
def test_everything_agrees_after_any_edits(fitted, other, seed, tmp_path):
    rng = np.random.default_rng(seed)
    model, docs, embeddings = copy.copy(fitted), list(START.docs), START.embeddings
    for step, edit in enumerate(rng.permutation(["name", *EDITS, *EDITS[:3], "save"])):
        before, names = np.array(model.topics_), dict(model.result_.custom_names)
        guesses = np.array(model.transform(docs, embeddings)[0])
        ids = rng.permutation(sorted(set(before) - {-1})).tolist()
        added = None
        if edit == "name":
            names |= {topic: f"name {step} {topic}" for topic in ids[:4]}
            model.set_topic_labels(names)
        elif edit == "merge":
            model.merge_topics(docs, ids[:2])
        elif edit == "delete":
            model.delete_topics(ids[1:2])
        elif edit == "reduce":
            model.reduce_topics(docs, max(2, len(ids) - 2))
        elif edit == "outliers":
            labels = model.reduce_outliers(docs, before, strategy="c-tf-idf", threshold=0.3)
            model.update_topics(docs, topics=labels)
            assert model.topics_ == labels
        elif edit == "words":
            model.update_topics(docs, top_n_words=int(rng.integers(2, 8)))
        elif edit == "batch":
            added = themed_documents(90, rng.choice(len(THEMES), 3, replace=False), seed=step)
            model.partial_fit(added.docs, added.embeddings)
        elif edit == "models":
            model, added = BERTopic.merge_models([model, other[0]]), other[1]
        else:
            table = model.get_topic_info()
            # A save holds no text of an outlier.
            table["Representative_Docs"] = table["Representative_Docs"] * (table["Topic"] >= 0)
            model.save(tmp_path / "model")
            model = load(tmp_path / "model")
            assert model.get_topic_info().equals(table)

        after = np.array(model.topics_)[: len(before)]
        heirs = {topic: set(after[before == topic]) for topic in ids}
        assert all(len(heir) == 1 for heir in heirs.values()), "an edit split a topic"
        heir = {-1: -1} | {topic: found.pop() for topic, found in heirs.items()}
        if edit not in ("merge", "delete", "reduce"):
            assert all(topic == now for topic, now in heir.items())
        for topic in set(heir.values()) - {-1}:
            candidates = [name for old, name in names.items() if heir[old] == topic]
            assert model.result_.custom_names.get(topic) in (candidates or [None])
        # Only new landmarks may take documents from the old ones.
        agrees = np.array(model.transform(docs, embeddings)[0]) == [heir[t] for t in guesses]
        assert agrees.all() or (added is not None and agrees.mean() > 0.8)
        if added is not None:
            docs, embeddings = docs + added.docs, np.vstack([embeddings, added.embeddings])
        assert_consistent(model, docs)
