"""An NVIDIA GPU, through CuPy."""

import sys
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import numpy as np
import scipy.sparse

from gpu_topics.device.base import Array, Device, IntegerCsr, Sparse, is_tensor, plain_tensor
from gpu_topics.device.compiler import compile_options, kernel_source

Shape = int | tuple[int, ...]

SPARSE_DENSE_COLUMNS = 32  # per block; see sparse_dense.cu
SPARSE_DENSE_WARPS = 8
LONG_ROW = 64  # entries; shorter rows are not worth splitting between warps

_modules: dict[tuple[Any, ...], Any] = {}


class CudaDevice(Device):
    vector_dtype = np.float16
    largest_batch_bytes = 2 << 30

    def __init__(self, index: int = 0, max_memory: int | None = None) -> None:
        import cupy
        import cupyx.scipy.sparse

        self.index = index
        self.name = f"cuda:{index}"
        self.xp = cupy
        self.sparse = cupyx.scipy.sparse
        self.properties = cupy.cuda.runtime.getDeviceProperties(index)
        super().__init__(max_memory)

    def total_memory(self) -> int:
        return self.properties["totalGlobalMem"]

    def describe(self) -> str:
        return f"{self.name} ({self.properties['name'].decode()})"

    def torch_problem(self) -> str | None:
        import torch

        try:
            torch.zeros(1, device=self.torch_device)
        except (AssertionError, RuntimeError) as error:  # a CPU-only build asserts
            return f"torch cannot use it ({error}); install a build of torch for your CUDA driver"
        return None

    def compute_dtype(self) -> Any:
        import torch

        return torch.float16

    def asarray(self, values: Any, dtype: Any = None) -> Array:
        if is_tensor(values):
            values = self.xp.from_dlpack(plain_tensor(values).to(self.torch_device))
        return self.xp.asarray(values, dtype=dtype, order="C")

    def csr(self, matrix: Any) -> Sparse:
        return self.sparse.csr_matrix(super().csr(matrix))

    def csr_to_host(self, matrix: Sparse) -> scipy.sparse.csr_matrix:
        return matrix.get()

    def sparse_dense(self, matrix: Sparse, dense: Array) -> Array:
        # cuSPARSE would need a float32 copy of the embeddings, and its sums vary between runs.
        is_half = dense.dtype == np.float16
        dense = self.asarray(dense, np.float16 if is_half else np.float32)
        rows, width = matrix.shape[0], dense.shape[1]
        product = self.xp.empty((rows, width), np.float32)
        warps = SPARSE_DENSE_WARPS if matrix.nnz > LONG_ROW * rows else 1
        self.kernel("sparse_dense.cu", "sparse_dense", DENSE_IS_HALF=int(is_half))(
            (rows, -(-width // SPARSE_DENSE_COLUMNS)),
            (SPARSE_DENSE_COLUMNS, warps),
            self.asarray(matrix.indptr, np.int64),  # CuPy keeps either width of index
            self.asarray(matrix.indices, np.int32),
            self.asarray(matrix.data, np.float32),
            dense,
            np.int32(width),
            product,
        )
        return product

    def row_products(self, left: Array, right: Array) -> Array:
        return self.xp.multiply(left, right, dtype=np.float32).sum(axis=1)

    def sum_rows(self, matrix: IntegerCsr, groups: Array, group_count: int) -> IntegerCsr:
        # By sorting (group, column) keys: the workspace of sparse @ sparse can dwarf its result.
        xp, width = self.xp, max(1, matrix.shape[1])
        keys = xp.repeat(groups.astype(np.int64) * width, xp.diff(matrix.indptr)) + matrix.indices
        order = xp.argsort(keys)
        order = order[int((keys < 0).sum()) :]
        keys = keys[order]
        is_last = xp.ones(len(keys), bool)
        is_last[:-1] = keys[1:] != keys[:-1]
        ends = xp.flatnonzero(is_last)
        running = xp.cumsum(matrix.data[order], dtype=np.int64)[ends]
        sums = running.copy()
        sums[1:] -= running[:-1]
        keys = keys[ends]
        indptr = xp.searchsorted(keys, xp.arange(group_count + 1, dtype=np.int64) * width)
        shape = (group_count, matrix.shape[1])
        return IntegerCsr(sums, (keys % width).astype(np.int32), indptr, shape)

    def kernel(self, file: str, name: str, **macros: int) -> Callable[..., None]:
        """A launcher `(grid, block, *arguments)` for a kernel in `kernels/`, compiled once.

        Scalars must be NumPy scalars of the kernel's types and arrays must be contiguous: CuPy
        passes on whatever bytes it is given. An empty grid launches nothing.
        """
        key = (self.xp, self.index, file, *sorted(macros.items()))
        if key not in _modules:
            _modules[key] = self.xp.RawModule(
                code=kernel_source(file), options=compile_options(macros)
            )
        function = _modules[key].get_function(name)

        def launch(grid: Shape, block: Shape, *arguments: Any) -> None:
            for position, argument in enumerate(arguments):
                is_array = isinstance(argument, self.xp.ndarray) and argument.flags.c_contiguous
                if not is_array and not isinstance(argument, np.generic):
                    raise TypeError(
                        f"{name} argument {position} must be a contiguous device array or a "
                        f"NumPy scalar, not {type(argument).__name__}"
                    )
            if all(_dimensions(grid)):
                function(_dimensions(grid), _dimensions(block), arguments)

        return launch

    def active(self) -> AbstractContextManager[Any]:
        return self.xp.cuda.Device(self.index)

    def end_stage(self) -> None:
        # torch and CuPy each keep freed memory that the other cannot use.
        self.xp.cuda.Device(self.index).synchronize()
        self.xp.get_default_memory_pool().free_all_blocks()
        if torch := sys.modules.get("torch"):
            torch.cuda.empty_cache()


def _dimensions(shape: Shape) -> tuple[int, ...]:
    return tuple(map(int, shape)) if isinstance(shape, tuple) else (int(shape),)
