"""All that the page shows, as JSON."""

import json
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from gpu_topics.analysis.plots.layout import DocumentMap
from gpu_topics.analysis.report.answers import choose_findings, describe_answers, find_answers
from gpu_topics.analysis.report.columns import Columns, describe_outcome
from gpu_topics.analysis.report.counting import assign_levels, list_leaves, list_mentions
from gpu_topics.analysis.report.levels import choose_levels, fill_words
from gpu_topics.analysis.report.nodes import Node, build_nodes, to_grid
from gpu_topics.analysis.report.records import pack_records
from gpu_topics.analysis.report.timeline import spell_times
from gpu_topics.runtime.device import Device
from gpu_topics.topics.mentions import Mentions
from gpu_topics.topics.result import Topics

CONTENT_BYTES = 22_000_000
LONGEST_TEXT, SHORTEST_TEXT = 1000, 20  # characters


def build_content(
    topics: Topics,
    documents: DocumentMap,
    texts: pa.Array,
    columns: Columns,
    include_text: bool,
    device: Device,
) -> bytes:
    """JSON that is safe inside a script element. assets/content.js explains its terms.

    Args:
        topics: As fitted, so with a row for each passage if the model has passages.
        include_text: If False, `topics` must come from `hide_text`.
    """
    topics = fill_words(topics, device)
    levels = choose_levels(topics, device)
    tested = {noun: level for noun, level in levels if noun != "subtopic"}
    counted = dict(zip(tested, assign_levels([*tested.values()], documents, texts), strict=True))
    answers = {noun: find_answers(level, columns) for noun, level in counted.items()}
    fields = {noun: describe_answers(found, columns.timeline) for noun, found in answers.items()}
    nodes, node_of_leaf = build_nodes(levels, documents, fields)

    own = counted["topic"]
    sizes = pd.Series(columns.is_written.astype(np.int64) @ own.membership, own.ids)
    rows = _add_examples(documents.rows, nodes) if include_text else documents.rows
    x, y = to_grid(documents.points.T)
    points = {"row": rows.tolist(), "leaf": documents.leaves[rows].tolist(), "x": x, "y": y}
    content = {
        "documents": int(columns.is_written.sum()),
        "blanks": int((~columns.is_written).sum()),
        "isTraining": documents.is_training,
        "isSample": documents.is_sample,
        "hasMentions": documents.mentions is not None,
        "basis": documents.basis,
        "nodes": nodes,
        "levels": [
            {"noun": level.noun, "nodeOfLeaf": positions}
            for level, positions in zip(levels, node_of_leaf.tolist(), strict=True)
        ],
        "findings": choose_findings(answers["topic"], sizes),
        "points": points,
        "records": pack_records(list_leaves(topics, documents), columns, rows),
    }
    if columns.timeline:
        content["periods"] = columns.timeline.describe()
        points["date"] = spell_times(columns.timeline.times.iloc[rows])
    if columns.classes:
        content["classes"] = columns.classes.names.tolist()
    if columns.outcome:
        content["outcome"] = describe_outcome(columns.outcome, columns.outcome_name)
        values = pa.array(columns.outcome.values[rows], from_pandas=True)
        points["outcome"] = values.to_pylist()  # a record's is rounded
    if include_text:
        room = CONTENT_BYTES - len(_encode(content))
        written, content["textLimit"] = _fit_texts(texts, documents.mentions, rows, room)
        points |= written
    return _encode(content)


def _add_examples(rows: np.ndarray, nodes: list[Node]) -> np.ndarray:
    """These rows, and then the examples of drivers and bursts that are not among them."""
    lines = (line for node in nodes for line in (node.get("driver"), *node.get("bursts", ())))
    examples = np.array([row for line in lines if line for row in line["rows"]], rows.dtype)
    return np.append(rows, np.setdiff1d(examples, rows))


def _fit_texts(
    texts: pa.Array, mentions: Mentions | None, rows: np.ndarray, room: int
) -> tuple[dict[str, Any], int | None]:
    """The rows' texts and mentions within `room` bytes of JSON, and the length of any cut text."""
    texts, length = texts.take(rows), LONGEST_TEXT
    while True:
        cut = pc.utf8_replace_slice(texts, length, 2**31, "…")
        cut = pc.if_else(pc.greater(pc.utf8_length(texts), length), cut, texts)
        if length == SHORTEST_TEXT or pc.sum(pc.binary_length(cut)).as_py() <= room:
            fields = {"text": cut.to_pylist()}
            if mentions:
                fields["mentions"] = list_mentions(mentions, rows, length)
            if length == SHORTEST_TEXT or len(_encode(fields)) <= room:
                return fields, None if cut.equals(texts) else length
        length = max(SHORTEST_TEXT, length * 8 // 100 * 10)


def _encode(value: Any) -> bytes:
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"), allow_nan=False)
    return text.encode(errors="replace").replace(b"<", rb"\u003c")
