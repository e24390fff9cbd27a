"""Neighbour search on a CPU."""

import numba
import numpy as np

from gpu_topics.device import Device


def exact_search(
    queries: np.ndarray, base: np.ndarray, k: int, device: Device
) -> tuple[np.ndarray, np.ndarray]:
    """The k largest inner products of each query, and their rows of `base`."""
    indices = np.zeros((len(queries), k), np.int32)
    products = np.full((len(queries), k), -np.inf, np.float32)
    longest = np.sqrt(np.einsum("ij,ij->i", base, base).max())
    rounding = np.float32(base.shape[1] * np.finfo(np.float32).eps * longest)
    step = device.rows_per_batch(4 * len(base))
    for start in range(0, len(queries), step):
        part = slice(start, start + step)
        _keep_best(
            queries[part] @ base.T, queries[part], base, rounding, indices[part], products[part]
        )
    return indices, products


@numba.njit(cache=True, nogil=True, fastmath={"reassoc", "contract"})
def _dot(a: np.ndarray, b: np.ndarray) -> np.float32:
    total = np.float32(0)
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@numba.njit(cache=True, nogil=True)
def _keep_best(
    estimates: np.ndarray,
    queries: np.ndarray,
    base: np.ndarray,
    rounding: np.float32,
    indices: np.ndarray,
    products: np.ndarray,
) -> None:
    last = indices.shape[1] - 1
    for row in range(len(queries)):
        query = queries[row]
        margin = rounding * np.sqrt(_dot(query, query))
        floor = products[row, last] - margin
        for column in range(len(base)):
            if estimates[row, column] < floor:
                continue
            product = _dot(query, base[column])
            if product > products[row, last]:
                place = last
                while place > 0 and products[row, place - 1] < product:
                    products[row, place] = products[row, place - 1]
                    indices[row, place] = indices[row, place - 1]
                    place -= 1
                products[row, place] = product
                indices[row, place] = column
                floor = products[row, last] - margin
