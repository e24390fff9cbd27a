"""The interface that the stages are written against, and its CPU form."""

import math
import sys
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import psutil
import scipy.sparse

from gpu_topics.runtime.device.memory import container_allowance

Array: TypeAlias = Any  # NumPy on a CPU, CuPy on CUDA
Sparse: TypeAlias = Any  # the matching csr_matrix

BUDGET_SHARE = 0.7  # of total memory, so that batch shapes do not follow what is free
FREE_SHARE = 0.95  # of free memory, the most that a budget may be
BATCH_SHARE = 1 / 16  # of the budget, for the temporaries of one batch


class DeviceError(RuntimeError):
    """The device or engine that was asked for cannot be used."""


class IntegerCsr(NamedTuple):
    """A sparse matrix of integers, which CuPy's lacks. Their sums are exact in any order."""

    data: Array
    indices: Array
    indptr: Array
    shape: tuple[int, int]


class Device:
    """A CPU. `CudaDevice` overrides what differs on a GPU.

    Attributes:
        kind: "cpu" or "cuda". A stage looks its back end up by this, in one place.
        xp: The array module.
        sparse: The sparse module.
        vector_dtype: How embeddings are held here.
        memory_budget: Bytes that a fit may use.
        is_crowded: Whether the budget was lowered, because so much memory is in use already.
    """

    kind = name = "cpu"
    xp: Any = np
    sparse: Any = scipy.sparse
    vector_dtype: type = np.float32
    largest_batch_bytes = 64 << 20  # larger batches only fall out of the cache

    def __init__(self, max_memory: int | None = None) -> None:
        wanted = max_memory or int(self.total_memory() * BUDGET_SHARE)
        free, self.memory_budget = self.free_memory(), wanted
        # In coarse steps, so that runs on an equally busy machine get the same batches.
        while self.memory_budget > max(1, FREE_SHARE * free):
            self.memory_budget = self.memory_budget * 7 // 8
        self.is_crowded = self.memory_budget < wanted

    def total_memory(self) -> int:
        allowance = container_allowance()
        return allowance.limit if allowance else psutil.virtual_memory().total

    def free_memory(self) -> float:
        """Bytes beyond which an allocation fails. Outside a container a host pages instead."""
        allowance = container_allowance()
        return allowance.free if allowance else math.inf

    def describe(self) -> str:
        return self.name

    @property
    def torch_device(self) -> str:
        return self.name

    def torch_problem(self) -> str | None:
        """Why torch cannot compute here, with the fix; None if it can."""
        return None

    def compute_dtype(self) -> Any:
        """The torch type that encoders run in. Emulated bf16 would be slower than fp32."""
        import torch

        return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32

    def rows_per_batch(self, bytes_per_row: int) -> int:
        """How many rows to work on at once, given the temporary bytes that each needs."""
        batch_bytes = min(int(self.memory_budget * BATCH_SHARE), self.largest_batch_bytes)
        return max(1, batch_bytes // max(1, bytes_per_row))

    def asarray(self, values: Any, dtype: Any = None) -> Array:
        """A C-contiguous array here, from NumPy, torch or CuPy, whose memory it may share."""
        return np.asarray(self.to_host(values), dtype=dtype, order="C")

    def to_host(self, values: Any) -> np.ndarray:
        """A NumPy array from NumPy, torch or CuPy."""
        if is_tensor(values):
            return plain_tensor(values).cpu().numpy()
        return values.get() if hasattr(values, "__cuda_array_interface__") else np.asarray(values)

    def csr(self, matrix: Any) -> Sparse:
        """A float32 CSR matrix here, from a SciPy one."""
        return scipy.sparse.csr_matrix(matrix, dtype=np.float32)

    def csr_to_host(self, matrix: Sparse) -> scipy.sparse.csr_matrix:
        return matrix

    def sparse_dense(self, matrix: Sparse, dense: Array) -> Array:
        """CSR @ dense in float32, with the same rounding on every run."""
        return matrix @ dense.astype(np.float32, copy=False)

    def row_products(self, left: Array, left_rows: Array, right: Array, right_rows: Array) -> Array:
        """The float32 inner product of each pair of rows. No row's number may be negative."""
        return np.vecdot(left[left_rows], right[right_rows], dtype=np.float32)

    def sum_rows(self, matrix: IntegerCsr, groups: Array, group_count: int) -> IntegerCsr:
        """Adds up the rows of each group, leaving out group -1. Columns come in any order."""
        rows = np.flatnonzero(groups >= 0)
        ones = np.ones(len(rows), np.int64)
        members = scipy.sparse.csr_matrix((ones, (groups[rows], rows)), (group_count, len(groups)))
        sums = members @ scipy.sparse.csr_matrix(matrix[:3], matrix.shape)
        return IntegerCsr(sums.data, sums.indices, sums.indptr, sums.shape)

    def active(self) -> AbstractContextManager[Any]:
        """Within this context, new arrays live on this device."""
        return nullcontext()

    def end_stage(self) -> None:
        """Wait for queued work and hand cached memory back."""


def is_tensor(values: Any) -> bool:
    torch = sys.modules.get("torch")  # a caller with a tensor has imported it already
    return torch is not None and isinstance(values, torch.Tensor)


def plain_tensor(tensor: Any) -> Any:
    """The tensor without autograd, in a type that NumPy and CuPy have."""
    tensor = tensor.detach()
    return tensor.float() if tensor.dtype == sys.modules["torch"].bfloat16 else tensor
