"""Reads `representation_model` as named chains, and runs them."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields, is_dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from gpu_topics.representation.foreign import COUNTERPARTS, Foreign, adopt
from gpu_topics.representation.groups import write_namings
from gpu_topics.representation.naming import Namer
from gpu_topics.representation.step import Context, Descriptions, Step, Unsaved
from gpu_topics.runtime.errors import InputError
from gpu_topics.runtime.progress import log
from gpu_topics.topics.result import SUMMARY, TITLE, Memo, Naming, Topics, is_name, mark_rows
from gpu_topics.topics.words.choice import spell_entries, top_entries

MAIN = "Main"
CANDIDATES = 30  # words that a chain starts from
COLUMNS = ("Topic", "Count", "Name", "CustomName", "Representation", "Representative_Docs")
SAVED_STEPS = {name: kind for name, kind in COUNTERPARTS.items() if name != "OpenAI"}

Chains = dict[str, list[Step]]


def read_chains(model: Any) -> Chains:
    """One representation or a list of them is the chain "Main"; a dict names its chains."""
    if not isinstance(model, Mapping):
        model = {} if model is None else {MAIN: model}
    for name in model:
        if not isinstance(name, str) or name in COLUMNS:
            raise InputError(
                f"An aspect's name must be a string other than {COLUMNS}, not {name!r}."
            )
    return {name: [_as_step(link) for link in _links(chain)] for name, chain in model.items()}


def adopt_all(model: Any) -> Any:
    """`representation_model` in the same shape, with our counterparts of bertopic's objects."""
    if isinstance(model, Mapping):
        return {name: adopt_all(chain) for name, chain in model.items()}
    return [adopt(link) for link in model] if isinstance(model, list | tuple) else adopt(model)


def chains_to_json(chains: Chains) -> dict[str, Any]:
    """None for a chain that is not plain data, or that would contact an endpoint."""

    def plain(chain: list[Step]) -> Any:
        if any(type(step) not in SAVED_STEPS.values() for step in chain):
            return None
        steps = [[type(step).__name__, _settings(step)] for step in chain]
        try:
            return json.loads(json.dumps(steps, default=np.generic.item))
        except TypeError:
            return None

    return {name: plain(chain) for name, chain in chains.items()}


def chains_from_json(saved: dict[str, Any]) -> Chains:
    return {
        name: [Unsaved()]
        if steps is None
        else [SAVED_STEPS[kind](**given) for kind, given in steps]
        for name, steps in saved.items()
    }


def run_chains(chains: Chains, context: Context, terms: str, is_fit: bool) -> Topics:
    """The topics of `context` with their aspects, and with the words of the chain "Main".

    Args:
        terms: A digest of the rules for counting and weighing terms.
        is_fit: A chain that fails then leaves default words, so that the fit is not lost.
    """
    topics = context.topics
    described, recipes = {}, {}
    orphans: Chains = {name: [Unsaved()] for name in topics.memos if name != MAIN}
    chains = orphans | chains
    writer, earlier = _find_writer(chains), {}
    for name, chain in chains.items():
        memo = topics.memos.get(name)
        recipe: tuple[str, ...] = terms, digest(chain)
        known = _recall(memo, topics) if memo else {}
        if name == writer and memo:
            earlier = _recall_namings(topics, memo.rows)
            known = _list_named(topics, earlier) | known
        if Unsaved() in chain:
            if name == MAIN and memo and memo.recipe[0] != recipe[0]:
                continue  # the user asked for other words
            recipe = memo.recipe if memo else recipe
            described[name] = _keep(name, known, topics)
        else:
            described[name] = dict(topics.words)
            with _sparing_fit(name, is_fit):
                known = known if memo and memo.recipe == recipe else {}
                described[name] = _run(chain, context, known)
        recipes[name] = recipe
    words = described.pop(MAIN, topics.words)
    is_same = writer in topics.memos and recipes.get(writer) == topics.memos[writer].recipe
    named = replace(topics, words=words, aspects=described, namings=earlier if is_same else {})
    if writer in recipes:
        with _sparing_fit(writer, is_fit):
            named = _add_namings(chains[writer][-1], writer, context, named)
    return remember_descriptions(named, recipes)


@contextmanager
def _sparing_fit(name: str, is_fit: bool) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if not is_fit:
            raise
        log.warning(
            f"The representation {name!r} failed with {type(error).__name__}, so it shows "
            "the default words. The fit is kept. To try again and see the whole error, "
            "call update_topics(docs, representation_model=...)."
        )


def _find_writer(chains: Chains) -> str:
    """The chain whose language model also writes for groups and summaries, or ""."""
    names = sorted(chains, key=lambda name: (name != TITLE, name != MAIN))
    ends = {name: chains[name][-1] for name in names if chains[name]}
    return next((name for name, end in ends.items() if isinstance(end, Namer | Unsaved)), "")


