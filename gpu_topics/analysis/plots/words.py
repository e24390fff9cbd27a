"""Figures of the topics' words, and of one document's mix of topics."""

from collections import Counter
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np
import pandas as pd

from gpu_topics.analysis.plots.figure import (
    LETTER_PIXELS,
    ROW_PIXELS,
    Figure,
    Frame,
    Names,
    downward_axis,
    make_hover,
    make_label,
)
from gpu_topics.analysis.plots.style import color_in_turn
from gpu_topics.runtime.errors import InputError
from gpu_topics.topics.result import Topics

COLUMNS = 4
WORDS_SHARE, HEADING_PIXELS = 0.42, 70  # of a bar chart's cell


def word_bars(topics: Topics, names: Names, n_words: int, grows: bool, cell: Frame) -> Figure:
    """A small chart for each topic, of the size of `cell`."""
    if grows:
        most = max(len(topics.words[topic][:n_words]) for topic in names)
        cell = cell._replace(height=max(cell.height, HEADING_PIXELS + ROW_PIXELS * most))
    columns = min(COLUMNS, len(names))
    rows = -(-len(names) // columns)
    heading = min(0.5, HEADING_PIXELS / cell.height)
    traces, headings = [], []
    axes: dict[str, Any] = {}
    for at, (topic, name) in enumerate(names.items()):
        words, (row, column), key = topics.words[topic][:n_words], divmod(at, columns), at + 1
        x, y = (f"{axis}{key if at else ''}" for axis in "xy")
        bars = _bars([weight for _, weight in words], [word for word, _ in words], at)
        traces.append(bars | {"xaxis": x, "yaxis": y})
        across = [(column + WORDS_SHARE) / columns, (column + 1) / columns]
        down = [1 - (row + 1 - heading / 2) / rows, 1 - (row + heading / 2) / rows]
        axes[f"xaxis{key}"] = {"domain": across, "anchor": y, "nticks": 3}
        axes[f"yaxis{key}"] = downward_axis([word for word, _ in words], domain=down, anchor=x)
        place = {"x": across[1], "y": down[1], "xanchor": "right", "yanchor": "bottom"}
        paper = {"xref": "paper", "yref": "paper", "showarrow": False}
        text = make_label(name, max(2, cell.width // LETTER_PIXELS - 3))
        headings.append(place | paper | {"text": text, "font": {"size": 11, "weight": 600}})
    frame = Frame(cell.title, cell.width * columns + 40, cell.height * rows + 70)
    margin = {"l": 10, "r": 30, "t": 60, "b": 10}
    return frame.around(traces, annotations=headings, showlegend=False, margin=margin, **axes)


def term_rank(
    topics: Topics, names: Names, marked: Collection[int], log_scale: bool, frame: Frame
) -> Figure:
    def lines(ids: Iterable[int], color: str, **settings: Any) -> dict[str, Any]:
        x, y, texts = [], [], []
        for topic in ids:  # None breaks the line between two topics
            words = topics.words[topic]
            x += [*range(1, len(words) + 1), None]
            y += [*(weight for _, weight in words), None]
            texts += [*(make_hover(names[topic], word) for word, _ in words), None]
        style = {"type": "scatter", "mode": "lines", "line": {"color": color, "width": 1.5}}
        return style | settings | {"x": x, "y": y, "hovertext": texts, "hoverinfo": "text+y"}

    others = [topic for topic in names if topic not in marked]
    traces = [lines(others, "rgba(98,108,125,0.35)", showlegend=False)]
    traces += (
        lines([t], color_in_turn(at), name=make_label(names[t])) for at, t in enumerate(marked)
    )
    return frame.around(
        traces,
        xaxis={"title": "Rank of the word", "tickformat": "d"},
        yaxis={"title": "Weight", "type": "log" if log_scale else "linear"},
    )


def distribution(names: Names, probabilities: np.ndarray, least: float, frame: Frame) -> Figure:
    if probabilities.shape != (len(names),):
        raise InputError(
            f"One document's probabilities for the {len(names):,} topics are needed, not the shape "
            f"{probabilities.shape}. Take a row of approximate_distribution(docs)[0], or of "
            "probabilities_ with calculate_probabilities=True."
        )
    shown = np.argsort(-probabilities, kind="stable")[: (probabilities >= least).sum()]
    if not len(shown):
        raise InputError(
            f"The largest probability is {probabilities.max():.3g}. "
            f"Lower min_probability from {least} to see it."
        )
    labels = np.array(list(names.values()), object)[shown].tolist()
    bars = _bars(probabilities[shown], labels, 0)
    return frame.around([bars], xaxis={"title": "Probability"}, yaxis=downward_axis(labels))


def token_table(names: Names, tokens: list[str], weights: np.ndarray, normalize: bool) -> Any:
    """A pandas Styler with a row for each topic that has any weight, and a column for each word."""
    if weights.shape != (len(tokens), len(names)):
        raise InputError(
            f"The document has {len(tokens):,} words and the model {len(names):,} topics, but the "
            f"matrix has the shape {weights.shape}. Pass this document's entry of "
            "approximate_distribution(docs, calculate_tokens=True)[1]."
        )
    weights = weights / (weights.sum() or 1) if normalize else weights
    table = pd.DataFrame(weights.T, _distinct(names.values()), _distinct(tokens))
    top = weights.max(initial=0) or 1

    def shade(weight: float) -> str:
        color = "inherit" if weight else "transparent"
        return f"color: {color}; background: rgb(59 130 246 / {0.7 * weight / top:.2f})"

    styled = table[weights.any(axis=0)].style.map(shade).format("{:.3f}")
    styled = styled.format_index(escape="html", axis=0).format_index(escape="html", axis=1)
    return styled.set_table_attributes('class="tex2jax_ignore mathjax_ignore"')


def _bars(values: Any, labels: list[str], turn: int) -> dict[str, Any]:
    return {
        "type": "bar",
        "orientation": "h",
        "x": values,
        "y": list(range(len(labels))),
        "hovertext": [make_hover(text) for text in labels],
        "hoverinfo": "text+x",
        "marker": {"color": color_in_turn(turn)},
    }


def _distinct(texts: Iterable[str]) -> list[str]:
    """A Styler needs unique labels, so repeats get trailing spaces."""
    seen: Counter[str] = Counter()
    padded = []
    for text in texts:
        padded.append(text + " " * seen[text])
        seen[text] += 1
    return padded
