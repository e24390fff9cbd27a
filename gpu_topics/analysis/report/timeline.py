"""The time axis of the page's charts and filters. It keeps the periods that hold no documents."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from gpu_topics.analysis.periods import UNITS
from gpu_topics.analysis.timestamps import bin_timestamps

MOST_PERIODS = 60
STRAY_SHARE = 0.05  # of the average period's documents; a period with fewer does not move the split


@dataclass(frozen=True)
class Timeline:
    times: pd.Series  # from `parse_timestamps`
    of_row: np.ndarray  # each document's position in `names`; -1 where its time is missing
    names: list[str]
    unit: str

    @cached_property
    def split(self) -> int | None:
        """The period that starts the later half of the axis, which is what a reader compares."""
        totals = np.bincount(self.of_row[self.of_row >= 0])
        first, last = np.flatnonzero(totals >= STRAY_SHARE * totals[totals > 0].mean())[[0, -1]]
        return int(first + last + 1) // 2 if first < last else None

    def find_periods(self, starts: pd.Series, ends: pd.Series) -> tuple[list[int], list[int]]:
        """The first and last period with documents, in each stretch of time."""
        bounds = self.times.groupby(self.of_row).agg(["min", "max"]).dropna()
        firsts = bounds.index[bounds["max"].searchsorted(starts)]
        lasts = bounds.index[bounds["min"].searchsorted(ends, side="right") - 1]
        return firsts.tolist(), lasts.tolist()

    def describe(self) -> dict[str, Any]:
        ends = pd.Series([self.times.min(), self.times.max()])
        first, last = spell_times(ends, has_clock=self.unit == "hour")
        first_names = last_names = self.names
        if self.unit == "week":
            sundays = pd.to_datetime(self.names[:-1]) + pd.Timedelta(days=6)
            first_names = [first, *self.names[1:]]
            last_names = [*spell_times(pd.Series(sundays), has_clock=False), last]
        return {
            "names": self.names,
            "firstNames": first_names,
            "lastNames": last_names,
            "first": first,
            "last": last,
            "unit": self.unit,
            "split": self.split,
        }


def build_timeline(times: pd.Series) -> Timeline:
    """The shortest calendar periods of which few enough span the times; else equal steps."""
    numbers = times
    if times.dtype.kind == "M":
        dates = pd.DatetimeIndex(times).tz_localize(None)
        for unit, frequency in list(UNITS.items())[dates.dropna().is_normalized :]:
            first, last = dates.min().to_period(frequency), dates.max().to_period(frequency)
            if (last - first).n < MOST_PERIODS:
                periods = pd.period_range(first, last)
                codes = np.where(dates.isna(), -1, dates.to_period(frequency).asi8 - first.ordinal)
                names = periods.start_time.date if unit == "week" else periods
                return Timeline(times, codes, [str(name) for name in names], unit)
        numbers = times.dt.year
    steps = numbers - numbers.min()
    if steps.max() < MOST_PERIODS and (steps.dropna() % 1 == 0).all():
        codes = steps.fillna(-1).to_numpy(np.int64)
        starts = numbers.min() + np.arange(codes.max() + 1)
    else:
        count = MOST_PERIODS if numbers.nunique() > MOST_PERIODS else None
        codes, starts = bin_timestamps(numbers, count)
    digits = 0 if steps.max() >= MOST_PERIODS else 3
    return Timeline(times, codes, [f"{round(start, digits):.12g}" for start in starts], "period")


def needs_clock(times: pd.Series) -> bool:
    return times.dtype.kind == "M" and not pd.DatetimeIndex(times.dropna()).is_normalized


def spell_times(times: pd.Series, has_clock: bool | None = None) -> list[Any]:
    """As text, by default with the time of day if any has one. Missing times give None."""
    if times.dtype.kind != "M":
        texts = times.round(4).map("{:.15g}".format)
    else:
        has_clock = needs_clock(times) if has_clock is None else has_clock
        texts = times.dt.tz_localize(None).dt.strftime("%Y-%m-%d" + " %H:%M" * has_clock)
    return texts.astype(object).where(times.notna(), None).tolist()