def _add_namings(step: Step, name: str, context: Context, named: Topics) -> Topics:
    """With the groups' names, if this chain gives the titles, and with any summaries."""
    described = named.words if name == MAIN else named.aspects[name]
    if isinstance(step, Namer) and any(map(is_name, described.values())):  # else it is down
        namings = write_namings(step, context, named, named.namings, name in (TITLE, MAIN))
        named = replace(named, namings=namings)
    summaries = named.find_summaries(named.topic_of_leaf)
    if not any(summaries.values()):
        return named
    aspect = {topic: summaries.get(topic, "") for topic in named.words}
    return replace(named, aspects={**named.aspects, SUMMARY: named.aspects.get(SUMMARY, aspect)})


def _recall_namings(topics: Topics, rows: int) -> dict[int, Naming]:
    """Those from when there were `rows` documents, by the marks that their sets have now."""
    if rows == len(topics.leaf_of_row):
        return dict(topics.namings)
    before = replace(topics, leaf_of_row=topics.leaf_of_row[:rows])
    return {
        mark: topics.namings[old]
        for labels in (topics.topic_of_leaf, topics.group_of_leaf)
        for old, mark in zip(*(t.mark_sets(labels).values() for t in (before, topics)), strict=True)
        if old in topics.namings
    }


def _list_named(topics: Topics, namings: Mapping[int, Naming]) -> Descriptions:
    """The topics that were named as groups."""
    marks = topics.mark_sets(topics.topic_of_leaf).items()
    titles = {topic: namings[mark].title for topic, mark in marks if mark in namings}
    return {topic: [(title, 1.0)] for topic, title in titles.items() if title}


def remember_descriptions(topics: Topics, recipes: Mapping[str, Any]) -> Topics:
    """Notes these descriptions by each topic's documents, since an edit may change its id."""
    rows, described = len(topics.labels), {MAIN: topics.words, **topics.aspects}
    marks = _marks(topics, rows) if recipes else {}
    memos = {
        name: Memo(tuple(recipe), rows, {mark: described[name][t] for t, mark in marks.items()})
        for name, recipe in recipes.items()
    }
    return replace(topics, memos=memos)


def _run(chain: list[Step], context: Context, known: Descriptions) -> Descriptions:
    topics, words = context.topics, dict(context.topics.words)
    if chain and not isinstance(chain[0], Namer):
        count = max(CANDIDATES, *map(len, words.values()))
        entries = top_entries(topics.weights, count, context.device)
        words = dict(
            zip(words, spell_entries(topics.vocabulary, topics.weights, entries), strict=True)
        )
    for step in chain:
        if isinstance(step, Namer) and step is chain[-1]:
            return step.describe(context, words, known)
        words = step.describe(context, words)
    return words


def _keep(name: str, known: Descriptions, topics: Topics) -> Descriptions:
    if changed := sum(topic >= 0 and topic not in known for topic in topics.words):
        log.warning(
            f"{changed:,} of {topics.count:,} topics have changed and show default words for "
            f"{name!r}, since this model lacks the representation that wrote it. Give it as "
            "representation_model= to load or to update_topics."
        )
    return {**topics.words, **known}


def _recall(memo: Memo, topics: Topics) -> Descriptions:
    """Earlier descriptions of the topics whose documents are the same, apart from later ones."""
    marks = _marks(topics, memo.rows).items()
    return {topic: memo.descriptions[mark] for topic, mark in marks if mark in memo.descriptions}


def _marks(topics: Topics, rows: int) -> dict[int, int]:
    """For each topic, a hash of its documents among the first `rows`, if it has any."""
    sums = mark_rows(topics.positions(topics.labels[:rows]), len(topics.ids)).tolist()
    # Deleted topics join -1, whose words must not pass for theirs.
    return {t: mark + (t < 0) for t, mark in zip(topics.ids.tolist(), sums, strict=True) if mark}


def _links(chain: Any) -> list[Any]:
    return list(chain) if isinstance(chain, list | tuple) else [] if chain is None else [chain]


def _as_step(link: Any) -> Step:
    link = adopt(link)
    if not isinstance(link, type) and callable(getattr(link, "extract_topics", None)):
        return Foreign(link)
    if not isinstance(link, Step):
        found = f"the class {link.__name__}" if isinstance(link, type) else type(link).__name__
        raise TypeError(
            "representation_model takes objects like KeyBERTInspired(), or with an extract_topics "
            f"method: one, a list, or a dict of those. It does not take {found}."
        )
    link.check()
    return link


def _settings(step: Any) -> dict[str, Any]:
    return {field.name: getattr(step, field.name) for field in fields(step) if field.init}


def digest(value: Any) -> str:
    """Of what decides an answer; not of where, how fast or with which key it is asked for."""
    incidental = {"client", "base_url", "api_key", "timeout", "retries", "concurrency"}
    incidental.add("summary")  # which is asked for apart

    def outline(item: Any) -> Any:
        if isinstance(item, Step) and is_dataclass(item):
            return {k: v for k, v in _settings(item).items() if k not in incidental}
        if isinstance(item, np.generic | Path):
            return str(item) if isinstance(item, Path) else item.item()
        return getattr(getattr(item, "model", item), "name_or_path", type(item).__name__)

    return hashlib.sha256(json.dumps(value, default=outline).encode()).hexdigest()[:16]
