"""Finds the words, names and summaries of topics that give away something of a single text."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpu_topics.runtime.progress import log
from gpu_topics.terms import TermSettings, count_known_terms, count_terms, find_terms
from gpu_topics.topics.result import Naming, Topics
from gpu_topics.topics.titles import add_titles, list_phrases

QUOTE_BYTES = 40  # a run of this length that a description shares with a document is a quote


def drop_private_words(topics: Topics, guarded: Collection[int], settings: TermSettings) -> Topics:
    """Leaves out of these topics' descriptions each word, name or text that is private.

    The topic's heaviest other words fill up its default words, and a description that loses all.
    A user's label stays unless it was made from a private word of its topic.
    """
    pairs = {pair for pair in _list_pieces(topics) if pair[0] in guarded}
    private = _find_private(topics, pairs, settings)
    if not private:
        return topics

    longest = max(map(len, topics.words.values()))

    def clean(described: Mapping[int, Any], is_default: bool = False) -> dict[int, Any]:
        cleaned = dict(described)
        for topic in {topic for topic, _ in private}:
            pieces = described.get(topic, [])
            pieces = [(pieces, 1.0)] if isinstance(pieces, str) else pieces
            kept = [piece for piece in pieces if (topic, piece[0]) not in private]
            if len(kept) == len(pieces):
                continue
            if is_default or not kept:
                others = [
                    pair for pair in _list_shared_words(topics, topic) if pair[0] not in dict(kept)
                ]
                kept = sorted((kept + others)[:longest], key=lambda pair: -pair[1])
            cleaned[topic] = kept
        return cleaned

    names = {
        topic: name
        for topic, name in topics.custom_names.items()
        if name in topics.given_names
        or not any(
            (topic, word) in private and _has_word(name, word) for word, _ in topics.words[topic]
        )
    }
    if lost := len(topics.custom_names) - len(names):
        log.warning(f"{lost:,} of your labels hold a word of a single text, and are not saved.")
    aspects = {name: clean(aspect) for name, aspect in topics.aspects.items()}
    words = clean(topics.words, is_default="Main" not in topics.memos)
    quoting = {piece for _, piece in private}
    namings = {
        mark: Naming(*("" if text in quoting else text for text in naming))
        for mark, naming in topics.namings.items()
    }
    return replace(topics, namings=namings, words=words, aspects=aspects, custom_names=names)


def drop_private_phrases(topics: Topics, settings: TermSettings) -> Topics:
    """Without the phrases and titles that have a rare term. Only passages give such ones."""

    def mark_private(texts: pa.Array) -> np.ndarray:
        return count_known_terms(texts, settings, topics.vocabulary) @ topics.rare_terms > 0

    phrases, titles = list_phrases(topics), topics.known_titles
    phrases = phrases.take(np.flatnonzero(~mark_private(phrases.get_column("spelling"))))
    is_private = mark_private(pa.array(titles.values(), pa.large_string()))
    titles = dict(compress(titles.items(), ~is_private))
    return add_titles(replace(topics, phrases=phrases, known_titles=titles))


def mark_shown_terms(topics: Topics, settings: TermSettings, with_phrases: bool) -> np.ndarray:
    """The terms that stand in a description, so that a later, stricter save still knows them."""
    shown = {piece for _, piece in _list_pieces(topics)}
    if with_phrases:
        shown.update(
            topics.known_titles.values(), list_phrases(topics).entries["spelling"].to_pylist()
        )
    pieces = pa.array(shown, pa.large_string())
    is_shown = np.array(pc.is_in(topics.vocabulary, pieces))
    texts = pieces.filter(pc.invert(pc.is_in(pieces, topics.vocabulary)))
    if len(texts):
        is_shown[count_known_terms(texts, settings, topics.vocabulary).indices] = True
    return is_shown


def _list_pieces(topics: Topics) -> Iterator[tuple[int, str]]:
    for described in (topics.words, *topics.aspects.values()):
        for topic, words in described.items():
            yield from (
                [(topic, words)] if isinstance(words, str) else ((topic, w) for w, _ in words)
            )
    for labels in (topics.topic_of_leaf, topics.group_of_leaf) if topics.namings else ():
        marks = topics.mark_sets(labels)
        for topic, label in set(
            zip(topics.topic_of_leaf[1:].tolist(), labels[1:].tolist(), strict=True)
        ):
            yield from ((topic, text) for text in topics.namings.get(marks[label], ()) if text)


def _find_private(
    topics: Topics, pairs: set[tuple[int, str]], settings: TermSettings
) -> set[tuple[int, str]]:
    pieces = pa.array({piece for _, piece in pairs}, pa.large_string())
    terms = pc.index_in(pieces, topics.vocabulary)
    private = set(pieces.filter(pa.array(topics.rare_terms).take(terms)).to_pylist())
    texts = pieces.filter(terms.is_null())  # such as a language model writes
    if not len(texts):
        return {pair for pair in pairs if pair[1] in private}
    private.update(texts.filter(_mark_private_texts(topics, texts, settings)).to_pylist())
    owners, written = topics.labels[topics.examples.rows], set(texts.to_pylist())
    return {
        (topic, piece)
        for topic, piece in pairs
        if piece in private
        or (piece in written and _is_quote(piece, topics.examples.texts.filter(owners == topic)))
    }


def _mark_private_texts(topics: Topics, texts: pa.Array, settings: TermSettings) -> np.ndarray:
    """Those with a rare word, or with a word of an example that the vocabulary lacks."""
    settings = replace(settings.unpruned(), ngram_range=(1, 1), count_wordless=False)
    counts = count_terms(texts, settings)
    places = find_terms(counts.vocabulary, settings, topics.vocabulary)
    examples = topics.examples.texts.fill_null("")
    is_quoted = count_known_terms(examples, settings, counts.vocabulary).getnnz(axis=0) == 1
    is_private = np.where(places >= 0, np.append(topics.rare_terms, False)[places], is_quoted)
    return counts.matrix @ is_private > 0


def _is_quote(piece: str, examples: pa.Array) -> bool:
    text = _flatten_text(piece)
    runs = [text[at : at + QUOTE_BYTES] for at in range(len(text) - QUOTE_BYTES + 1)]
    documents = [_flatten_text(example) for example in examples.drop_null().to_pylist()]
    return text in documents or any(run in document for document in documents for run in runs)


def _flatten_text(text: str) -> bytes:
    return " ".join(text.casefold().split()).encode()


def _has_word(name: str, word: str) -> bool:
    name, word = (re.sub(r"[\W_]+", " ", f" {text} ".casefold()) for text in (name, word))
    return word in name


def _list_shared_words(topics: Topics, topic: int) -> list[tuple[str, float]]:
    row = topics.weights[topics.positions([topic])]
    weights = row.data * ~topics.rare_terms[row.indices]
    best = np.argsort(-weights, kind="stable")[: max(map(len, topics.words.values()))]
    best = best[weights[best] > 0]
    words = topics.vocabulary.take(row.indices[best]).to_pylist()
    return list(zip(words, weights[best].tolist(), strict=True))
