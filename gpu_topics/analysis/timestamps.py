"""Reads timestamps in one way for every analysis, and refuses those with two readings."""

import warnings
from datetime import date
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from gpu_topics.runtime.errors import InputError, spell_argument

MISSING = ("", "nan", "nat", "na", "n/a", "none", "null")
NUMBER = r"-?\d+(?:\.\d+)?"
YEAR_OR_DAY = r"[12]\d{3}|\d{8}"
YEAR_AND_MONTH = r"[12]\d{3}\.\d\d?"  # or a year and its fraction
ZONE = r"(?:\d:\d\d|T\d\d)[\d:.,]* ?(?:[AP]M ?)?(?:Z|UTC|GMT|[+-]\d\d)"
CHINESE_DATE = r"^(\d{4})年(\d\d?)月(\d\d?)日 ?"
CLOCK = r"(?i)\d\d?((?::\d\d){1,2} ?)[AP]M"
GUESSES = 20  # values whose look suggests a format; the format must then fit every value


def parse_timestamps(timestamps: Any, datetime_format: str | None = None) -> pd.Series:
    """A series of datetimes, or of numbers where numbers were given, with NA for missing ones.

    Text is read as ISO 8601, or else by the one format that fits every value. Text with time
    zones is converted to UTC. Parsing the result again changes nothing.

    Args:
        datetime_format: A `strptime` format, or "%s" for seconds since 1970.

    Raises:
        ValueError: A value cannot be read, or could be read in two ways.
    """
    values = as_column(timestamps, "timestamps")
    if isinstance(values.dtype, pd.PeriodDtype):
        return values.dt.to_timestamp()
    if values.dtype.kind == "M" and not isinstance(values.dtype, pd.ArrowDtype):
        return values
    codes, distinct = pd.factorize(values)
    items = pd.Series(distinct.tolist(), dtype=object)
    kinds = set(map(type, items))
    if all(issubclass(kind, date | np.datetime64) for kind in kinds):
        datetime_format = None
    elif all(issubclass(kind, Real) and kind is not bool for kind in kinds) and not datetime_format:
        return _for_rows(pd.to_numeric(items), codes)
    texts = items.map(_as_text).astype("string").str.strip()
    texts = texts[~texts.str.lower().isin(MISSING)]
    if texts.empty:
        raise InputError(f"All {len(values):,} timestamps are missing.")
    return _for_rows(_parse_texts(texts, datetime_format), codes)


def as_column(values: Any, name: str) -> pd.Series:
    """Any one-dimensional collection as a series that is indexed by position."""
    if isinstance(values, str) or not np.iterable(values) or getattr(values, "ndim", 1) != 1:
        raise TypeError(f"{name} must be a list or a column with an entry for each document.")
    if hasattr(values, "to_pandas"):  # Arrow, Polars, cuDF
        values = values.to_pandas()
    return pd.Series(values).reset_index(drop=True)


def bin_timestamps(times: pd.Series, count: int | None) -> tuple[np.ndarray, pd.Index]:
    """Each row's bin (-1 if missing) and their starts: `count` of equal width, or one a time."""
    if count is None:
        return pd.factorize(times, sort=True)
    bins = pd.cut(times, count).cat
    return bins.codes.to_numpy(np.int64), bins.categories.left


def _for_rows(parsed: pd.Series, codes: np.ndarray) -> pd.Series:
    return parsed.reindex(codes).reset_index(drop=True)


def _as_text(item: Any) -> str:
    if isinstance(item, float) and item.is_integer():  # a column of years with a gap in it
        return str(int(item))
    return str(item)


def _parse_texts(texts: pd.Series, form: str | None) -> pd.Series:
    is_number = texts.str.fullmatch(NUMBER)
    if form == "%s":
        _require(texts, is_number, "is not a number of seconds")
        return pd.to_datetime(pd.to_numeric(texts.astype(object)), unit="s", utc=True)
    if form is None and texts.str.fullmatch(YEAR_AND_MONTH).all():
        raise InputError(
            f"The timestamp {texts.iloc[0]!r} could be a month or a fraction of a year. Give "
            f"{spell_argument('datetime_format', '%Y.%m')} for months, or pass numbers."
        )
    if form is None and is_number.all() and not texts.str.fullmatch(YEAR_OR_DAY).all():
        return pd.to_numeric(texts.astype(object))
    _require(texts, texts.str.contains(r"\d"), "is not a date")  # pandas would accept "today"
    has_zone = texts.str.contains(ZONE) | ("%z" in (form or "").lower())
    if has_zone.any() and not has_zone.all():
        raise InputError(
            f"The timestamp {texts[has_zone].iloc[0]!r} has a time zone, but "
            f"{texts[~has_zone].iloc[0]!r} has none. Give all of them one, or none."
        )
    if form is None:
        times = _infer(texts.str.replace(CHINESE_DATE, r"\1-\2-\3 ", regex=True).str.strip())
    else:
        times = _read(texts, form)
        _require(texts, times.notna(), f"does not fit {spell_argument('datetime_format', form)}")
    return times if has_zone.all() else times.dt.tz_localize(None)


def _infer(texts: pd.Series) -> pd.Series:
    best = _read(texts, "ISO8601")
    if best.notna().all():
        return best
    readings = {form: _read(texts, form) for form in _likely_formats(texts)}
    whole = {form: times for form, times in readings.items() if times.notna().all()}
    if not whole:
        best = max([best, *readings.values()], key=pd.Series.count)
        problem = "is not written like the others" if best.count() else "has no known format"
        _require(texts, best.notna(), problem)
    (form, times), *others = whole.items()
    for other_form, other in others:
        if len(differing := np.flatnonzero(times != other)):
            at = differing[0]
            raise InputError(
                f"The timestamp {texts.iloc[at]!r} could be {times.iloc[at]:%d %B} or "
                f"{other.iloc[at]:%d %B}. Say which with "
                f"{spell_argument('datetime_format', form)} or "
                f"{spell_argument('datetime_format', other_form)}."
            )
    return times


def _likely_formats(texts: pd.Series) -> list[str]:
    # pandas recognizes a 12-hour clock only where it shows the same hour as a 24-hour one.
    sample = texts.iloc[:: 1 + len(texts) // GUESSES].str.replace(CLOCK, r"11\1AM", regex=True)
    with warnings.catch_warnings(action="ignore"):  # that it tried the other order
        guesses = {
            guess_datetime_format(text, dayfirst) for text in sample for dayfirst in (False, True)
        }
    # Without a year pandas would make one up, and nobody writes year, day, month.
    return sorted(
        f for f in guesses if f and "%Y" in f and not f.index("%Y") < f.find("%d") < f.find("%m")
    )


def _read(texts: pd.Series, form: str) -> pd.Series:
    return pd.to_datetime(texts, format=form, utc=True, errors="coerce")


def _require(texts: pd.Series, is_good: pd.Series, problem: str) -> None:
    if not is_good.all():
        raise InputError(
            f"The timestamp {texts[~is_good].iloc[0][:60]!r} {problem}. Correct it, leave it "
            "empty, or give the format of all timestamps, as in "
            f"{spell_argument('datetime_format', '%d/%m/%y')}."
        )
