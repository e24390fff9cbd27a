"""Topic quality beside BERTopic, EVoC and k-means: `python -m bench.quality`.

Every system gets the same embeddings. AMI is over all documents, with topic -1 as one group.
Theme recovery is that of `evaluate`. Figures of systems that are not run stay in the `--json` file.
"""

import argparse
import json
import os
import warnings
from collections.abc import Callable
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_mutual_info_score as ami

import gpu_topics
from bench.corpora import QUALITY_CORPORA, corpus_embeddings, load_corpus
from bench.inputs import Input, load_input
from bench.tables import markdown
from gpu_topics.analysis.evaluation import measure_recovery

SEEDS = (0, 1)
THEME_SETS = (
    "reuters",
    "banking77",
    "stackoverflow",
    "20ng",
    "planted_banking",
    "planted_stackoverflow",
)
HELD_OUT = 0.2
PROBABILITY_EDGES = (0.4, 0.6, 0.7, 0.8, 0.9, 0.95)
WORD_TOPIC_COUNTS = (10, 20, 30, 40, 50)

Labelings = dict[str, Any]  # "defaults", "groups" and "told K", as far as a system has them


def fit_ours(texts: Any, embeddings: np.ndarray, seed: int, **arguments: Any) -> Any:
    return gpu_topics.BERTopic(random_state=seed, verbose=False, **arguments).fit(texts, embeddings)


def ours(data: Input, count: int | None, seed: int) -> Labelings:
    model = fit_ours(data.texts, data.embeddings, seed)
    found = {"defaults": model.topics_, "groups": model.groups_}
    if count:
        found["told K"] = fit_ours(data.texts, data.embeddings, seed, nr_topics=count).topics_
    return found


def bertopic(data: Input, count: int | None, seed: int) -> Labelings:
    """Its defaults take no seed. Told K, its outliers are also reassigned."""
    from bertopic import BERTopic

    model = BERTopic(language="multilingual" if "zh" in data.corpus else "english")
    defaults = list(model.fit(data.texts, data.embeddings).topics_)
    if not count:
        return {"defaults": defaults}
    model.reduce_topics(data.texts, count + 1)
    told = model.reduce_outliers(
        data.texts, model.topics_, strategy="embeddings", embeddings=data.embeddings
    )
    return {"defaults": defaults, "told K": told}


def evoc(data: Input, count: int | None, seed: int) -> Labelings:
    from evoc import EVoC

    return {"defaults": EVoC(random_state=seed).fit_predict(data.embeddings)}


def kmeans(data: Input, count: int | None, seed: int) -> Labelings:
    from sklearn.cluster import KMeans

    if not count:
        return {}
    return {"told K": KMeans(count, n_init=3, random_state=seed).fit_predict(data.embeddings)}


SYSTEMS: dict[str, tuple[str, Callable[[Input, int | None, int], Labelings]]] = {
    "ours": ("gpu_topics", ours),
    "BERTopic": ("bertopic", bertopic),
    "EVoC": ("evoc", evoc),
    "k-means": ("sklearn", kmeans),
}


def cluster_scores(system: str, name: str) -> dict[str, float]:
    data = load_input(name)
    runs = [SYSTEMS[system][1](data, len(set(data.labels)), seed) for seed in SEEDS]
    scores = {
        f"AMI, {kind}": float(np.mean([ami(data.labels, run[kind]) for run in runs]))
        for kind in runs[0]
    }
    if "defaults" in runs[0]:
        labels = np.array([run["defaults"] for run in runs])
        has_text = np.array([bool(text.strip()) for text in data.texts])
        scores["AMI between seeds"] = ami(*labels)
        scores["outliers"] = float(np.mean(labels[:, has_text] < 0))
        scores["topics"] = float(np.mean(labels.max(axis=1) + 1))
        scores["largest topic"] = max(np.bincount(row[row >= 0]).max() / len(row) for row in labels)
    if "groups" in runs[0]:
        scores["groups"] = float(np.mean([max(run["groups"]) + 1 for run in runs]))
        scores["calibration error"] = measure_calibration(name)[0]
    return scores


def load_themes(name: str) -> Input:
    """Labels from 0 on. Planted themes follow unlabelled news; other rows with no label are cut."""
    data = load_input(name)
    rows = np.flatnonzero([label not in (None, "") for label in data.labels])
    texts, vectors = [data.texts[row] for row in rows], data.embeddings[rows]
    labels = np.unique(data.labels[rows], return_inverse=True)[1]
    if name.startswith("planted_"):
        news = load_corpus("agnews_test").texts
        texts, labels = news + texts, np.append(np.full(len(news), -1), labels)
        vectors = np.vstack([corpus_embeddings("agnews_test"), vectors])
    return Input(data.corpus, texts, labels, slice(None), vectors)


