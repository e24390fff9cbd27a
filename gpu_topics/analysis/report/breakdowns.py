"""Sorts the documents into periods and classes, and describes topics by them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_matrix

from gpu_topics.analysis.columns import as_column
from gpu_topics.analysis.timestamps import bin_timestamps, parse_timestamps
from gpu_topics.analysis.trends import trend_table
from gpu_topics.runtime.device import Device
from gpu_topics.runtime.errors import InputError
from gpu_topics.topics.result import Topics
from gpu_topics.topics.words.choice import top_entries

MOST_PERIODS = 60
SHOWN_CLASSES, LONGEST_CLASS = 6, 80
UNITS = {"h": "hour", "D": "day", "W": "week", "M": "month", "Q": "quarter", "Y": "year"}


@dataclass
class Breakdown:
    codes: np.ndarray  # each document's position in `names`; -1 where its value is missing
    names: list[str]

    def totals(self) -> list[int]:
        return np.bincount(self.codes + 1, minlength=len(self.names) + 1)[1:].tolist()

    def counts(self, groups: np.ndarray, group_count: int) -> csr_matrix:
        """(groups, names) documents, given the group of each."""
        known = self.codes >= 0
        entries = np.ones(known.sum(), np.int64), (groups[known], self.codes[known])
        return csr_matrix(entries, (group_count, len(self.names)))

    def largest(self, groups: np.ndarray, group_count: int) -> list[list[tuple[str, int, int]]]:
        """Each group's commonest values: the name, its documents in the group, and in all."""
        counts, totals = self.counts(groups, group_count), self.totals()
        codes, sizes = counts.indices, counts.data
        return [
            [(self.names[codes[at]], int(sizes[at]), totals[codes[at]]) for at in row if at >= 0]
            for row in top_entries(counts, SHOWN_CLASSES, Device()).tolist()
        ]


@dataclass
class Periods(Breakdown):
    unit: str
    split: int | None = None  # the period that starts the later half of the documents

    def __post_init__(self) -> None:
        totals = np.array(self.totals())
        if np.count_nonzero(totals) > 1:
            gaps = np.abs(np.cumsum(totals) - totals - totals.sum() / 2)
            later = np.flatnonzero(totals)[1:]
            self.split = int(later[gaps[later].argmin()])

    def trends(self, topics: Topics, leaves: np.ndarray) -> dict[int, list[Any]]:
        """For each topic: rising, falling or steady, and its shares before and after the split."""
        if self.split is None:
            return {}
        sizes = np.bincount(leaves, minlength=len(topics.topic_of_leaf))
        topics = replace(topics, leaf_of_row=leaves, leaves=topics.leaves._replace(sizes=sizes))
        table = trend_table(topics, pd.Series(self.codes).where(self.codes >= 0), self.split)
        rows = table[["Trend", "Share_Before", "Share_After"]].round(7).to_numpy().tolist()
        return dict(zip(table["Topic"].tolist(), rows, strict=True))


def by_class(classes: Any) -> Breakdown:
    column = as_column(classes, "classes").astype(object)
    codes, values = pd.factorize(column.where(column != ""))
    return Breakdown(codes, values.astype(str).str[:LONGEST_CLASS].tolist())


def by_period(timestamps: Any) -> Periods:
    """The shortest calendar periods of which few enough span the times; else equal steps."""
    times = parse_timestamps(timestamps)
    if times.isna().all():
        raise InputError(f"All {len(times):,} timestamps are missing.")
    if times.dtype.kind == "M":
        dates = pd.DatetimeIndex(times).tz_localize(None)
        has_hours = (dates.dropna() != dates.dropna().normalize()).any()
        for frequency, unit in list(UNITS.items())[0 if has_hours else 1 :]:
            first, last = dates.min().to_period(frequency), dates.max().to_period(frequency)
            if (last - first).n < MOST_PERIODS:
                periods = pd.period_range(first, last)
                codes = np.where(dates.isna(), -1, dates.to_period(frequency).asi8 - first.ordinal)
                names = periods.start_time.date if unit == "week" else periods
                return Periods(codes, [str(name) for name in names], unit)
        times = times.dt.year
    codes, starts = bin_timestamps(times, MOST_PERIODS if times.nunique() > MOST_PERIODS else None)
    digits = 0 if times.max() - times.min() >= MOST_PERIODS else 3
    return Periods(codes, [f"{round(start, digits):.12g}" for start in starts], "period")
