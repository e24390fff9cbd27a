"""Each query's nearest points so far, as a sorted row of keys: the distance, then the index.

numba's cache does not see this file in its callers: delete __pycache__ after a change.
"""

import numpy as np
from numpy import float32, int32, int64

from gpu_topics.runtime.jit import compiled

NO_KEY = 0x7F800000_7FFFFFFF  # an empty place: infinitely far
INDEX_BITS = 0xFFFFFFFF


def make_lists(count: int, k: int) -> np.ndarray:
    return np.full((count, k), NO_KEY, int64)


def unpack_lists(lists: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    bits = (lists >> 32).astype(int32)
    return lists.astype(int32), (bits ^ bits >> 31 & 0x7FFFFFFF).view(float32)


@compiled(_nrt=False, forceinline=True)
def make_key(distance: float32, index: int) -> int64:
    """A float's bits order as it does, once those of a negative one are flipped."""
    bits = int64(float32(distance).view(int32))
    return (bits ^ bits >> 31 & 0x7FFFFFFF) << 32 | index


@compiled(_nrt=False, forceinline=True)
def read_radius(lists: np.ndarray, query: int) -> float32:
    """The distance of the last point in a list."""
    bits = lists[np.uint64(query), -1] >> 32
    return int32(bits ^ bits >> 31 & 0x7FFFFFFF).view(float32)


@compiled(_nrt=False, forceinline=True)
def offer_point(lists: np.ndarray, query: int, other: int, distance: float32) -> bool:
    """Whether it is taken. No branch depends on its place, which could not be guessed."""
    keys, key = lists[np.uint64(query)], make_key(distance, other)
    if key >= keys[-1]:
        return False
    is_listed = False
    for place in range(len(keys)):
        is_listed |= keys[place] & INDEX_BITS == other
    if is_listed:
        return False
    before = -(2**63)
    for place in range(len(keys)):
        held = keys[place]
        keys[place], before = max(before, min(held, key)), held
    return True
