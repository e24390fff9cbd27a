"""Gives `Topics` their phrases, and titles for the topics and groups that lack one."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import count
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpu_topics.corpus import Corpus
from gpu_topics.runtime.arrays import find_entry_rows, make_membership, top_in_group
from gpu_topics.runtime.progress import log
from gpu_topics.runtime.threads import map_threads
from gpu_topics.terms.counter import TermCounter
from gpu_topics.topics.phrases.choice import PLACES, join_phrases, rank_titles
from gpu_topics.topics.phrases.collecting import collect_phrases
from gpu_topics.topics.phrases.scoring import Nodes, make_nodes, shortlist_phrases
from gpu_topics.topics.phrases.table import HOST, Phrases, make_entries, pack_vectors
from gpu_topics.topics.result import NO_TITLE, Topics

SAMPLE_TEXTS, SAMPLE_SHARE = 15_000, 0.02  # the topics share the larger of the two
TEXTS_PER_TOPIC, TEXTS_PER_LEAF = (40, 300), 8
PHRASES_PER_LEAF, PHRASES_PER_TOPIC = 6, 24  # that a model keeps
TERMS_PER_LEAF = 20
DOCUMENTS_PER_VECTOR, LEAST_VECTORS = (
    10,
    60,
)  # so that the encoder's work stays small beside a fit's
FALLBACK_WORDS = 5
COPIES_TITLE = "One repeated text"
SEED = 0x71713  # not 0, whose numbers may have put the documents in their order


class Sample(NamedTuple):
    positions: np.ndarray  # ascending, among the corpus's texts
    leaves: np.ndarray


def sample_texts(topics: Topics, corpus: Corpus) -> Sample:
    """About as many texts of every topic, and a few of each of its leaves."""
    leaves = topics.leaf_of_row[corpus.first_row]
    sizes = np.bincount(leaves, minlength=len(topics.topic_of_leaf))
    places = np.unique(topics.topic_of_leaf, return_inverse=True)[1]
    room = max(SAMPLE_TEXTS, SAMPLE_SHARE * len(leaves))
    of_topic = np.clip(room / topics.count, *TEXTS_PER_TOPIC)
    rates = of_topic / np.bincount(places, sizes).clip(min=1)[places]
    rates = np.maximum(rates, min(room / len(sizes), TEXTS_PER_LEAF) / sizes.clip(min=1))
    rates[0] = 0  # outliers get no title
    positions = np.flatnonzero(np.random.default_rng(SEED).random(len(leaves)) < rates[leaves])
    return Sample(positions, leaves[positions])


def learn_phrases(topics: Topics, corpus: Corpus, counter: TermCounter) -> Topics:
    """These topics with phrases from their texts, in place of any earlier ones."""
    sample = sample_texts(topics, corpus)
    return with_phrases(topics, corpus.texts.take(sample.positions), sample.leaves, counter)


def with_phrases(
    topics: Topics, texts: pa.LargeStringArray, leaves: np.ndarray, counter: TermCounter
) -> Topics:
    """`learn_phrases`, from the texts and the leaves of a sample."""
    texts = counter.lines.strip(texts)
    phrases = collect_phrases(texts, leaves, len(topics.topic_of_leaf), counter.settings)
    if old := topics.phrases:
        phrases = phrases.with_vectors(old.get_column("spelling"), old.get_column("vector"))
    return prune_phrases(replace(topics, phrases=phrases, known_titles={}))


def prune_phrases(topics: Topics) -> Topics:
    """Keeps the phrases that could name a leaf, a topic or a group."""
    phrases = list_phrases(topics)
    levels = [
        (np.arange(-1, len(topics.topic_of_leaf) - 1), PHRASES_PER_LEAF),
        *((labels, PHRASES_PER_TOPIC) for labels in _list_levels(topics)),
    ]
    words = phrases.list_words()
    nodes = [(_make_nodes(topics, labels), count) for labels, count in levels]
    lists = map_threads(lambda level: shortlist_phrases(phrases, words, *level), nodes)
    kept = np.setdiff1d(np.concatenate([found.phrases.ravel() for found in lists]), -1)
    return replace(topics, phrases=phrases.take(kept))


def list_phrases(topics: Topics) -> Phrases:
    """Those from the texts. Where the topics have none, each leaf's commonest terms stand in."""
    if topics.phrases:
        return topics.phrases
    counts = topics.leaves.document_counts
    totals = np.bincount(counts.indices, counts.data, counts.shape[1])[counts.indices]
    scores = counts.data * np.log1p(len(topics.leaf_of_row) / totals.clip(min=1))
    scores[topics.rare_terms[counts.indices]] = 0
    best = top_in_group(
        scores, find_entry_rows(counts.indptr, HOST), counts.shape[0], TERMS_PER_LEAF, HOST
    )
    kept = np.unique(counts.indices[best[best >= 0]])
    kept = kept[~topics.rare_terms[kept]]
    terms = topics.vocabulary.take(kept).cast(pa.large_string())
    keys = pc.replace_substring_regex(terms, r"\s", "_")
    entries = make_entries(terms, keys, np.zeros(len(kept)))
    return Phrases(topics.leaves.sizes, entries, counts[:, kept], keys, counts[:, kept])


