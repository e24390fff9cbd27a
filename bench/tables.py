"""Markdown tables and plots from the JSON results: `python -m bench.tables FILE.json...`."""

import json
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

Row = dict[str, Any]


def markdown(header: list[str], rows: list[list[Any]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(cell, line)) + " |" for line in lines)


def cell(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{name} {cell(part)}" for name, part in value.items())
    return "" if value is None else f"{value:.3g}" if isinstance(value, float) else str(value)


def grouped(results: dict[str, Any]) -> dict[tuple[str, str], list[Row]]:
    groups = defaultdict(list)
    timed = [b["extra_info"] | {"warm": b["stats"]["median"]} for b in results["benchmarks"]]
    for row in timed + results["absent"]:
        groups[row["work"], row["input"]].append(row)
    return groups


def table(results: dict[str, Any]) -> str:
    lines = []
    for (work, data), rows in grouped(results).items():
        ours = [r["warm"] for r in rows if r["system"].startswith("ours") and "warm" in r]
        for row in rows:
            if "absent" in row:
                lines.append([work, data, row["system"], *[None] * 5, f"absent: {row['absent']}"])
                continue
            ratio = row["warm"] / min(ours) if ours else None
            memory = row.get("host MB"), row.get("device MB")
            times = row["cold"], row["warm"], ratio
            lines.append([work, data, row["system"], *times, *memory, row["quality"]])
    header = ["work", "input", "system", "cold s", "warm s", "× ours", "host MB", "device MB"]
    about = cell(results["machine_info"]), cell(results["commit_info"]), results["datetime"][:10]
    return "{}\n\nCommit {}; {}\n\n".format(*about) + markdown([*header, "quality"], lines) + "\n"


def plot(results: dict[str, Any], path: Path) -> None:
    """Quality against time, a panel for each input of the graph and of the fit."""
    from matplotlib.figure import Figure

    panels = [
        (f"{work}: {data}", measure, timed)
        for (work, data), rows in grouped(results).items()
        for measure in ("recall", "AMI")
        if len(timed := [row for row in rows if measure in row.get("quality", {})]) > 1
    ]
    if not panels:
        return
    figure = Figure(figsize=(12, 3.5 * -(-len(panels) // 2)), layout="constrained")
    for place, (title, measure, rows) in enumerate(panels, 1):
        axes = figure.add_subplot(-(-len(panels) // 2), 2, place)
        axes.set(title=title, xlabel="warm seconds", ylabel=measure)
        for row in rows:
            marker = "*" if row["system"].startswith("ours") else "o"
            point = row["warm"], row["quality"][measure]
            axes.plot(*point, marker, markersize=14 if marker == "*" else 7, label=row["system"])
        axes.set_xlim(left=0)
        axes.legend(fontsize=8)
    figure.savefig(path, dpi=80)


def write_summary(path: Path) -> None:
    results = json.loads(path.read_text())
    path.with_suffix(".md").write_text(table(results), encoding="utf-8")
    plot(results, path.with_suffix(".png"))
    print(table(results))


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        write_summary(Path(argument))
