"""Sorts timestamps into calendar periods, leaving out those with no documents."""

import re
import warnings
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gpu_topics.runtime.errors import ArgumentError

UNITS = {"hour": "h", "day": "D", "week": "W", "month": "M", "quarter": "Q", "year": "Y"}
USUAL_PERIODS = 750  # two years by the day
MOST_PERIODS = 20_000
LEAST_DAYS = 4  # with fewer, days say too little; with more, hours show only the daily rhythm


class Periods(NamedTuple):
    of_row: np.ndarray  # a position in `starts`; -1 where the time is missing
    starts: pd.Index
    freq: Any


def split_periods(times: pd.Series, freq: Any = None) -> Periods:
    """The periods that hold documents, in order.

    Args:
        times: From `parse_timestamps`.
        freq: For dates, a name such as "week" or a pandas frequency such as "6h"; for numbers, a
            width. By default the shortest unit that gives few enough periods.
    """
    periods = (_split_dates if times.dtype.kind == "M" else _split_numbers)(times, freq)
    if (count := len(periods.starts)) > MOST_PERIODS:
        raise ArgumentError(
            "freq", f"gives {count:,} periods, and the most is {MOST_PERIODS:,}. Give a longer one."
        )
    return periods


def _split_dates(times: pd.Series, freq: Any) -> Periods:
    dates = pd.DatetimeIndex(times).tz_localize(None)
    if freq is None:
        known = dates.dropna()
        days = known.normalize().unique()
        has_hours = len(days) < LEAST_DAYS and not known.is_normalized
        units = list(UNITS.values())[0 if has_hours else 1 :]
        freq = next((u for u in units if days.to_period(u).nunique() <= USUAL_PERIODS), "Y")
    step = _read_frequency(freq)
    ordinals, is_known = dates.to_period(step.base).asi8, dates.notna()
    first = ordinals[is_known].min()
    of_row = np.full(len(dates), -1)
    of_row[is_known], steps = pd.factorize((ordinals[is_known] - first) // step.n, sort=True)
    starts = pd.PeriodIndex.from_ordinals(first + steps * step.n, freq=step.base).start_time
    is_summer = np.ones(len(starts), bool)  # of an hour that a clock shows twice, the first
    return Periods(of_row, starts.tz_localize(times.dt.tz, is_summer, "shift_forward"), freq)


def _read_frequency(freq: Any) -> Any:
    name = UNITS.get(str(freq).lower().removesuffix("s"), str(freq))
    name = re.sub(r"^(\d*[MQY])[SE]$", r"\1", name)  # as `resample` spells them
    try:
        with warnings.catch_warnings(action="ignore"):  # about older spellings
            step = pd.PeriodDtype(name).freq
        if step.n > 0:
            return step
    except (ValueError, TypeError):
        pass
    raise ArgumentError(
        "freq", f"must be one of {', '.join(UNITS)}, or like 6h or 2W, not {freq!r}."
    )


def _split_numbers(times: pd.Series, width: Any) -> Periods:
    if width is None and times.nunique() > USUAL_PERIODS:
        width = float(times.max() - times.min()) / USUAL_PERIODS
    if width is not None:
        width = pd.to_numeric(str(width), "coerce") if not isinstance(width, Real) else width
        if not 0 < width < np.inf:
            raise ArgumentError(
                "freq", "must be a number above 0, since the timestamps are numbers and not dates."
            )
        times = times.min() + (times - times.min()) // width * width
    of_row, starts = pd.factorize(times, sort=True)
    return Periods(of_row, starts, width)