def recovery_scores(system: str, name: str) -> dict[str, float]:
    data = load_themes(name)
    runs = [SYSTEMS[system][1](data, None, seed) for seed in SEEDS]
    found = [measure_recovery(data.labels, np.array(run["defaults"])) for run in runs if run]
    return {"theme recovery": float(np.mean(found))} if found else {}


@cache
def measure_calibration(name: str) -> tuple[float, np.ndarray]:
    """The mean gap between probability and agreement, and each bin's documents and sums of both.

    A held-out document agrees if the other seed's fit puts it in the topic that has the most
    training documents in common with its own.
    """
    data = load_input(name)
    rows = np.random.default_rng(0).permutation(len(data.texts))
    held, kept = np.split(rows, [round(HELD_OUT * len(rows))])
    texts, vectors = np.array(data.texts, object), data.embeddings
    models = [fit_ours(texts[kept], vectors[kept], seed) for seed in SEEDS]
    found = [model.transform(texts[held], vectors[held]) for model in models]
    bins = np.zeros((len(PROBABILITY_EDGES) + 1, 3))
    for own, other in (0, 1), (1, 0):
        partner = pd.crosstab(np.array(models[own].topics_), np.array(models[other].topics_))
        topics, chances = np.array(found[own][0]), found[own][1]
        agrees = partner.idxmax(axis=1).reindex(topics).to_numpy() == found[other][0]
        sums = np.column_stack([np.ones(len(held)), chances, agrees])[topics >= 0]
        np.add.at(bins, np.digitize(sums[:, 1], PROBABILITY_EDGES), sums)
    return float(np.abs(bins[:, 1] - bins[:, 2]).sum() / bins[:, 0].sum()), bins


def word_scores(name: str) -> dict[str, float]:
    """The BERTopic paper's protocol: the top ten words of 10 to 50 topics, by gensim's NPMI."""
    from gensim.corpora import Dictionary
    from gensim.models import CoherenceModel

    data = load_input(name)
    tokens = [text.split() for text in data.texts]
    dictionary, scores = Dictionary(tokens), []
    for seed in SEEDS:
        for count in WORD_TOPIC_COUNTS:
            model = gpu_topics.BERTopic(min_topic_size=5, nr_topics=count, random_state=seed)
            found = model.set_params(verbose=False).fit(data.texts, data.embeddings).get_topics()
            words = [[word for word, _ in pairs] for topic, pairs in found.items() if topic >= 0]
            coherence = CoherenceModel(
                topics=words, texts=tokens, dictionary=dictionary, coherence="c_npmi", processes=1
            )
            scores.append((coherence.get_coherence(), len(np.unique(words)) / np.size(words)))
    return dict(zip(("NPMI", "diversity"), np.mean(scores, axis=0).tolist(), strict=True))


def main() -> None:
    parser = argparse.ArgumentParser("python -m bench.quality", description=__doc__)
    parser.add_argument("--corpora", help="the folder of corpora, or set GPU_TOPICS_CORPORA")
    parser.add_argument("--systems", nargs="+", choices=SYSTEMS, default=list(SYSTEMS))
    parser.add_argument("--inputs", nargs="+", default=QUALITY_CORPORA)
    parser.add_argument("--themes", nargs="*", default=THEME_SETS, help="sets for theme recovery")
    parser.add_argument("--json", type=Path)
    arguments = parser.parse_args()
    if arguments.corpora:
        os.environ["GPU_TOPICS_CORPORA"] = arguments.corpora
    warnings.simplefilter("ignore")

    path = arguments.json
    results: dict[str, Any] = json.loads(path.read_text()) if path and path.exists() else {}
    systems = [system for system in arguments.systems if find_spec(SYSTEMS[system][0])]
    if absent := set(arguments.systems) - set(systems):
        print(f"Not installed: {', '.join(sorted(absent))}\n")
    for names, score in (arguments.inputs, cluster_scores), (arguments.themes, recovery_scores):
        if not names:
            continue
        rows = []
        for system in systems:
            scores = [score(system, name) for name in names]
            for name, own in zip(names, scores, strict=True):
                results.setdefault(system, {}).setdefault(name, {}).update(own)
            for measure in scores[0]:
                values = [own[measure] for own in scores]
                rows.append([system, measure, *values, float(np.mean(values))])
        print(markdown(["system", "measure", *names, "mean"], rows), end="\n\n")
    if "ours" in systems:
        bins = sum(measure_calibration(name)[1] for name in arguments.inputs)
        rows = [
            [int(count), chances / count, agreed / count]
            for count, chances, agreed in bins
            if count
        ]
        results["our calibration"] = rows
        print(markdown(["held-out documents", "mean probability", "share that agree"], rows))
    if "ours" in systems and find_spec("gensim"):
        results["our words on octis_bbc"] = words = word_scores("octis_bbc")
        print(
            "\nOur words on octis_bbc: NPMI {NPMI:.3f}, diversity {diversity:.3f}".format(**words)
        )
    if path:
        path.write_text(json.dumps(results, indent=1) + "\n")


if __name__ == "__main__":
    main()
