"""Turns the caller's embeddings into the vectors that the stages work on."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy.sparse

from gpu_topics.runtime.device import Array, Device
from gpu_topics.runtime.device.base import is_tensor
from gpu_topics.runtime.errors import InputError

TEMPORARY_BYTES = 32  # per value: up to four float64 copies of a batch


def unit_vectors(values: Any, device: Device, rows: np.ndarray | None = None) -> Array:
    """Rows of unit length, in `device.vector_dtype` on the device.

    Args:
        values: (n, d) real numbers in NumPy, a memory map, torch or CuPy. They are left unchanged.
        rows: Host indices of the rows to take; all by default.

    Raises:
        ValueError: `values` is no matrix of numbers, or a row is NaN, infinite or zero.
    """
    xp = device.xp
    values = as_matrix(values)
    count = len(values) if rows is None else len(rows)
    vectors = xp.empty((count, values.shape[1]), device.vector_dtype)
    for start, batch in float_batches(values, device, rows):
        # Dividing by the largest value first keeps the squares from overflowing or vanishing.
        largest = xp.abs(batch).max(axis=1, keepdims=True)
        usable = device.to_host(xp.isfinite(largest) & (largest > 0))
        if not usable.all():
            first = int(usable.argmin())
            row = start + first if rows is None else rows[start + first]
            problem = "is all zeros" if float(largest[first, 0]) == 0 else "holds NaN or infinity"
            raise InputError(
                f"Row {row} of the embeddings {problem}, so it has no direction. "
                "Drop that row or embed it again."
            )
        scaled = batch / largest
        # The order of a sum on a GPU depends on the batch's shape; float64 hides that.
        squares = (scaled * scaled).sum(axis=1, keepdims=True, dtype=np.float64)
        scaled /= xp.sqrt(squares).astype(scaled.dtype)
        vectors[start : start + len(batch)] = scaled
    return vectors


def is_device_array(values: Any) -> bool:
    return values.is_cuda if is_tensor(values) else hasattr(values, "__cuda_array_interface__")


def as_matrix(values: Any) -> Any:
    """`values` where they are, uncopied, once they are known to be a matrix of real numbers."""
    if scipy.sparse.issparse(values):
        raise InputError("Embeddings must be dense, not a sparse matrix: call .toarray() on it.")
    if not is_tensor(values) and not is_device_array(values):
        values = np.asarray(values)
    if values.ndim != 2 or values.shape[1] == 0:
        raise InputError(
            f"Embeddings must be 2-D, one row per document, not of shape {tuple(values.shape)}."
        )
    is_real = not values.is_complex() if is_tensor(values) else values.dtype.kind in "biuf"
    if not is_real:
        raise InputError(f"Embeddings must be real numbers, not {values.dtype}.")
    return values


def float_batches(
    matrix: Any, device: Device, rows: np.ndarray | None = None
) -> Iterator[tuple[int, Array]]:
    """Yields (position, rows on the device) in float32, or float64 where that would lose digits.

    A batch may share the caller's memory.
    """
    step = device.rows_per_batch(TEMPORARY_BYTES * matrix.shape[1])
    for start in range(0, len(matrix) if rows is None else len(rows), step):
        wanted: Any = slice(start, start + step) if rows is None else rows[start : start + step]
        if rows is not None and (np.diff(wanted) == 1).all():  # a gather would copy on the host
            wanted = slice(int(wanted[0]), int(wanted[-1]) + 1)
        part = matrix[wanted]
        batch = device.asarray(part, np.float64 if part.dtype == np.longdouble else None)
        yield start, batch.astype(np.promote_types(batch.dtype, np.float32), copy=False)
