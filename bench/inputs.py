"""Inputs by name: "20ng", its seeded sample "20ng@2000", or "synthetic-20ng@1000000"."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from bench.corpora import corpus_embeddings, encoder_name, load_corpus

SCORED_ROWS = 10_000  # about; AMI takes minutes on more with a thousand topics


@dataclass
class Input:
    corpus: str
    texts: list[str]
    labels: np.ndarray
    rows: np.ndarray | slice
    grown: np.ndarray | None = None

    @property
    def encoder(self) -> str:
        return encoder_name(self.corpus)

    @cached_property
    def embeddings(self) -> np.ndarray:
        return corpus_embeddings(self.corpus)[self.rows] if self.grown is None else self.grown

    def score(self, topics: np.ndarray | list[int]) -> dict[str, float]:
        from sklearn.metrics import adjusted_mutual_info_score

        topics = np.asarray(topics)
        some = slice(None, None, max(1, len(topics) // SCORED_ROWS))
        return {
            "AMI": adjusted_mutual_info_score(self.labels[some], topics[some]),
            "topics": len(np.unique(topics[topics >= 0])),
            "outliers": float(np.mean(topics < 0)),
        }


@cache
def load_input(name: str) -> Input:
    corpus, _, count = name.partition("@")
    if corpus.startswith("synthetic-"):
        from bench.synthetic import synthetic_corpus

        corpus = corpus.removeprefix("synthetic-")
        texts, embeddings, labels = synthetic_corpus(corpus, int(count))
        return Input(corpus, texts.to_pylist(), labels, slice(None), embeddings)
    texts, labels, _ = load_corpus(corpus)
    if not count:
        return Input(corpus, texts, labels, slice(None))
    rows = np.sort(np.random.default_rng(0).permutation(len(texts))[: int(count)])
    return Input(corpus, [texts[row] for row in rows], labels[rows], rows)
