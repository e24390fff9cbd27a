"""The Euclidean graph of raw data, whatever its offset and scale.

The search rounds vectors and takes distances from inner products, so its error grows with a
point's distance from the origin. It therefore runs on centred data and only picks the neighbours:
their distances come from the data itself. Points whose neighbours are too close to tell apart
from there, such as those of a tight and remote cluster, are searched again around a nearer centre.
"""

from typing import Any

import numpy as np

from gpu_topics.clustering.neighbors.search import (
    KnnGraph,
    build_graph,
    choose_backend,
    with_self_first,
)
from gpu_topics.runtime.arrays import batches
from gpu_topics.runtime.device import Array, Device
from gpu_topics.runtime.errors import InputError
from gpu_topics.runtime.vectors import TEMPORARY_BYTES, read_floats

RESOLUTION = 2**-5  # neighbours this near, relative to the centre, have errors of 1% in float16
CENTRE_SAMPLE = 1024
LONGEST = 2.0**15  # vector that is searched; float16 overflows at twice this
SHORTEST = 2.0**-8  # vector whose values keep all their digits in float16
LARGEST_GROUP = 4096  # points that are searched again together
LARGEST_VALUE = 1e30  # so that distances fit float32


def euclidean_graph(matrix: Any, k: int, device: Device, method: str, seed: int) -> KnnGraph:
    xp = device.xp
    data = _checked_data(matrix, device)
    rows = xp.arange(len(data))
    vectors, reach = _centre_rows(data, rows, rows, device)
    indices = build_graph(vectors, k, device, metric="euclidean", method=method, seed=seed).indices
    del vectors
    distances = xp.empty(indices.shape, np.float64)

    def measure(group: Array, reach: Array) -> Array:
        """Sorts the group's neighbours by true distance; returns the rows that remain in doubt."""
        for batch in batches(len(group), device.rows_per_batch(k * _row_bytes(data))):
            part = group[batch]
            found = indices[part]
            lengths = _lengths(data[found] - data[part].astype(np.float64)[:, None], device)
            order = xp.argsort(lengths, axis=1, kind="stable")
            indices[part] = xp.take_along_axis(found, order, axis=1)
            distances[part] = xp.take_along_axis(lengths, order, axis=1)
        radii = distances[group, -1]
        return group[(radii > 0) & (radii < RESOLUTION * reach)]

    pending = [(measure(rows, reach), rows)]
    while pending:
        group, region = pending.pop()
        if len(group) == 0:
            continue
        region, widest = _surroundings(data, group, region, distances[group, -1].max(), device)
        if len(group) <= LARGEST_GROUP:
            vectors, reach = _centre_rows(data, region, group, device)
            own = xp.searchsorted(region, group)
            indices[group] = region[choose_backend(device).closest(vectors[own], vectors, k)[0]]
            group = measure(group, reach[own])
        # Each half has a nearer centre. A lone point is its own centre, and so settles.
        group = group[xp.argsort(data[group, widest], kind="stable")]
        pending += [(group[: len(group) // 2], region), (group[len(group) // 2 :], region)]
    return with_self_first(indices, distances.astype(np.float32), device)


def _checked_data(matrix: Any, device: Device) -> Array:
    for part in batches(len(matrix), device.rows_per_batch(_row_bytes(matrix))):
        batch = read_floats(matrix, part, device)
        usable = device.to_host((device.xp.abs(batch) <= LARGEST_VALUE).all(axis=1))
        if not usable.all():
            raise InputError(
                f"Row {part.start + usable.argmin()} holds NaN, infinity or a value beyond "
                f"{LARGEST_VALUE}. Drop that row or rescale the data."
            )
    return device.asarray(matrix, batch.dtype)


def _centre_rows(data: Array, rows: Array, around: Array, device: Device) -> tuple[Array, Array]:
    """The rows, centred on `around` and scaled for the search, and how far out each one lies."""
    xp = device.xp
    # The median, because one outlier would drag a mean away from all the other points.
    centre = xp.median(data[around[:: -(-len(around) // CENTRE_SAMPLE)]].astype(np.float64), axis=0)
    parts = list(batches(len(rows), device.rows_per_batch(_row_bytes(data))))
    reach = xp.concatenate([_lengths(data[rows[part]] - centre, device) for part in parts])
    scale = max(float(xp.median(reach)), float(reach.max()) / LONGEST) or 1.0
    vectors = xp.empty((len(rows), data.shape[1]), device.vector_dtype)
    for part in parts:
        vectors[part] = (data[rows[part]] - centre) / scale
    return vectors, xp.maximum(reach, SHORTEST * scale)


def _surroundings(
    data: Array, group: Array, region: Array, radius: Array, device: Device
) -> tuple[Array, int]:
    """The rows of `region` within `radius` of the group's bounding box, and its widest axis."""
    xp = device.xp
    members = data[group]
    low, high = members.min(axis=0), members.max(axis=0)
    gaps = xp.empty(len(region), np.float64)
    for part in batches(len(region), device.rows_per_batch(_row_bytes(data))):
        points = data[region[part]].astype(np.float64)
        gaps[part] = _lengths(points - xp.clip(points, low, high), device)
    return region[gaps <= radius * 1.001], int((high - low).argmax())


def _row_bytes(data: Array) -> int:
    return TEMPORARY_BYTES * data.shape[1]


def _lengths(vectors: Array, device: Device) -> Array:
    return device.xp.sqrt((vectors * vectors).sum(axis=-1))
