"""Puts the tables of `trends`, `bursts` and `drivers` on the nodes, and picks the findings."""

from collections import defaultdict
from typing import Any, NamedTuple

import pandas as pd

from gpu_topics.analysis.bursts import find_bursts
from gpu_topics.analysis.drivers import find_drivers
from gpu_topics.analysis.report.columns import Columns
from gpu_topics.analysis.report.timeline import Timeline, needs_clock, spell_times
from gpu_topics.analysis.trends import trend_table
from gpu_topics.topics.result import Topics

FINDINGS, BURST_FINDINGS = 4, 3  # a burst often takes two lines


class Answers(NamedTuple):
    """A table is None where its column was not given."""

    trends: pd.DataFrame | None
    bursts: pd.DataFrame | None
    drivers: pd.DataFrame | None


def find_answers(topics: Topics, columns: Columns) -> Answers:
    trends = bursts = drivers = None
    if timeline := columns.timeline:
        bursts = find_bursts(topics, timeline.times, columns.freq)
        if timeline.split is not None:
            periods = pd.Series(timeline.of_row).where(timeline.of_row >= 0)
            trends = trend_table(topics, periods, timeline.split)
    if columns.outcome:
        drivers = find_drivers(topics, columns.outcome)
    return Answers(trends, bursts, drivers)


def describe_answers(answers: Answers, timeline: Timeline | None) -> dict[int, dict[str, Any]]:
    """For each topic, its lines of the tables as fields of a node."""
    fields: dict[int, dict[str, Any]] = defaultdict(dict)
    if answers.trends is not None:
        names = {"Trend": "verdict", "Share_Before": "before", "Share_After": "after"}
        for topic, trend in _list_lines(answers.trends, names):
            fields[topic]["trend"] = trend
    if answers.drivers is not None:
        table = answers.drivers.assign(isClear=answers.drivers["Direction"] != "unclear")
        names = {name: name.lower() for name in ("Mean", "Difference", "Low", "High", "Rows")}
        for topic, driver in _list_lines(table, names | {"isClear": "isClear"}):
            fields[topic]["driver"] = driver
    if timeline and answers.bursts is not None and len(table := answers.bursts):
        has_clock = timeline.unit == "hour" or needs_clock(table["Start"])
        first, last = timeline.find_periods(table["Start"], table["End"])
        times = {name: spell_times(table[name], has_clock) for name in ("Start", "Peak", "End")}
        table = table.assign(From=first, To=last, **times)
        names = {n: n.lower() for n in (*times, "From", "To", "Observed", "Expected", "Rows")}
        for topic, burst in _list_lines(table, names):
            fields[topic].setdefault("bursts", []).append(burst)
    return fields


def choose_findings(answers: Answers, sizes: pd.Series) -> dict[str, list[int]]:
    """The topics that head each table. Drivers come from both directions, where there are both."""
    findings = {"largest": sizes[(sizes.index >= 0) & (sizes > 0)].nlargest(FINDINGS).index}
    if answers.drivers is not None:
        clear = answers.drivers.query("Direction != 'unclear'")
        in_turn = clear.groupby("Direction").cumcount().nsmallest(FINDINGS).index
        lower_first = clear.loc[in_turn].sort_values("Direction", ascending=False, kind="stable")
        findings["drivers"] = lower_first["Topic"]
    if answers.bursts is not None:
        findings["bursts"] = answers.bursts["Topic"].drop_duplicates().head(BURST_FINDINGS)
    return {kind: ids.tolist() for kind, ids in findings.items()}


def _list_lines(table: pd.DataFrame, names: dict[str, str]) -> list[tuple[int, dict[str, Any]]]:
    lines = table[list(names)].rename(columns=names).to_dict("records")
    return list(zip(table["Topic"].tolist(), lines, strict=True))
