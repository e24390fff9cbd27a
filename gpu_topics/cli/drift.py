"""Prints how a batch differs from a model's training documents."""

import json
import sys

import numpy as np
import pyarrow as pa

from gpu_topics.analysis.drift import Drift
from gpu_topics.cli.answers import LINES_SHOWN, print_line, quote_rows, shorten

DRIFTED = 3  # the exit status; 1 and 2 are errors


def print_drift(drift: Drift, texts: pa.Array, format: str) -> None:
    themes = quote_rows(drift.new_themes, texts, np.arange(len(texts)))
    if format == "json":
        tables = {"shares": drift.shares, "new_themes": themes}
        rows = {name: t.rename(columns=str.lower).to_dict("records") for name, t in tables.items()}
        whole = json.dumps({"drifted": drift.drifted, **vars(drift), **rows}, ensure_ascii=False)
        sys.stdout.buffer.write(f"{whole}\n".encode())
        return
    scope = f"a sample of {drift.documents:,} of " * (drift.documents < len(texts))
    print(f"{'Drift' if drift.drifted else 'No drift'} in {scope}{len(texts):,} documents.")
    print(
        f"Outliers: {drift.outlier_rate:.1%}, against {drift.training_outlier_rate:.1%} in "
        f"training{', which is a rise' * drift.has_more_outliers}."
    )
    changed = drift.shares[drift.shares["Trend"] != "steady"]
    print(f"Topics whose share changed: {len(changed) or 'none'}.")
    for topic in changed.head(3 * LINES_SHOWN).itertuples():
        print_line(topic, f"from {topic.Share_Training:.1%} to {topic.Share:.1%}")
    print(f"New themes: {len(themes) or 'none'}.")
    for theme in themes.head(3 * LINES_SHOWN).itertuples():
        print(f"{'':7}{shorten(theme.Words)}: {theme.Count:,} documents")
        print(f'{"":7}"{shorten(theme.Quotes[0])}"')
