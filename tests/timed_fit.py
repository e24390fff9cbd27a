"""The steps of `make gpu-check` that use the product as a user would."""

import sys
import tempfile
import time
from functools import partial
from importlib.util import find_spec

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpu_topics.runtime.arrays import batches, normalize_vectors
from gpu_topics.runtime.device import select_device
from gpu_topics.runtime.device.proof import list_kernels
from gpu_topics.runtime.device.selection import open_gpu
from tests.gpu_check import ABSENT

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
TOPICS, WIDTH, LOCAL_DIMENSIONS, WORDS_PER_TOPIC, WORDS_PER_TEXT = 50, 384, 16, 40, 12
LEAST_AMI, LEAST_COSINE, LEAST_RECALL = 0.8, 0.995, 0.95
MINILM_SHAPE = {"num_hidden_layers": 6, "num_attention_heads": 12, "intermediate_size": 4 * WIDTH}
GRAPH_BYTES_PER_POINT, K = 4000, 15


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

    gpu = open_gpu(0, check_again=True)
    versions = f"CuPy {cupy.__version__}, torch {torch.__version__}"
    print(f"{gpu.describe()}, {versions}: all {len(list_kernels())} kernels pass their checks")


def fit(count=500_000):
    from sklearn.metrics import adjusted_mutual_info_score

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


def time_twice(work):
    """The second run's result and seconds."""
    work()
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def encoder(count=50_000):
    """MiniLM's shape with random weights, on short texts and on a tenth as many long ones."""
    from gpu_topics import embed
    from tests.support.tiny_encoder import save_tiny_encoder

    if not find_spec("sentence_transformers"):
        print("sentence-transformers is not installed")
        return ABSENT
    from sentence_transformers import SentenceTransformer

    gpu, texts = select_device("cuda"), planted_topics(count)[0]
    short = [" ".join(text.split()[:4]) for text in texts]  # a word is three tokens
    long = [" ".join(texts[start : start + 6]) for start in range(0, count, 10)]
    lines, least = [], 1
    with tempfile.TemporaryDirectory() as folder:
        save_tiny_encoder(folder, width=WIDTH, window=256, **MINILM_SHAPE)
        stock = SentenceTransformer(folder, device=gpu.torch_device).half()
        for name, some in (("short", short), ("long", long)):
            ours, seconds = time_twice(partial(embed, some, folder, device=gpu, verbose=False))
            theirs, their_seconds = time_twice(partial(stock.encode, some, batch_size=256))
            theirs = theirs / np.linalg.norm(theirs.astype(np.float32), axis=1, keepdims=True)
            least = np.minimum(least, np.vecdot(gpu.to_host(ours), theirs).min())
            lines.append(
                f"{len(some):,} {name} texts: {seconds:.2f} s with loading, "
                f"sentence-transformers in fp16 {their_seconds:.2f} s"
            )
    print(f"least cosine {least:.4f} (at least {LEAST_COSINE}); {'; '.join(lines)}")
    return int(not least >= LEAST_COSINE)


def graph(count=6_000_000):
    """Over 2**31 values, where a 32-bit offset would wrap. The last rows are among the checked."""
    from gpu_topics import knn_graph

    gpu = select_device("cuda")
    if gpu.free_memory() < GRAPH_BYTES_PER_POINT * count:
        print(f"needs {GRAPH_BYTES_PER_POINT * count / 1e9:.0f} GB free on the GPU")
        return ABSENT
    xp, random = gpu.xp, gpu.xp.random.default_rng(0)
    axes = random.standard_normal((LOCAL_DIMENSIONS // 2, WIDTH), dtype=np.float32)
    vectors, parts = xp.empty((count, WIDTH), np.float16), list(batches(count, 200_000))
    for part in parts:
        local = random.standard_normal((part.stop - part.start, len(axes)), dtype=np.float32)
        vectors[part] = normalize_vectors(local @ axes, gpu)
    start = time.perf_counter()
    indices = knn_graph(vectors, K, method="nn_descent", device=gpu).indices
    gpu.end_stage()
    seconds = time.perf_counter() - start

    rows = gpu.asarray(np.r_[0 : count : count // 50, count - 50 : count])
    queries, products = vectors[rows].astype(np.float32), xp.empty((len(rows), count), np.float32)
    for part in parts:
        products[:, part] = queries @ vectors[part].astype(np.float32).T
    floors = xp.stack([xp.sort(row)[-K] for row in products])[:, None]
    found = xp.take_along_axis(products, indices[rows], axis=1)
    recall = float((found >= floors - 2e-4).mean())  # the vectors' lengths differ by this in fp16
    print(f"recall {recall:.3f} (at least {LEAST_RECALL}); {count:,} x {WIDTH} in {seconds:.1f} s")
    return int(not recall >= LEAST_RECALL)


STEPS = {step.__name__: step for step in (device, fit, text, encoder, graph)}

if __name__ == "__main__":
    sys.exit(STEPS[sys.argv[1]]())
