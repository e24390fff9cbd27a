"""Figures of the documents' map."""

import textwrap
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from rich.cells import cell_len

from gpu_topics.analysis.plots.figure import (
    LETTER_PIXELS,
    ROW_PIXELS,
    Figure,
    Frame,
    Names,
    escape_markup,
    make_hover,
    make_label,
    shorten_text,
)
from gpu_topics.analysis.plots.hierarchy import Merge
from gpu_topics.analysis.plots.layout import DocumentMap, label_places
from gpu_topics.analysis.plots.style import OUTLIER_COLOR, topic_colors
from gpu_topics.topics.result import Topics

SVG_POINTS = 3000  # more need WebGL
LABEL_LINE = 20  # characters
LEVEL_SPACINGS: dict[str, Any] = {"linear": np.linspace, "lin": np.linspace}
LEVEL_SPACINGS |= {"log": np.geomspace, "logarithmic": np.geomspace}


class Scatter:
    """The documents of a map, each with the position of its topic in `names`, or -1."""

    def __init__(
        self, topics: Topics, documents: DocumentMap, names: Names, texts: pa.Array | None
    ) -> None:
        labels = topics.topic_of_leaf[documents.leaves[documents.rows]]
        self.groups = pd.Index(list(names)).get_indexer(labels)
        self.names, self.points = names, documents.points
        self.texts = None if texts is None else texts.take(documents.rows).to_pylist()
        shown, total = len(labels), len(documents.leaves)
        self.note = f"A sample of {shown:,} of {total:,} documents" if documents.is_sample else ""

    def figure(self, has_labels: bool, frame: Frame) -> Figure:
        colors, labels = self._look(np.arange(len(self.names)), [*self.names.values()], frame)
        layout = {"annotations": labels if has_labels else [], "legend": {"itemsizing": "constant"}}
        return frame.around(self._traces(colors), self.note, **layout, **map_axes(self.points))

    def with_levels(
        self, merges: list[Merge], levels: int, scale: str, has_labels: bool, frame: Frame
    ) -> Figure:
        """A slider recolours and relabels the same traces, so the points are stored once."""
        count = len(merges) + 1
        counts = np.rint(LEVEL_SPACINGS[scale](count, min(2, count), levels)).astype(int)
        names = self.names | {merge.parent: merge.name for merge in merges}
        nodes = np.array(list(self.names))
        steps: list[dict[str, Any]] = []
        for done, left in enumerate(range(count, 0, -1)):
            if left in counts:
                distinct, groups = np.unique(nodes, return_inverse=True)
                colors, labels = self._look(groups, [names[node] for node in distinct], frame)
                changes = [{"marker.color": colors}, {"annotations": labels if has_labels else []}]
                steps.append({"method": "update", "label": str(left), "args": changes})
            if left > 1:
                nodes[np.isin(nodes, merges[done][1:3])] = merges[done].parent
        first_colors, first_layout = steps[0]["args"]
        slider = {"steps": steps, "currentvalue": {"prefix": "Topics: "}}
        layout = {"sliders": [slider], "showlegend": False, **first_layout, **map_axes(self.points)}
        return frame.around(self._traces(first_colors["marker.color"]), self.note, **layout)

    def _look(
        self, merged: np.ndarray, names: list[str], frame: Frame
    ) -> tuple[list[str], list[dict[str, Any]]]:
        """The colour of each trace, and the labels, when the topics form these groups."""
        groups = np.append(merged, -1)[self.groups]
        places = label_places(self.points, groups, len(names))
        sizes = np.bincount(groups + 1, minlength=len(names) + 1)[1:]
        colors = np.array(topic_colors(places))[merged].tolist()
        return [OUTLIER_COLOR, *colors], place_annotations(names, places, sizes, self.points, frame)

    def _traces(self, colors: list[str]) -> list[dict[str, Any]]:
        size = float(np.clip(28 * len(self.points) ** -0.23, 3, 8))
        traces = []
        for group, name in enumerate(["Other", *self.names.values()], -1):
            rows = np.flatnonzero(self.groups == group)
            trace = {
                "type": "scattergl" if len(self.points) > SVG_POINTS else "scatter",
                "mode": "markers",
                "name": make_label(name),
                "x": self.points[rows, 0],
                "y": self.points[rows, 1],
                "marker": {"color": colors[group + 1], "size": size, "opacity": 0.7},
                "hovertext": make_hover(name),
                "hoverinfo": "text",
            }
            if self.texts is not None:
                heading = f"<b>{make_hover(name)}</b><br>"
                trace["hovertext"] = [heading + make_hover(self.texts[row]) for row in rows]
            traces.append(trace)
        return traces


def map_axes(points: np.ndarray) -> dict[str, Any]:
    x, y = ({"visible": False, "range": ends} for ends in _ranges(points).T.tolist())
    return {"xaxis": x, "yaxis": y, "margin": {"l": 20, "r": 20, "b": 20, "t": 80}}


def place_annotations(
    names: list[str], places: np.ndarray, sizes: np.ndarray, points: np.ndarray, frame: Frame
) -> list[dict[str, Any]]:
    """Labels for the largest groups first, leaving out those that would cover another."""
    pixels = np.array([0.7 * frame.width, frame.height - 160]) / np.ptp(_ranges(points), axis=0)
    centers = places[:, :2] * pixels
    lines = [textwrap.wrap(shorten_text(name), LABEL_LINE) or [""] for name in names]
    boxes = [(max(map(cell_len, text)) * LETTER_PIXELS, len(text) * ROW_PIXELS) for text in lines]
    reaches = np.array(boxes) / 2
    kept: list[int] = []
    for at in np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]:
        if (np.abs(centers[kept] - centers[at]) > reaches[kept] + reaches[at]).any(axis=1).all():
            kept.append(at)
    style = {"showarrow": False, "bgcolor": "rgba(255,255,255,0.7)", "font": {"size": 11}}
    return [
        style | {"x": x, "y": y, "text": "<br>".join(map(escape_markup, lines[at]))}
        for at, (x, y) in zip(kept, places[kept, :2].tolist(), strict=True)
    ]


def _ranges(points: np.ndarray) -> np.ndarray:
    """The lower and the upper corner of the view."""
    low, high = points.min(axis=0), points.max(axis=0)
    margin = np.where(high > low, high - low, 1) * [0.15, 0.08]
    return np.array([low - margin, high + margin])
