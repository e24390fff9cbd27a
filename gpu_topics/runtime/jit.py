"""The one way that our loops are compiled for the CPU."""

from contextlib import suppress
from functools import partial
from typing import Any

import numba


def compiled(function: Any = None, **options: Any) -> Any:
    """`numba.njit` that frees the GIL and keeps its machine code wherever it can be written.

    Use it as `@compiled`, or with numba's options, as in `@compiled(fastmath=True)`. Division by
    zero gives NumPy's result, since a test before each division would stop vectorising.
    """
    if function is None:
        return partial(compiled, **options)
    dispatcher = numba.njit(nogil=True, error_model="numpy", **options)(function)
    # With no writable folder numba raises here, and each process compiles for itself. A shared
    # temporary folder is no substitute: the cache is pickles, which another user could plant.
    with suppress(RuntimeError):
        dispatcher.enable_caching()
    return dispatcher


inlined = compiled(forceinline=True)
