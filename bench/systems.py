"""Whole topic models, ours and the peers, as functions from input to labels."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from bench.inputs import Input
from bench.worker import require

OURS = ("ours", "ours, builtin engine", "ours, cuML engine")
PEERS = ("BERTopic", "BERTopic with cuML", "EVoC")


@cache
def stock_encoder(name: str, half: bool = False) -> Any:
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer(name)
    return model.half() if half else model


def fitter(system: str, data: Input, from_text: bool = False) -> Callable[[], Any]:
    """A function that fits with default settings, and gives a model or labels.

    Imports happen inside it, so that a cold run pays for them. Every system reads only the first
    window of a text, and so embeds the same tokens.
    """
    embeddings = None if from_text else data.embeddings
    if system in OURS:
        engine = {"ours": "auto", "ours, builtin engine": "builtin"}.get(system, "cuml")
        require(*["cuml"] * (engine == "cuml"), gpu=engine != "auto")

        def fit() -> Any:
            from gpu_topics import BERTopic

            device = "cpu" if engine == "auto" else "cuda"
            model = BERTopic(device=device, engine=engine, max_windows=1)
            return model.fit(data.texts, embeddings)

    elif system == "EVoC":
        require("evoc")

        def fit() -> Any:
            from evoc import EVoC

            given = stock_encoder(data.encoder).encode(data.texts) if from_text else embeddings
            return EVoC().fit_predict(np.asarray(given, np.float32))

    else:
        with_cuml = system == "BERTopic with cuML"
        require("bertopic", *["cuml"] * with_cuml, gpu=with_cuml)

        def fit() -> Any:
            from bertopic import BERTopic

            parts = _cuml_parts() if with_cuml else {}
            encoder = stock_encoder(data.encoder) if from_text else None
            given = None if from_text else np.asarray(embeddings, np.float32)
            return BERTopic(embedding_model=encoder, **parts).fit(data.texts, given)

    return fit


def _cuml_parts() -> dict[str, Any]:
    from cuml import HDBSCAN, UMAP

    return {
        "umap_model": UMAP(n_components=5, n_neighbors=15, min_dist=0.0, metric="cosine"),
        "hdbscan_model": HDBSCAN(min_cluster_size=10, prediction_data=True),
    }
