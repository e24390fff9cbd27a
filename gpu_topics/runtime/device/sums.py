"""Sums of sparse rows on a CPU. As a product in SciPy they would take two passes and one thread."""

from itertools import pairwise

import numpy as np

from gpu_topics.runtime.jit import compiled
from gpu_topics.runtime.threads import map_threads


def add_up_rows(
    data: np.ndarray,
    indices: np.ndarray,
    indptr: np.ndarray,
    width: int,
    groups: np.ndarray,
    rows: np.ndarray,
    group_count: int,
    threads: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The data, indices and indptr of each group's sum, without zeros. `rows` sorts `groups`."""
    starts = np.searchsorted(groups[rows], np.arange(group_count + 1))
    indptr, dtype = indptr.astype(np.int64), np.float64 if data.dtype.kind == "f" else np.int64
    entries = np.append(0, np.cumsum(np.diff(indptr)[rows]))[starts]  # before each group
    inputs = data.astype(dtype, copy=False), indices.astype(np.int32, copy=False), indptr, rows
    sizes = np.zeros(group_count + 1, np.int64)

    def add_up(span: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
        first, stop = span
        most = min(entries[stop] - entries[first], (stop - first) * width) + 1
        sums, columns = np.empty(most, dtype), np.empty(most, np.int32)
        scratch = np.zeros(width, dtype), np.full(width, -1, np.int32)
        outputs = sums, columns, sizes[first + 1 :]
        count = _add_up(*inputs, starts[first : stop + 1], *scratch, *outputs)
        return sums[:count], columns[:count]

    cuts = np.searchsorted(entries, np.linspace(entries[0], entries[-1], threads + 1)[1:-1])
    parts = map_threads(add_up, pairwise([0, *cuts.tolist(), group_count]))
    sums, columns = map(np.concatenate, zip(*parts, strict=True))
    return sums, columns, np.cumsum(sizes)


@compiled
def _add_up(
    data: np.ndarray,
    indices: np.ndarray,
    indptr: np.ndarray,
    rows: np.ndarray,
    starts: np.ndarray,
    totals: np.ndarray,
    last_group: np.ndarray,
    sums: np.ndarray,
    columns: np.ndarray,
    sizes: np.ndarray,
) -> int:
    count = 0
    for group in range(len(starts) - 1):
        begin = end = count
        for row in rows[starts[group] : starts[group + 1]]:
            for entry in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
                column = np.uint32(indices[entry])
                totals[column] += data[entry]
                columns[np.uint64(end)] = column  # kept only if it is new, which spares a branch
                end += last_group[column] != group
                last_group[column] = group
        for column in columns[begin:end]:
            sums[count], columns[count] = totals[column], column
            count += totals[column] != 0
            totals[column] = 0
        sizes[group] = count - begin
    return count
