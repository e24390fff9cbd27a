"""Stable topics on real documents."""

import copy

import numpy as np
import pandas as pd
import pytest

from bench.corpora import corpus_embeddings, load_corpus
from gpu_topics import BERTopic

pytestmark = pytest.mark.slow


def labelled(name):
    try:
        corpus = load_corpus(name)
    except FileNotFoundError as error:
        pytest.skip(str(error))
    labels = pd.factorize(np.array(corpus.labels))[0]
    return np.array(corpus.texts, object), corpus_embeddings(name), labels


@pytest.mark.parametrize(
    ("name", "held_out", "seed"),
    [
        *(("banking77", 3, seed) for seed in range(2, 8)),
        ("agnews_test", 1, 1),
        ("agnews_test", 1, 2),
    ],
)
def test_held_out_labels_become_new_topics(name, held_out, seed):
    docs, embeddings, labels = labelled(name)
    rng = np.random.default_rng(seed)
    themes = rng.choice(labels.max() + 1, held_out, replace=False)
    is_held, is_late = np.isin(labels, themes), rng.random(len(docs)) < 0.2
    first, batch, known = ~is_held & ~is_late, is_held | is_late, ~is_held & is_late
    old = BERTopic(verbose=False).fit(docs[first], embeddings[first])
    old.set_topic_labels(old.generate_topic_labels())
    model = copy.copy(old).partial_fit(docs[batch], embeddings[batch])

    is_new = np.isin(model.topics_[first.sum() :], model.new_topics_)
    recalls = np.array([is_new[labels[batch] == theme].mean() for theme in themes])
    precision = is_held[batch][is_new].mean()
    stays = np.mean(np.equal(model.transform(docs[first], embeddings[first])[0], old.topics_))
    spurious = copy.copy(old).partial_fit(docs[known], embeddings[known]).new_topics_
    print(f"{recalls.round(2)=} {precision=:.2f} {stays=:.3f} {model.new_topics_=} {spurious=}")
    assert (recalls > 0.5).sum() >= min(2, held_out) and precision > 0.8
    assert model.topics_[: first.sum()] == old.topics_ and stays > 0.95
    assert model.result_.custom_names == old.result_.custom_names
    assert len(spurious) <= 1


@pytest.mark.parametrize("seed", [11, 12])
@pytest.mark.parametrize("name", ["banking77", "agnews_test"])
def test_shared_documents_keep_their_ids_over_a_refit(name, seed):
    docs, embeddings, _ = labelled(name)
    order, sixth = np.random.default_rng(seed).permutation(len(docs)), len(docs) // 6
    before, after = order[: 5 * sixth], order[sixth:]  # four fifths of each are in the other
    old = BERTopic(verbose=False).fit(docs[before], embeddings[before])
    new = BERTopic(verbose=False).fit(docs[after], embeddings[after], previous=old)
    kept = np.mean(np.equal(old.topics_[sixth:], new.topics_[: 4 * sixth]))
    print(f"{kept=:.3f}")
    assert kept >= 0.8
