"""Each public method and command. Both systems hold the same topics: HDBSCAN's, with outliers."""

import copy
import json
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from bench.inputs import load_input
from bench.worker import Absent, Case, require

NEW = 1000  # documents, where a method takes new ones


def outliers(strategy):
    return lambda m, d: m.reduce_outliers(
        d.docs, m.topics_, strategy=strategy, embeddings=d.vectors, probabilities=d.probabilities
    )


SHARED = {
    "get_topic_info": lambda m, d: m.get_topic_info(),
    "get_document_info": lambda m, d: m.get_document_info(d.docs),
    "generate_topic_labels": lambda m, d: m.generate_topic_labels(),
    "set_topic_labels": lambda m, d: m.set_topic_labels({0: "first"}),
    "update_topics": lambda m, d: m.update_topics(d.docs, top_n_words=12),
    "merge_topics": lambda m, d: m.merge_topics(d.docs, [1, 2]),
    "delete_topics": lambda m, d: m.delete_topics([3]),
    "reduce_topics": lambda m, d: m.reduce_topics(d.docs, nr_topics=10),
    "merge_models": lambda m, d: type(m).merge_models([m, m]),
    **{
        f"reduce_outliers, {strategy}": outliers(strategy)
        for strategy in ("probabilities", "distributions", "c-tf-idf", "embeddings")
    },
    "topics_over_time": lambda m, d: m.topics_over_time(d.docs, d.times, nr_bins=20),
    "topics_per_class": lambda m, d: m.topics_per_class(d.docs, d.classes),
    "hierarchical_topics": lambda m, d: m.hierarchical_topics(d.docs),
    "approximate_distribution": lambda m, d: m.approximate_distribution(d.docs[:NEW]),
    "visualize_barchart": lambda m, d: m.visualize_barchart(),
    "visualize_heatmap": lambda m, d: m.visualize_heatmap(),
    "visualize_hierarchy": lambda m, d: m.visualize_hierarchy(),
    "visualize_topics": lambda m, d: m.visualize_topics(),
    "visualize_term_rank": lambda m, d: m.visualize_term_rank(),
}
ONLY_OURS = {
    "find_topics": lambda m, d: m.find_topics(d.docs[0]),
    "at_level": lambda m, d: m.at_level(-1),
    "trends": lambda m, d: m.trends(d.times),
    "evaluate": lambda m, d: m.evaluate(d.docs),
    "partial_fit": lambda m, d: m.partial_fit(d.docs[:NEW], d.vectors[:NEW]),
    "save and load": lambda m, d: (m.save(d.folder / "m"), type(m).load(d.folder / "m")),
    "visualize_documents": lambda m, d: m.visualize_documents(d.docs),
    "report": lambda m, d: m.report(d.folder / "report.html", d.docs),
}
METHODS = SHARED | ONLY_OURS


@cache
def scratch():
    return tempfile.TemporaryDirectory()


@cache
def fitted(system, name):
    import gpu_topics

    data = load_input(name)
    rng = np.random.default_rng(0)
    model = gpu_topics.BERTopic(outliers="hdbscan", min_samples=10).fit(data.texts, data.embeddings)
    given = SimpleNamespace(
        docs=data.texts,
        vectors=np.asarray(data.embeddings),
        classes=data.labels.tolist(),
        times=list(pd.to_datetime(rng.integers(18_000, 19_000, len(data.texts)), unit="D")),
        probabilities=rng.random((len(data.texts), model.result_.count), np.float32),
        folder=Path(scratch().name),
    )
    if system == "BERTopic":
        from bertopic import BERTopic
        from bertopic.cluster import BaseCluster
        from bertopic.dimensionality import BaseDimensionalityReduction

        peer = BERTopic(umap_model=BaseDimensionalityReduction(), hdbscan_model=BaseCluster())
        model = peer.fit(data.texts, given.vectors, y=model.topics_)
    return model, given


def method_case(system, name, method):
    require(*["bertopic"] * (system == "BERTopic"))
    if system == "BERTopic" and len(load_input(name).texts) > 50_000:
        raise Absent("too large for a CPU run")
    model, given = fitted(system, name)

    def reset():  # our edits replace their state; the peer's change it in place
        given.model = copy.copy(model) if system == "ours" else copy.deepcopy(model)

    return Case(lambda: METHODS[method](given.model, given), reset=reset)


@pytest.mark.parametrize(
    ("system", "method"),
    [("ours", method) for method in METHODS] + [("BERTopic", method) for method in SHARED],
)
@pytest.mark.inputs(laptop=["20ng", "wordnet_glosses"], gpu=["20ng", "synthetic-arxiv@1000000"])
def test_method(measure, system, method, data):
    measure(method, method_case, system, data, method, shared=system)


COMMANDS = {
    "--help": "--help",
    "doctor": "doctor",
    "fit": "fit docs.jsonl --text-column text --embeddings docs.npy --out run --overwrite",
    "topics": "topics run/model",
    "transform": "transform run/model docs.jsonl --embeddings docs.npy --out new.csv --overwrite",
}


@cache
def input_folder(name):
    data, folder = load_input(name), Path(scratch().name) / name
    folder.mkdir()
    (folder / "docs.jsonl").write_text("".join(json.dumps({"text": t}) + "\n" for t in data.texts))
    np.save(folder / "docs.npy", data.embeddings)
    run_command("fit", folder)
    return folder


def run_command(command, folder):
    words = [sys.executable, "-m", "gpu_topics", *COMMANDS[command].split()]
    subprocess.run(words, cwd=folder, check=True, capture_output=True)


def command_case(system, name, command):
    folder = input_folder(name)
    return Case(lambda: run_command(command, folder))


@pytest.mark.inputs(
    laptop=["agnews_test@1000", "wordnet_glosses"], gpu=["20ng", "synthetic-arxiv@1000000"]
)
@pytest.mark.parametrize("command", COMMANDS)
def test_command(measure, command, data):
    measure(f"gpu-topics {command}", command_case, "ours", data, command, shared="commands")
