"""All that the page shows, as JSON."""

import json
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpu_topics.analysis.plots.figure import aspect_text
from gpu_topics.analysis.plots.layout import DocumentMap, label_places
from gpu_topics.analysis.plots.style import OUTLIER_COLOR, readable_name, topic_colors
from gpu_topics.analysis.report.breakdowns import Breakdown, Periods
from gpu_topics.analysis.report.levels import shown_levels, with_words, without_rare_words
from gpu_topics.runtime.device import Device
from gpu_topics.topics.result import EXAMPLES_PER_TOPIC, Topics, Words

CONTENT_BYTES = 18_000_000  # Plotly adds 5 MB
LONGEST_TEXT, SHORTEST_TEXT = 1000, 20  # characters
LABEL_WORDS, SHOWN_WORDS, STEM_LETTERS = 3, 10, 7
GRID = 1000  # coordinates are whole numbers, which are shorter


def report_content(
    topics: Topics,
    documents: DocumentMap,
    texts: pa.Array | None,
    periods: Periods | None,
    classes: Breakdown | None,
    device: Device,
) -> bytes:
    """JSON that is safe inside a script element. With no `texts` it holds none of their text."""
    topics = with_words(without_rare_words(topics) if texts is None else topics, device)
    levels = shown_levels(topics, device)
    nodes, node_of_leaf = _tree(topics, levels, documents, periods, classes)
    x, y = np.rint(documents.points.T * GRID).astype(int).tolist()
    points = {"x": x, "y": y, "leaf": documents.leaves[documents.rows].tolist()}
    content = {
        "documents": len(documents.leaves),
        "isTraining": documents.is_training,
        "isSample": documents.is_sample,
        "basis": documents.basis,
        "typicalPoints": EXAMPLES_PER_TOPIC * len(topics.topic_of_leaf),
        "nodes": nodes,
        "nodeOfLeaf": node_of_leaf.tolist(),
        "ownLevel": levels.index(topics),
        "points": points,
    }
    if periods:
        content["periods"] = {
            "names": periods.names,
            "totals": periods.totals(),
            "unit": periods.unit,
            "split": periods.split,
        }
    if texts is None:
        return _script_json(content)
    shown = texts.take(documents.rows)
    length = LONGEST_TEXT
    while True:
        cut = _shortened(shown, length)
        if cut.nbytes < CONTENT_BYTES or length == SHORTEST_TEXT:
            points["text"] = cut.to_pylist()
            content["textLimit"] = None if cut.equals(shown) else length
            encoded = _script_json(content)
            if len(encoded) <= CONTENT_BYTES or length == SHORTEST_TEXT:
                return encoded
        length = max(SHORTEST_TEXT, length * 8 // 100 * 10)


def _tree(
    topics: Topics,
    levels: list[Topics],
    documents: DocumentMap,
    periods: Periods | None,
    classes: Breakdown | None,
) -> tuple[list[dict[str, Any]], np.ndarray]:
    """A node for each distinct group of leaves, and (levels, leaves) positions among the nodes.

    Node 0 holds the outliers. The model's own topics come next, so they keep their names at the
    levels where they neither split nor merge.
    """
    nodes: list[dict[str, Any]] = []
    known: dict[tuple[int, int], int] = {}  # by first leaf and number of leaves
    node_of_leaf = np.zeros((len(levels), len(topics.topic_of_leaf)), int)
    for level in sorted(levels, key=lambda level: level is not topics):
        ids, firsts, groups, widths = np.unique(level.topic_of_leaf, True, True, True)
        count, group_of_row = len(ids), groups[documents.leaves]
        places = label_places(documents.points, group_of_row[documents.rows], count)
        columns = {
            "size": np.bincount(group_of_row, minlength=count).tolist(),
            "color": [OUTLIER_COLOR, *topic_colors(places[1:])],
            "place": np.rint(np.nan_to_num(places) * GRID).astype(int).tolist(),
        }
        if periods:
            columns["periods"] = periods.counts(group_of_row, count).toarray().tolist()
            columns["trend"] = [*map(periods.trends(level, documents.leaves).get, ids.tolist())]
        if classes:
            columns["classes"] = classes.largest(group_of_row, count)
        keys = list(zip(firsts.tolist(), widths.tolist(), strict=True))
        for group, (topic, key) in enumerate(zip(ids.tolist(), keys, strict=True)):
            if key not in known:
                known[key] = len(nodes)
                node = {name: values[group] for name, values in columns.items()}
                nodes.append(node | _wording(level, topic, level is topics))
        node_of_leaf[levels.index(level)] = np.array([known[key] for key in keys])[groups]
    return nodes, node_of_leaf


def _wording(level: Topics, topic: int, is_own: bool) -> dict[str, Any]:
    words = [pair for pair in level.words.get(topic, []) if pair[0]][:SHOWN_WORDS]
    top = max((weight for _, weight in words), default=0) or 1
    aspects = {key: aspect.get(topic) for key, aspect in level.aspects.items()}
    name = readable_name(level, topic) if is_own or words else "Unnamed"
    return {
        "id": topic if is_own else None,
        "name": name,
        "label": level.custom_names.get(topic) or _label(words) or name,
        "words": [word for word, _ in words],
        "weights": [round(100 * weight / top) for _, weight in words],
        "notes": {key: aspect_text(value) for key, value in aspects.items() if value},
    }


def _label(words: Words) -> str:
    """The map has room for few words, so "magnetization" gives way where "magnetic" stands."""
    by_stem: dict[str, str] = {}
    for word, _ in words:
        by_stem.setdefault(word if " " in word else word[:STEM_LETTERS], word)
    return ", ".join(list(by_stem.values())[:LABEL_WORDS])


def _shortened(texts: pa.Array, length: int) -> pa.Array:
    cut = pc.utf8_replace_slice(texts, length, 2**31, "…")
    return pc.if_else(pc.greater(pc.utf8_length(texts), length), cut, texts)


def _script_json(content: dict[str, Any]) -> bytes:
    text = json.dumps(content, ensure_ascii=False, separators=(",", ":"), allow_nan=False)
    return text.encode(errors="replace").replace(b"<", rb"\u003c")
