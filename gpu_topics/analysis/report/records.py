"""The leaves, period, classes and outcome of every document, packed small.

The page counts these, so its filters are exact although only a sample of the texts is in the file.
"""

import base64
import zlib
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_matrix

from gpu_topics.analysis.report.columns import Columns


def pack_records(leaves: csr_matrix, columns: Columns, shown: np.ndarray) -> dict[str, Any]:
    """A record for each row of `shown`, and then one for each set of like documents among the rest.

    Args:
        leaves: (documents, leaves), with an entry for each leaf of a document.
    """
    _, timeline, _, classes, outcome, _ = columns
    is_left = columns.is_written.copy()
    is_left[shown] = False
    traits = {"leaves": _hash_rows(leaves)}
    if timeline:
        traits["period"] = timeline.of_row
    if classes:
        traits["classes"] = _hash_rows(classes.members)
    values = np.zeros(len(is_left)) if outcome is None else outcome.values
    traits["is_known"] = ~np.isnan(values)
    rest = pd.DataFrame(traits).assign(row=np.arange(len(values)), value=values)[is_left]
    sets = rest.groupby(list(traits)).agg(  # sorted, so that they compress well
        row=("row", "first"), count=("row", "size"), mean=("value", "mean")
    )
    rows = np.append(shown, sets["row"])
    records = {
        "count": _pack(np.append(np.ones_like(shown), sets["count"])),
        "leaves": _pack_lists(leaves[rows]),
    }
    if timeline:
        records["period"] = _pack(timeline.of_row[rows].astype(np.int8))
    if classes:
        records["classes"] = _pack_lists(classes.members[rows])
    if outcome:
        records["outcome"] = _pack(np.append(values[shown], sets["mean"]).astype(np.float32))
    return records


def _hash_rows(matrix: csr_matrix) -> np.ndarray:
    """Equal for rows that have the same columns."""
    weights = np.random.default_rng(0).integers(2**64, size=matrix.shape[1], dtype=np.uint64)
    return matrix.astype(np.uint64) @ weights


def _pack_lists(matrix: csr_matrix) -> dict[str, Any]:
    return {"lengths": _pack(np.diff(matrix.indptr)), "values": _pack(matrix.indices)}


def _pack(values: np.ndarray) -> dict[str, Any]:
    """The name of a JavaScript array type, and its compressed bytes."""
    if values.dtype.kind == "i" and values.min(initial=0) >= 0:
        values = values.astype(np.min_scalar_type(values.max(initial=0)))
    data = base64.b64encode(zlib.compress(values.tobytes(), 3)).decode()
    return {"type": f"{values.dtype.name.capitalize()}Array", "data": data}
