"""`BERTopic(unit="passage")`: the ordinary fit and edits, run on the documents' passages."""

from dataclasses import replace
from typing import Any

import numpy as np

from gpu_topics.corpus import as_texts, build_corpus
from gpu_topics.corpus.lines import NO_LINES, find_recurring_lines, report_lines
from gpu_topics.corpus.passages import Passages, Splitter
from gpu_topics.models.bertopic.fitting import fit_batch, fit_here
from gpu_topics.models.bertopic.plan import Plan
from gpu_topics.models.bertopic.state import FittedBertopic
from gpu_topics.runtime.device import Device
from gpu_topics.runtime.errors import InputError, spell_argument
from gpu_topics.runtime.progress import log
from gpu_topics.terms import resolve_languages
from gpu_topics.terms.languages import CODES
from gpu_topics.topics.lone_terms import mark_lone_terms
from gpu_topics.topics.result import Topics

LANGUAGE_CODES = {name: code for codes in CODES.values() for name, code in codes.items()}


def fit_passages(
    plan: Plan, documents: Any, previous: FittedBertopic | None, device: Device
) -> FittedBertopic:
    texts = as_texts(documents)
    distinct = build_corpus(texts).texts
    lines = NO_LINES if plan.keep_recurring_lines else find_recurring_lines(distinct)
    report_lines(lines)
    languages = resolve_languages(plan.language, lines.strip(distinct))
    splitter = Splitter(LANGUAGE_CODES.get(languages[0], "en"), lines)
    passages = splitter.split(texts)
    _announce(passages.counts)
    plan = replace(plan, keep_recurring_lines=True)
    state = fit_here(plan, passages.texts, None, None, previous, device)
    state = _count_by_document(state, passages)
    counter = replace(state.counter, lines=lines)
    return replace(state, counter=counter, splitter=splitter, passage_counts=passages.counts)


def fit_passage_batch(
    state: FittedBertopic, plan: Plan, documents: Any, device: Device
) -> FittedBertopic:
    assert state.splitter and state.passage_counts is not None
    passages = state.splitter.split(as_texts(documents))
    _announce(passages.counts)
    counts = np.append(state.passage_counts, passages.counts)
    grown = fit_batch(replace(state, passage_counts=counts), plan, passages.texts, None, device)
    return _count_by_document(grown, passages, state.topics)


def spread_labels(state: FittedBertopic, labels: np.ndarray) -> np.ndarray:
    """From a topic for each document to one for each row: a main topic's passages follow it."""
    if state.passage_counts is None:
        return labels
    old, wanted = (np.repeat(own, state.passage_counts) for own in (state.result.labels, labels))
    return np.where(state.topics.labels == old, wanted, state.topics.labels)


def refuse_with_passages(**given: Any) -> None:
    for name, value in given.items():
        if value is not None:
            raise InputError(
                f"{spell_argument(name, ...)} does not work with "
                f"{spell_argument('unit', 'passage')}, which embeds and labels each passage on "
                "this machine. Leave one of them out."
            )


def _count_by_document(
    state: FittedBertopic, passages: Passages, earlier: Topics | None = None
) -> FittedBertopic:
    if state.memory and not earlier:
        corpus, counts = state.memory.corpus, state.memory.counts
    else:
        corpus = build_corpus(passages.texts)
        counts = state.counter.count(corpus.texts, state.topics.vocabulary)
    topics = mark_lone_terms(state.topics, corpus, counts, passages.counts, earlier)
    return replace(state, topics=topics)


def _announce(counts: np.ndarray) -> None:
    log.info(
        f"Cut {len(counts):,} documents into {counts.sum():,} passages. "
        "The fit counts each as a document."
    )
