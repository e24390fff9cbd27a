"""Exact search on CUDA: launches `kernels/exact_search.cu`."""

from typing import NamedTuple

import numpy as np

from gpu_topics.runtime.device import Array, CudaDevice

NO_KEY = np.uint64(2**64 - 1)  # an empty place in a list; see neighbor_list.cuh
LONGEST_LIST = 192
BASE_TILE = 128  # COLUMNS in exact_search.cu
HALVES_PER_LOAD = 8
THREADS = 256
BUSY_BLOCKS = 512  # about two waves on an H100
SMALLEST_SHARE = 2048  # base vectors per block; every share has to fill a list of its own


class Points(NamedTuple):
    """The kernels' distance between a and b is `biases[a] + biases[b] - a . b`."""

    vectors: Array  # (n, d) float16, d a multiple of 8
    biases: Array  # (n,) float32


def inner_product_points(vectors: Array, device: CudaDevice) -> Points:
    """Points whose distance is minus their inner product."""
    xp = device.xp
    vectors = device.asarray(vectors, np.float16)
    count, dimension = vectors.shape
    if padding := -dimension % HALVES_PER_LOAD:
        padded = xp.zeros((count, dimension + padding), np.float16)
        padded[:, :dimension] = vectors
        vectors = padded
    return Points(vectors, xp.zeros(count, np.float32))


def euclidean_points(vectors: Array, device: CudaDevice) -> Points:
    """Points whose distance is half the squared Euclidean one: 1 - cos for unit vectors."""
    points = inner_product_points(vectors, device)
    count, dimension = points.vectors.shape
    device.kernel("exact_search.cu", "half_squared_norms")(
        -(-count * 32 // THREADS),
        THREADS,
        points.vectors,
        np.int32(count),
        np.int32(dimension),
        points.biases,
    )
    return points


def exact_search(queries: Points, base: Points, k: int, device: CudaDevice) -> tuple[Array, Array]:
    """(indices, distances) of each query's k nearest rows of `base`."""
    xp = device.xp
    query_count, base_count = len(queries.vectors), len(base.vectors)
    blocks = -(-query_count // queries_per_block(k))
    shares = max(1, min(BUSY_BLOCKS // max(blocks, 1), base_count // SMALLEST_SHARE))
    lists = xp.full((shares, query_count, k), NO_KEY, np.uint64)
    order = xp.arange(max(query_count, base_count), dtype=np.int32)
    ranges = xp.zeros(blocks, np.int32), xp.full(blocks, base_count, np.int32)
    search_ranges(queries, order, base, order, ranges, lists, device)
    if shares == 1:
        return unpack(lists[0], k, device)
    return unpack(
        xp.sort(lists.transpose(1, 0, 2).reshape(query_count, shares * k), axis=1), k, device
    )


def search_ranges(
    queries: Points,
    query_order: Array,
    base: Points,
    base_order: Array,
    ranges: tuple[Array, Array],
    lists: Array,
    device: CudaDevice,
    resumes: bool = False,
) -> None:
    """Improves `lists` (shares, queries, k): each block of queries searches a range of the base.

    Args:
        resumes: Whether the lists have been through NN-Descent.
    """
    shares, query_count, k = lists.shape
    warps = queries_per_block(k) // 16
    macros = _macros(k) | ({"RESUMES": 1} if resumes else {})
    device.kernel("exact_search.cu", "search", **macros)(
        (len(ranges[0]), shares),
        32 * warps,
        *queries,
        query_order,
        np.int32(query_count),
        *base,
        base_order,
        *ranges,
        np.int32(base.vectors.shape[1]),
        np.int32(k),
        lists,
    )


def unpack(lists: Array, k: int, device: CudaDevice) -> tuple[Array, Array]:
    """(indices, distances) of the first k keys of each list."""
    count, width = lists.shape
    indices = device.xp.empty((count, k), np.int32)
    distances = device.xp.empty((count, k), np.float32)
    device.kernel("exact_search.cu", "unpack")(
        -(-count * k // THREADS),
        THREADS,
        device.asarray(lists),
        np.int32(count),
        np.int32(width),
        np.int32(k),
        indices,
        distances,
    )
    return indices, distances


def queries_per_block(k: int) -> int:
    return 16 * _macros(k).get("WARPS", 8)


def _macros(k: int) -> dict[str, int]:
    """Few variants, so that few are compiled. A block's lists take at most 24 KB."""
    if k <= 16:
        return {}  # the file's defaults, which its small kernels are launched with too
    capacity = next(size for size in (32, 64, 96, LONGEST_LIST) if k <= size)
    return {"CAPACITY": capacity, "WARPS": LONGEST_LIST // capacity}
