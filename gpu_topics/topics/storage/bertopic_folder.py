"""Reads a folder that the bertopic package saved with `serialization="safetensors"`."""

import json
from dataclasses import replace
from fractions import Fraction
from math import lcm
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import safetensors.numpy
from scipy.sparse import csr_matrix

from gpu_topics.clustering.landmarks import Landmarks
from gpu_topics.corpus.chunks import offsets_of
from gpu_topics.runtime.arrays import find_entry_rows, make_membership, normalize_vectors
from gpu_topics.runtime.device import Device
from gpu_topics.runtime.errors import InputError
from gpu_topics.runtime.progress import log
from gpu_topics.topics.result import (
    Examples,
    Leaves,
    Topics,
    Words,
    arrange,
    as_words,
    bound_documents,
)
from gpu_topics.topics.storage.folder import ModelFileError
from gpu_topics.topics.titles import add_titles

ARGUMENTS = (
    *("language", "top_n_words", "min_topic_size", "nr_topics", "low_memory", "embedding_model"),
    *("calculate_probabilities", "seed_topic_list", "zeroshot_topic_list"),
    "zeroshot_min_similarity",
)
RAREST_COUNT = 1000  # the most times that a topic's rarest term is taken to occur
WORDS_PER_DOCUMENT = 100  # to turn weights into counts, where a folder has only the top words


class BertopicFolder(NamedTuple):
    topics: Topics
    arguments: dict[str, Any]  # for the constructor
    vectorizer: dict[str, Any] | None  # a CountVectorizer's arguments
    ctfidf: dict[str, Any] | None  # a ClassTfidfTransformer's
    has_own_words: bool  # they are not those of the saved c-TF-IDF


def is_bertopic_folder(path: Path) -> bool:
    return (path / "topics.json").is_file() and (path / "config.json").is_file()


def read_bertopic_folder(path: Path) -> BertopicFolder:
    if not (path / "topic_embeddings.safetensors").is_file():
        raise ModelFileError(
            f"{path} has no topic_embeddings.safetensors, and pickles are never opened. Load it "
            'with bertopic and call save(path, serialization="safetensors", save_ctfidf=True).'
        )
    try:
        return _read(path)
    except (LookupError, TypeError, ValueError, OSError, safetensors.SafetensorError) as error:
        raise ModelFileError(
            f"{path} is not a whole bertopic model ({type(error).__name__}: {error}). "
            "Copy or save the folder again."
        ) from error


def _read(path: Path) -> BertopicFolder:
    config, stored = (json.loads((path / f"{n}.json").read_bytes()) for n in ("config", "topics"))
    words = dict(sorted((int(t), as_words(w)) for t, w in stored["topic_representations"].items()))
    sizes = np.array([stored["topic_sizes"][str(topic)] for topic in words], np.int64)
    centers = safetensors.numpy.load_file(path / "topic_embeddings.safetensors")["topic_embeddings"]
    labels = stored["custom_labels"] or ()
    if -1 not in words:  # when `update_topics` leaves no outlier, bertopic keeps these for -1
        centers = centers[1:] if len(centers) == len(words) + 1 else centers
        labels = labels[-len(words) :]
    if len(centers) != len(words):
        raise InputError(f"{len(words)} topics, but {len(centers)} topic embeddings")
    vectorizer = ctfidf = None
    if (path / "ctfidf.safetensors").is_file():
        settings = json.loads((path / "ctfidf_config.json").read_bytes())
        ctfidf = {
            k: settings["ctfidf_model"][k] for k in ("bm25_weighting", "reduce_frequent_words")
        }
        vectorizer = settings["vectorizer_model"]["params"] | {"input": "content"}
        vectorizer["ngram_range"] = tuple(vectorizer["ngram_range"])
        columns = settings["vectorizer_model"]["vocab"]
        weights, counts = _read_ctfidf(path, ctfidf["reduce_frequent_words"], len(words))
    else:
        columns, weights, counts = _from_words(words, sizes)
    terms = sorted(columns)
    order = [columns[term] for term in terms]
    has_own_words = ctfidf is None or not _are_weighted(words, columns, weights)

    topics = _assemble(list(words), sizes, centers, counts[:, order], terms, stored["topics"])
    given = {int(t): n for t, n in stored["topic_labels"].items() if not n.startswith(f"{t}_")}
    topics = replace(
        topics,
        weights=weights[:, order].astype(np.float32).sorted_indices(),
        words=words,
        custom_names=given | dict(zip(words, labels, strict=False)),
        given_names=frozenset(given.values()),
        aspects=_aspects(stored.get("topic_aspects") or {}, words),
    )
    topics = add_titles(topics)
    arguments = {name: config[name] for name in ARGUMENTS if name in config}
    arguments["n_gram_range"] = tuple(config["n_gram_range"])
    return BertopicFolder(topics, arguments, vectorizer, ctfidf, has_own_words)


