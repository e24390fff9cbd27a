"""The benchmark corpora and their cached embeddings, both kept outside the repository."""

import json
import lzma
import os
from pathlib import Path
from typing import NamedTuple

import numpy as np

QUALITY_CORPORA = ("agnews_test", "banking77", "stackoverflow", "20ng", "zh_thucnews_titles")


class LabelledCorpus(NamedTuple):
    texts: list[str]
    labels: np.ndarray
    dates: list[str | None]


def corpora_folder() -> Path | None:
    folder = os.environ.get("GPU_TOPICS_CORPORA")
    return Path(folder) if folder else None


def cache_folder() -> Path:
    return Path(os.environ.get("GPU_TOPICS_CACHE") or Path.home() / ".cache" / "gpu_topics_bench")


def load_corpus(name: str) -> LabelledCorpus:
    """Reads `NAME.jsonl.xz`, or all of `NAME_part*.jsonl.xz`."""
    folder = corpora_folder()
    if folder is None:
        raise FileNotFoundError("Set GPU_TOPICS_CORPORA to the folder of benchmark corpora.")
    rows: list[dict] = []
    for path in sorted(folder.glob(f"{name}_part*.jsonl.xz")) or [folder / f"{name}.jsonl.xz"]:
        with lzma.open(path, "rt", encoding="utf-8") as lines:
            rows += map(json.loads, lines)
    return LabelledCorpus(
        [row["text"] for row in rows],
        np.array([row["label"] for row in rows]),
        [row.get("date") for row in rows],
    )


def encoder_name(corpus: str) -> str:
    multilingual = corpus.startswith("zh_")
    model = "paraphrase-multilingual-MiniLM-L12-v2" if multilingual else "all-MiniLM-L6-v2"
    return f"sentence-transformers/{model}"


def corpus_embeddings(name: str) -> np.ndarray:
    """Stock float32 sentence-transformers embeddings, which every system is given."""
    path = cache_folder() / f"{name}.npy"
    if not path.exists():
        from sentence_transformers import SentenceTransformer

        texts = load_corpus(name).texts
        path.parent.mkdir(parents=True, exist_ok=True)
        np.save(path, SentenceTransformer(encoder_name(name)).encode(texts))
    return np.load(path)
