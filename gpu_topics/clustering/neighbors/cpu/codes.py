"""Vectors as bytes, whose products bound the true distances from below.

A vector x, once centred, is `scale * code` but for an error e. The product of two codes, times
their scales, is then off by at most |e_a||b| + |a||e_b| + |e_a||e_b|. Since uv <= (t u² + v²/t) / 2
for any t, that is at most a sum of one term for each vector, which is taken off its bias. So

    distance(a, b) >= bias_a + bias_b - scale_a * scale_b * (code_a . code_b)

for any data. Data that bytes describe badly only makes the bound loose, and the search slower.
"""

from typing import NamedTuple

import numpy as np
from numpy import float32

from gpu_topics.clustering.neighbors.cpu.tile import BIAS, CODE, COLUMNS, LEVELS, OFFSET, SCALE
from gpu_topics.runtime.arrays import batches
from gpu_topics.runtime.errors import InputError
from gpu_topics.runtime.jit import compiled
from gpu_topics.runtime.threads import map_threads

USUAL_ERROR = 0.0105  # t, which is best at |e| / |x|; this is that of a vector of normal values
CENTRE_SAMPLE = 1024
ROWS_PER_TASK = 4096
EPSILON = float(np.finfo(float32).eps)


class Points(NamedTuple):
    vectors: np.ndarray  # (n, d) float32
    records: np.ndarray  # (n, CODE + d / 4) int32: see tile.py
    slacks: np.ndarray  # (n,) float32: what was taken off each bias
    by_product: bool  # a distance is minus the inner product
    is_rough: bool = False  # estimates will do, which spares reading the vectors


class Panels(NamedTuple):
    """Points in groups of COLUMNS, side by side. The last point fills up the last panel."""

    members: np.ndarray  # (panels, COLUMNS) int32
    records: np.ndarray  # (panels, CODE + d / 4, COLUMNS) int32, with LEVELS added to each byte


def find_centre(vectors: np.ndarray) -> np.ndarray:
    """Embeddings often share a large mean, which would use up the bytes' range."""
    return vectors[:: -(-len(vectors) // CENTRE_SAMPLE)].mean(axis=0)


def encode_points(vectors: np.ndarray, centre: np.ndarray, by_product: bool = False) -> Points:
    records = np.zeros((len(vectors), CODE + -(-vectors.shape[1] // 4)), np.int32)
    slacks = np.empty(len(vectors), float32)

    def encode(part: slice) -> None:
        views = (records[part].view(dtype) for dtype in (np.int8, np.int32, float32))
        _encode(vectors[part], centre, by_product, slacks[part], *views)

    map_threads(encode, batches(len(vectors), ROWS_PER_TASK))
    if not np.isfinite(slacks).all():  # such a point's list would stay empty
        raise InputError("The vectors to search hold NaN or infinity. Check what embedded them.")
    return Points(vectors, records, slacks, by_product)


def make_panels(points: Points, order: np.ndarray) -> Panels:
    members = np.pad(order, (0, -len(order) % COLUMNS), "edge").astype(np.int32)
    members = members.reshape(-1, COLUMNS)
    records = np.empty((len(members), points.records.shape[1], COLUMNS), np.int32)

    def fill(part: slice) -> None:
        records[part] = points.records[members[part]].transpose(0, 2, 1)
        records[part, CODE:].view(np.uint8)[...] += LEVELS

    map_threads(fill, batches(len(members), ROWS_PER_TASK // COLUMNS))
    return Panels(members, records)


@compiled(fastmath={"reassoc", "contract"}, _nrt=False)
def _encode(
    vectors: np.ndarray,
    centre: np.ndarray,
    by_product: bool,
    slacks: np.ndarray,
    codes: np.ndarray,
    integers: np.ndarray,
    floats: np.ndarray,
) -> None:
    """The last three are views of the same records."""
    dimension = vectors.shape[1]
    rounding = 4 * (dimension + 8) * EPSILON  # of float32 sums, here and in the true distance
    centre_square = float32(0)
    for axis in range(dimension):
        centre_square += centre[axis] * centre[axis]
    for row in range(len(vectors)):
        vector, code = vectors[row], codes[row, 4 * CODE :]
        peak = np.int32(0)
        for axis in range(dimension):  # as integers, since a maximum of floats does not vectorise
            peak = max(peak, float32(abs(vector[axis] - centre[axis])).view(np.int32))
        scale = np.maximum(np.int32(peak).view(float32) / float32(LEVELS), float32(1e-30))
        inverse = float32(1) / scale
        square = error = along = total = float32(0)
        for axis in range(dimension):
            value = vector[axis] - centre[axis]
            level = np.rint(value * inverse)
            code[axis] = np.int32(level)
            total += level
            square += value * value
            along += value * centre[axis]
            error += (value - scale * level) ** 2
        slack = (USUAL_ERROR * square + error * (1 + 1 / USUAL_ERROR)) / 2 + rounding * square
        slacks[row] = slack
        if by_product:
            floats[row, BIAS] = -along - centre_square / 2 - slack - rounding * centre_square
        else:
            floats[row, BIAS] = square / 2 - slack
        floats[row, SCALE], integers[row, OFFSET] = scale, -LEVELS * np.int64(total)