def _assemble(
    ids: list[int],
    sizes: np.ndarray,
    centers: np.ndarray,
    counts: csr_matrix,
    terms: list[str],
    labels: list[int],
) -> Topics:
    """Each topic is one leaf with one landmark, its embedding; that of -1 as well."""
    topic_of_leaf = np.union1d([-1], ids).astype(np.int32)
    if topic_of_leaf[0] < -1 or len(topic_of_leaf) < 2 or not np.isin(labels, ids).all():
        raise InputError("its documents' topics are not those that it describes")
    leaf_of_topic, count = np.searchsorted(topic_of_leaf, ids).astype(np.int32), len(topic_of_leaf)
    to_leaves = make_membership(leaf_of_topic, count)
    lengths = np.linalg.norm(centers, axis=1)
    scale = max(lengths.max(), 1)  # ours are means of unit vectors
    counts = (to_leaves @ counts).sorted_indices()
    leaves = Leaves(
        to_leaves @ sizes,
        counts,
        bound_documents(counts, to_leaves @ sizes),
        np.asarray(counts.sum(axis=1)).ravel(),
        (to_leaves @ centers / scale).astype(np.float32),
        csr_matrix((count, count), dtype=np.int64),
    )
    # The length of a mean of unit vectors is their mean cosine to it.
    landmarks = Landmarks.without_support(
        normalize_vectors(centers, Device()).astype(np.float16),
        leaf_of_topic,
        np.zeros(len(ids), np.float32),
        (lengths / scale).clip(min=1e-3).astype(np.float32),
    )
    no_texts = pa.array([], pa.large_string())
    return Topics(
        leaves,
        topic_of_leaf,
        *arrange(leaves, topic_of_leaf),
        np.searchsorted(topic_of_leaf, labels).astype(np.int32),
        np.where(np.less(labels, 0), 0, np.nan).astype(np.float32),  # bertopic does not save them
        pa.array(terms, pa.large_string()),
        np.zeros(len(terms), bool),
        Examples(np.zeros(0, np.int64), np.zeros(0, np.float32), no_texts),
        landmarks,
    )


def _read_ctfidf(path: Path, is_root: bool, topic_count: int) -> tuple[csr_matrix, csr_matrix]:
    """The weights, and the counts that they were made from, which edits need."""
    arrays = safetensors.numpy.load_file(path / "ctfidf.safetensors")
    shape = topic_count, len(arrays["diag"])
    weights = csr_matrix((arrays["data"], arrays["indices"], arrays["indptr"]), shape)
    weights.check_format()
    weights.eliminate_zeros()
    shares = (weights.data / arrays["diag"][weights.indices]) ** (2 if is_root else 1)
    totals = np.array([_total(row) for row in np.split(shares, weights.indptr[1:-1])])
    counts = np.rint(shares * totals[find_entry_rows(weights.indptr, Device())]).astype(np.int64)
    return weights, csr_matrix((counts, weights.indices, weights.indptr), shape)


def _total(shares: np.ndarray) -> float:
    """The least factor that makes whole numbers of a topic's shares."""
    if not len(shares):
        return 0
    least = np.unique(shares)[:20]
    fractions = (Fraction(ratio).limit_denominator(RAREST_COUNT) for ratio in least / least[0])
    return min(lcm(*(fraction.denominator for fraction in fractions)), RAREST_COUNT) / least[0]


def _from_words(
    words: dict[int, Words], sizes: np.ndarray
) -> tuple[dict[str, int], csr_matrix, csr_matrix]:
    """The top words as a vocabulary, their weights, and counts in proportion to those."""
    columns: dict[str, int] = {}
    pairs = [pair for topic_words in words.values() for pair in topic_words]
    indices = np.array([columns.setdefault(word, len(columns)) for word, _ in pairs], np.int32)
    scores, offsets = np.array([s for _, s in pairs]), offsets_of(list(map(len, words.values())))
    uses = scores * WORDS_PER_DOCUMENT * sizes[find_entry_rows(offsets, Device())]
    weights, counts = (
        csr_matrix((values, indices, offsets), (len(words), len(columns)))
        for values in (scores, np.rint(uses).clip(min=1).astype(np.int64))
    )
    return columns, weights, counts


def _are_weighted(words: dict[int, Words], columns: dict[str, int], weights: csr_matrix) -> bool:
    """Whether each topic's words are its heaviest terms, in order."""
    for row, pairs in zip(weights, words.values(), strict=True):
        of_term = dict(zip(row.indices.tolist(), row.data.tolist(), strict=True))
        found = [of_term.get(columns.get(word, -1), 0) for word, _ in pairs]
        if found != sorted(of_term.values(), reverse=True)[: len(pairs)]:
            return False
    return True


def _aspects(stored: dict[str, Any], words: dict[int, Words]) -> dict[str, dict[int, Any]]:
    if stored.pop("Visual_Aspect", None):
        log.warning("The model's images are left out, since only text is supported.")

    def read(value: Any) -> Any:
        return value if isinstance(value, str) else as_words(value)

    return {
        name: {topic: read(aspect.get(str(topic), own)) for topic, own in words.items()}
        for name, aspect in stored.items()
    }
