"""Large inputs grown from a real corpus. They are synthetic, and every result names them so.

A new embedding is drawn from the local Gaussian around a real one, so it varies in as many
directions as real neighbours do. A new text joins halves of two neighbouring texts.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_matrix

from bench.corpora import cache_folder, corpus_embeddings, load_corpus
from gpu_topics import knn_graph
from gpu_topics.runtime.arrays import batches

NEIGHBORS = 64
BATCH = 50_000


def grow_embeddings(real: np.ndarray, neighborhoods: np.ndarray, out: np.ndarray) -> None:
    """Fills `out` with a unit vector for each row of `neighborhoods[anchors]`, anchors in turn."""
    rng = np.random.default_rng(0)
    for part in batches(len(out), BATCH):
        members = neighborhoods[np.arange(part.start, part.stop) % len(real)]
        weights = rng.standard_normal(members.shape, np.float32) / NEIGHBORS**0.5
        weights += 1 / NEIGHBORS - weights.mean(axis=1, keepdims=True)
        starts = np.arange(len(members) + 1) * NEIGHBORS
        drawn = csr_matrix((weights.ravel(), members.ravel(), starts), (len(members), len(real)))
        vectors = drawn @ real
        out[part] = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def grow_texts(real: list[str], partners: np.ndarray, count: int) -> pa.LargeStringArray:
    """Text i starts as `real[i % len(real)]` does, and ends as one of its `partners`."""
    words = [text.split() for text in real]
    heads = pa.array([" ".join(w[: len(w) // 2]) for w in words], pa.large_string())
    tails = pa.array([" ".join(w[len(w) // 2 :]) for w in words], pa.large_string())
    rounds, anchors = np.divmod(np.arange(count), len(real))
    endings = tails.take(partners[anchors, rounds % partners.shape[1]])
    serials = pa.array(np.arange(count)).cast(pa.large_string())  # makes every text distinct
    space = pa.scalar(" ", pa.large_string())
    return pc.binary_join_element_wise(heads.take(anchors), endings, serials, space)


def synthetic_corpus(name: str, count: int) -> tuple[pa.LargeStringArray, np.ndarray, np.ndarray]:
    """Texts, memory-mapped float16 embeddings, and the label of each one's real anchor."""
    corpus, real = load_corpus(name), corpus_embeddings(name)
    order = np.random.default_rng(0).permutation(len(real))  # a short run still covers the corpus
    real, graph_path = real[order], cache_folder() / f"{name}_neighbors.npy"
    if not graph_path.exists():
        np.save(graph_path, knn_graph(real, NEIGHBORS).indices)
    neighborhoods, path = np.load(graph_path), cache_folder() / f"{name}_synthetic_{count}.npy"
    if not path.exists():
        partial = path.with_suffix(".partial")
        out = np.lib.format.open_memmap(partial, "w+", np.float16, (count, real.shape[1]))
        grow_embeddings(real, neighborhoods, out)
        out.flush()
        partial.rename(path)
    texts = grow_texts([corpus.texts[row] for row in order], neighborhoods, count)
    return texts, np.load(path, mmap_mode="r"), np.resize(corpus.labels[order], count)


def local_dimension(distances: np.ndarray) -> float:
    """The maximum-likelihood estimate, from rows of ascending cosine distances to neighbours."""
    distances = distances[distances[:, 0] > 1e-5]
    return float(2 / np.log(distances[:, -1:] / distances[:, :-1]).mean())
