"""Topic quality beside BERTopic, EVoC and k-means: `python -m bench.quality`.

Every system gets the same embeddings. AMI is over all documents, with topic -1 as one group.
"""

import argparse
import json
import os
import warnings
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.metrics import adjusted_mutual_info_score as ami

import gpu_topics
from bench.corpora import QUALITY_CORPORA
from bench.inputs import Input, load_input
from bench.tables import markdown

SEEDS = (0, 1)
WORD_TOPIC_COUNTS = (10, 20, 30, 40, 50)

Labelings = dict[str, Any]  # "defaults" and "told K", as far as a system has them


def ours(data: Input, count: int, seed: int) -> Labelings:
    def fit(**arguments: Any) -> list[int]:
        model = gpu_topics.BERTopic(random_state=seed, verbose=False, **arguments)
        return model.fit(data.texts, data.embeddings).topics_

    return {"defaults": fit(), "told K": fit(nr_topics=count)}


def bertopic(data: Input, count: int, seed: int) -> Labelings:
    """Its defaults take no seed. Told K, its outliers are also reassigned."""
    from bertopic import BERTopic

    model = BERTopic(language="multilingual" if "zh" in data.corpus else "english")
    defaults = list(model.fit(data.texts, data.embeddings).topics_)
    model.reduce_topics(data.texts, count + 1)
    told = model.reduce_outliers(
        data.texts, model.topics_, strategy="embeddings", embeddings=data.embeddings
    )
    return {"defaults": defaults, "told K": told}


def evoc(data: Input, count: int, seed: int) -> Labelings:
    from evoc import EVoC

    return {"defaults": EVoC(random_state=seed).fit_predict(data.embeddings)}


def kmeans(data: Input, count: int, seed: int) -> Labelings:
    from sklearn.cluster import KMeans

    return {"told K": KMeans(count, n_init=3, random_state=seed).fit_predict(data.embeddings)}


SYSTEMS: dict[str, tuple[str, Callable[[Input, int, int], Labelings]]] = {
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
    return scores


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
    parser.add_argument("--json", type=Path)
    arguments = parser.parse_args()
    if arguments.corpora:
        os.environ["GPU_TOPICS_CORPORA"] = arguments.corpora
    warnings.simplefilter("ignore")

    results: dict[str, Any] = {}
    rows = []
    for system in arguments.systems:
        if find_spec(SYSTEMS[system][0]) is None:
            rows.append([system, "absent", *[None] * (len(arguments.inputs) + 1)])
            continue
        results[system] = {name: cluster_scores(system, name) for name in arguments.inputs}
        for measure in results[system][arguments.inputs[0]]:
            values = [scores[measure] for scores in results[system].values()]
            rows.append([system, measure, *values, float(np.mean(values))])
    print(markdown(["system", "measure", *arguments.inputs, "mean"], rows))
    if "ours" in results and find_spec("gensim"):
        results["our words on octis_bbc"] = words = word_scores("octis_bbc")
        print(
            "\nOur words on octis_bbc: NPMI {NPMI:.3f}, diversity {diversity:.3f}".format(**words)
        )
    if arguments.json:
        arguments.json.write_text(json.dumps(results, indent=1) + "\n")


if __name__ == "__main__":
    main()
