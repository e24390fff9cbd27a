"""The columns that go with the report's documents: their times, classes and outcome."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.sparse import csr_matrix

from gpu_topics.analysis.columns import Classes, Outcome, read_classes, read_outcome
from gpu_topics.analysis.report.timeline import Timeline, build_timeline
from gpu_topics.analysis.timestamps import parse_timestamps
from gpu_topics.corpus import check_rows, is_blank
from gpu_topics.runtime.errors import InputError

MOST_CLASSES, LONGEST_CLASS = 1000, 80


class Columns(NamedTuple):
    """A blank row has no time and no outcome here, so that it sways no share and no mean."""

    is_written: np.ndarray
    timeline: Timeline | None
    freq: Any  # of the bursts
    classes: Classes | None  # the commonest first
    outcome: Outcome | None
    outcome_name: str


def read_columns(
    texts: pa.Array,
    timestamps: Any = None,
    classes: Any = None,
    outcome: Any = None,
    *,
    datetime_format: str | None = None,
    freq: Any = None,
    class_separator: str | None = None,
    positive: Any = None,
    outcome_name: str | None = None,
) -> Columns:
    """Reads and checks the arguments of the same names of `report`."""
    is_written, timeline = ~is_blank(texts), None
    if not is_written.any():
        raise InputError(f"None of the {len(texts):,} documents has any text to show.")

    def check(is_known: np.ndarray, name: str) -> None:
        check_rows(len(texts), **{name: is_known})
        if not is_known[is_written].any():
            raise InputError(f"All {is_written.sum():,} {name} of documents with text are missing.")

    own_name = getattr(outcome, "name", None)
    if timestamps is not None:
        times = parse_timestamps(timestamps, datetime_format)
        check(times.notna().to_numpy(), "timestamps")
        timeline = build_timeline(times.where(is_written))
    if classes is not None:
        classes = read_classes(classes, class_separator)
        check_rows(len(texts), classes=classes.is_known)
        classes = _rank_classes(classes) if len(classes.names) else None
    if outcome is not None:
        outcome = read_outcome(outcome, positive)
        check(~np.isnan(outcome.values), "outcomes")
        written = read_outcome(np.where(is_written, outcome.values, np.nan))  # it must still vary
        outcome = outcome._replace(values=written.values)
    name = outcome_name or (isinstance(own_name, str) and own_name) or "Outcome"
    return Columns(is_written, timeline, freq, classes, outcome, name)


def describe_outcome(outcome: Outcome, column: str) -> dict[str, Any]:
    """How the page names and writes the outcome."""
    known = outcome.values[~np.isnan(outcome.values)]
    positive = outcome.positive
    says_nothing = positive is None or positive.casefold() in ("1", "true", "yes", "y")
    negative = outcome.negative or ("no" if says_nothing else f"not {positive}")
    return {
        "column": column,
        "name": column if says_nothing else positive,
        "values": positive and [negative, positive],
        "isShare": bool(np.isin(known, (0, 1)).all()),
        "mean": known.mean(),
        "spread": np.ptp(np.quantile(known, [0.01, 0.99])) or np.ptp(known),
    }


def _rank_classes(classes: Classes) -> Classes:
    """The commonest first, with those beyond the limit as one class."""
    order = np.argsort(-np.ravel(classes.members.sum(axis=0)), kind="stable")
    names = [_spell_class(name) for name in pd.Index(classes.names[order[:MOST_CLASSES]])]
    if len(order) > MOST_CLASSES:
        names.append(f"{len(order) - MOST_CLASSES:,} rarer classes")
    places = np.argsort(order).clip(max=MOST_CLASSES)
    renumbering = csr_matrix((np.ones(len(order), np.int32), (np.arange(len(order)), places)))
    return Classes((classes.members @ renumbering).sign().sorted_indices(), np.array(names, object))


def _spell_class(name: Any) -> str:
    is_whole = isinstance(name, float) and name.is_integer()  # a column of numbers with a gap
    return str(int(name) if is_whole else name)[:LONGEST_CLASS]