def embed_phrases(topics: Topics, encode: Callable[[pa.Array], np.ndarray]) -> Topics:
    """With vectors for the best phrases of each topic and group, so that edits need no encoder."""
    phrases = list_phrases(topics)
    words = phrases.list_words()
    levels = (_make_nodes(topics, labels) for labels in _list_levels(topics))
    best = np.vstack([shortlist_phrases(phrases, words, n, PLACES).phrases for n in levels])
    ranked = best.T[best.T >= 0]
    ranked = ranked[np.sort(np.unique(ranked, return_index=True)[1])]
    ranked = ranked[: max(len(topics.leaf_of_row) // DOCUMENTS_PER_VECTOR, LEAST_VECTORS)]
    entries = phrases.entries.take(ranked)
    spellings = entries.filter(entries["vector"].is_null())["spelling"].combine_chunks()
    if not len(spellings):
        return topics
    try:
        vectors = pack_vectors(encode(spellings).astype(np.float32))
    except Exception as error:  # such as an object of the user's that knows only the documents
        log.warning(
            f"The embedding model raised {type(error).__name__} for the topics' phrases, so the "
            "titles are chosen without it."
        )
        return topics
    return replace(topics, phrases=phrases.with_vectors(spellings, vectors))


def add_titles(topics: Topics) -> Topics:
    """Distinct within each level. A topic or group keeps its title while it keeps its documents."""
    known = dict(topics.known_titles)
    for labels in _list_levels(topics):
        marks, owner_of = topics.mark_sets(labels), dict[str, int]()
        ids, wanted = list(marks), []
        for row, mark in enumerate(marks.values()):
            if mark not in known or owner_of.setdefault(_fold(known[mark]), mark) != mark:
                wanted.append(row)
        if not wanted:
            continue
        topics = replace(topics, phrases=(phrases := list_phrases(topics)))
        ranked = rank_titles(phrases, _make_nodes(topics, labels), np.array(wanted))
        # The node that has the best claim to a title chooses first.
        for row, (_, options) in sorted(zip(wanted, ranked, strict=True), key=lambda p: -p[1][0]):
            titles = _list_titles(options, topics, labels == ids[row])
            mark = marks[ids[row]]
            known[mark] = next(t for t in titles if owner_of.setdefault(_fold(t), mark) == mark)
    return replace(topics, known_titles=known)


def find_siblings(topics: Topics) -> dict[int, list[int]]:
    """For each topic besides -1, the few that are nearest to it."""
    ids = topics.ids[topics.ids >= 0]
    nearest = ids[_make_nodes(topics, topics.topic_of_leaf).siblings]
    return dict(zip(ids.tolist(), nearest.tolist(), strict=True))


def _list_titles(
    options: Iterator[list[str]], topics: Topics, is_member: np.ndarray
) -> Iterator[str]:
    """From the best on, without end: the phrases of these leaves, their terms, and then numbers."""
    first = None
    for phrases in options:
        first = first or phrases
        yield join_phrases(phrases)
    words = _list_shared_terms(topics, is_member)
    if first is None:
        texts, sizes = list_phrases(topics).sampled[is_member], topics.leaves.sizes[is_member]
        first = words[:2] or [COPIES_TITLE if texts.sum() == 1 < sizes.sum() else NO_TITLE]
        yield join_phrases(first)
    yield from (join_phrases([first[0], word]) for word in words if word not in first[0].lower())
    yield from (f"{join_phrases(first)} ({number})" for number in count(2))


def _list_shared_terms(topics: Topics, is_member: np.ndarray) -> list[str]:
    """The heaviest terms of these leaves' topics that several texts have."""
    rows = np.unique(topics.positions(topics.topic_of_leaf[is_member]))
    weights = np.asarray(topics.weights[rows].sum(axis=0)).ravel() * ~topics.rare_terms
    best = np.argsort(-weights, kind="stable")[:FALLBACK_WORDS]
    return topics.vocabulary.take(best[weights[best] > 0]).to_pylist()


def _list_levels(topics: Topics) -> list[np.ndarray]:
    """The topic of each leaf, and then its group."""
    has_groups = topics.group_count < topics.count
    return [topics.topic_of_leaf, topics.group_of_leaf] if has_groups else [topics.topic_of_leaf]


def _make_nodes(topics: Topics, labels: np.ndarray) -> Nodes:
    """A node for each label besides -1, in ascending order."""
    rows = np.unique(labels, return_inverse=True)[1] - 1
    return make_nodes(
        make_membership(rows, rows.max() + 1), topics.leaves.sizes, topics.leaves.centers
    )


def _fold(title: str) -> str:
    """The same for titles that differ only in case, punctuation or the order of their words."""
    return " ".join(sorted(title.casefold().translate(str.maketrans(",、-", "   ")).split()))
