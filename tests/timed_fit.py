"""The steps of `make gpu-check` that use the product as a user would: device, fit and text."""

import sys
import time

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpu_topics.runtime.device import select_device
from tests.gpu_check import ABSENT

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
TOPICS, WIDTH, LOCAL_DIMENSIONS, WORDS_PER_TOPIC, WORDS_PER_TEXT = 50, 384, 16, 40, 12
LEAST_AMI = 0.8


def planted_topics(count):
    """Synthetic texts, embeddings and labels. Each topic has its own words and its own subspace."""
    random = np.random.default_rng(0)
    labels = random.integers(TOPICS, size=count)
    embeddings = np.empty((count, WIDTH), np.float32)
    for topic in range(TOPICS):
        members = np.flatnonzero(labels == topic)
        centre, *axes = random.standard_normal((1 + LOCAL_DIMENSIONS, WIDTH), np.float32)
        spread = random.standard_normal((len(members), LOCAL_DIMENSIONS), np.float32)
        embeddings[members] = centre + spread @ axes / LOCAL_DIMENSIONS**0.5
    letters = random.integers(ord("a"), ord("z") + 1, (TOPICS * WORDS_PER_TOPIC, 6), np.uint8)
    vocabulary = pa.array(letters.view("S6").ravel().astype(str))
    words = labels * WORDS_PER_TOPIC + random.integers(
        WORDS_PER_TOPIC, size=(WORDS_PER_TEXT, count)
    )
    texts = pc.binary_join_element_wise(*map(vocabulary.take, words), " ")
    return texts.to_pylist(), embeddings, labels


def time_fit(*inputs):
    """The warm fit's labels, and a line with the cold and warm times."""
    from gpu_topics import BERTopic

    seconds, labels = [], []
    for _ in ("cold", "warm"):
        start = time.perf_counter()
        model = BERTopic(device="cuda", engine="builtin", random_state=0).fit(*inputs)
        seconds.append(time.perf_counter() - start)
        labels.append(np.asarray(model.topics_))
    stages = ", ".join(f"{stage} {spent:.2f}" for stage, spent in model.timings_.items())
    times = f"cold {seconds[0]:.1f} s, warm {seconds[1]:.2f} s ({stages})"
    summary = f"{len(inputs[0]):,} synthetic texts: {times}"
    if changed := np.count_nonzero(labels[0] != labels[1]):
        sys.exit(f"{changed:,} labels differ for the same seed; {summary}")
    return labels[1], summary


def device():
    import cupy
    import torch

    print(f"{select_device('cuda').describe()}, CuPy {cupy.__version__}, torch {torch.__version__}")


def fit(count=500_000):
    from sklearn.metrics import adjusted_mutual_info_score

    select_device("cuda")
    texts, embeddings, truth = planted_topics(count)
    labels, summary = time_fit(texts, embeddings)
    sample = slice(20_000)  # the adjustment is slow on more
    ami = adjusted_mutual_info_score(truth[sample], labels[sample])
    print(f"AMI {ami:.2f} (at least {LEAST_AMI}); {summary}")
    return int(ami < LEAST_AMI)


def text(count=100_000):
    from huggingface_hub import try_to_load_from_cache

    if not isinstance(try_to_load_from_cache(ENCODER, "model.safetensors"), str):
        print(f"{ENCODER} is not in the Hugging Face cache")
        return ABSENT
    select_device("cuda")
    print(time_fit(planted_topics(count)[0])[1])


if __name__ == "__main__":
    sys.exit({"device": device, "fit": fit, "text": text}[sys.argv[1]]())
