"""Drivers, bursts, drift, search and the edits of a taxonomy, each on a loaded model."""

import copy
from functools import cache
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import gpu_topics
from bench.corpora import cache_folder
from bench.inputs import load_input
from bench.worker import Case
from gpu_topics.analysis.columns import read_classes
from gpu_topics.analysis.timestamps import parse_timestamps
from gpu_topics.corpus import as_texts

QUESTIONS = {
    "parse_timestamps": lambda model, given: parse_timestamps(given.written),
    "read_classes": lambda model, given: read_classes(given.classes),
    "drivers": lambda model, given: model.drivers(given.stars),
    "bursts": lambda model, given: model.bursts(given.times),
    "drift": lambda model, given: model.drift(given.texts, given.vectors),
    "find_documents": lambda model, given: model.find_documents(
        given.vectors[0], given.texts, given.vectors
    ),
    "split_topic": lambda model, given: model.split_topic(0),
    "group_topics": lambda model, given: model.group_topics({"Cards": [0, 1]}),
    "move_documents": lambda model, given: model.move_documents(
        given.texts, range(5), 1, embeddings=given.vectors
    ),
}


@cache
def load_model(name):
    """Fitted once and kept in the cache folder, since only what follows a load is timed."""
    data, path = load_input(name), cache_folder() / f"answers_{name}"
    if not path.exists():
        gpu_topics.BERTopic(verbose=False).fit(data.texts, data.embeddings).save(path)
    model, rng = gpu_topics.load(path, verbose=False), np.random.default_rng(0)
    labels, count = np.array(model.topics_), len(data.texts)
    # A year of documents, of which a tenth fall on a day that belongs to their topic.
    days = np.where(rng.random(count) < 0.1, labels % 365, rng.integers(365, size=count))
    times = pd.Series(pd.Timestamp(2024, 1, 1) + pd.to_timedelta(days + rng.random(count), "D"))
    return model, SimpleNamespace(
        texts=as_texts(data.texts),
        vectors=data.embeddings,
        stars=rng.integers(3, 6, count) - labels % 3,
        times=times,
        written=times.dt.strftime("%d-%b-%Y %H:%M:%S"),
        classes=rng.choice(list("abcdefgh"), (count, 2)).tolist(),
    )


def question_case(system, name, question):
    model, given = load_model(name)

    def reset():
        given.model = copy.copy(model)

    return Case(lambda: QUESTIONS[question](given.model, given), reset=reset)


@pytest.mark.parametrize("question", QUESTIONS)
@pytest.mark.inputs(laptop=["synthetic-banking77@1000000"], gpu=["synthetic-banking77@1000000"])
def test_answer(measure, question, data):
    measure(question, question_case, "ours", data, question, shared="answers")
