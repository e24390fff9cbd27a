"""Keeps torch from starting threads of its own, so that ours can each run whole batches.

OpenMP's threads do not survive a fork, and a child that waits for them hangs. And if a library
loads its OpenMP first, MKL opens a parallel region for each of attention's tiny products.
"""

from collections.abc import Iterator
from contextlib import contextmanager

_earlier: list[int] = []  # torch's setting, once for each thread that is inside


@contextmanager
def one_math_thread() -> Iterator[None]:
    import torch

    # The setting is this thread's, but also the default of later threads, which so may see our 1.
    own = torch.get_num_threads()
    before = next(iter(_earlier[:1]), own)
    _earlier.append(before)
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)
        _earlier.pop()
