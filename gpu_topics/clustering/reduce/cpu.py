"""One epoch of the layout on a CPU: kernels/umap_epoch.cu with SIMD lanes for threads."""

from collections.abc import Iterable

import numpy as np
from numpy import float32

from gpu_topics.clustering.reduce.epoch import (
    GROUP,
    MOMENTUM_DECAY,
    NEGATIVES,
    SOFTENING,
    TINY,
    USUAL_EPOCHS,
    VARIANCE_DECAY,
    Epoch,
)
from gpu_topics.runtime.device import Device
from gpu_topics.runtime.jit import compiled
from gpu_topics.runtime.threads import thread_count, thread_pool

GROUPS_PER_TASK = 32  # fewer are not worth waking a thread for
FEWEST_EPOCHS = 100
MOVES = 10_000_000  # points times epochs, between the fewest epochs and the usual number


def default_epochs(count: int) -> int:
    return min(max(MOVES // count, FEWEST_EPOCHS), USUAL_EPOCHS)


def optimize(
    layout: np.ndarray, neighbors: np.ndarray, epochs: Iterable[Epoch], device: Device
) -> np.ndarray:
    count, dim = layout.shape
    groups = -(-count // GROUP)
    moved = np.empty_like(layout)
    moments = np.zeros((groups, 2, dim, GROUP), float32)
    tasks = min(thread_count(), -(-groups // GROUPS_PER_TASK))
    shares = [(groups * task // tasks, groups * (task + 1) // tasks) for task in range(tasks)]
    with thread_pool() as map_tasks:
        for number, epoch in enumerate(epochs):
            arguments = (layout, neighbors[number % len(neighbors)], moments, moved, *epoch)
            map_tasks(lambda task: move_groups(*task), [share + arguments for share in shares])
            layout, moved = moved, layout
    return layout


@compiled(fastmath=True)
def move_groups(
    first: int,
    last: int,
    layout: np.ndarray,
    neighbors: np.ndarray,
    moments: np.ndarray,
    moved: np.ndarray,
    a: float32,
    b: float32,
    repulsion: float32,
    step: float32,
    key: int,
) -> None:
    count, dim = layout.shape
    # One row per coordinate, so that each inner loop runs along a group and vectorizes.
    own = np.empty((dim, GROUP), float32)
    delta = np.empty((dim, GROUP), float32)
    force = np.empty((dim, GROUP), float32)
    scale = np.empty(GROUP, float32)
    for group in range(first, last):
        start = np.uint64(group * GROUP)
        size = np.uint64(min(GROUP, count - group * GROUP))
        for axis in range(dim):
            for lane in range(size):
                own[axis, lane] = layout[start + lane, axis]
                force[axis, lane] = 0
        for sample in range(len(neighbors) + NEGATIVES):
            attracts = sample < len(neighbors)
            if attracts:
                for axis in range(dim):
                    for lane in range(size):
                        other = np.uint32(neighbors[sample, start + lane])
                        delta[axis, lane] = own[axis, lane] - layout[other, axis]
            else:
                bits = random_bits(random_bits(key, group), sample - len(neighbors))
                for axis in range(dim):
                    coordinate = layout[bits * count >> 32, axis]
                    for lane in range(size):
                        delta[axis, lane] = own[axis, lane] - coordinate
            for lane in range(size):
                scale[lane] = TINY
            for axis in range(dim):
                for lane in range(size):
                    scale[lane] += delta[axis, lane] * delta[axis, lane]
            if attracts:
                for lane in range(size):
                    odds = a * power(scale[lane], b)
                    scale[lane] = -odds / (scale[lane] * (float32(1) + odds))
            else:
                for lane in range(size):
                    odds = a * power(scale[lane], b)
                    scale[lane] = repulsion / (
                        (float32(SOFTENING) + scale[lane]) * (float32(1) + odds)
                    )
            for axis in range(dim):
                for lane in range(size):
                    force[axis, lane] += scale[lane] * delta[axis, lane]
        for axis in range(dim):
            momentum, variance = moments[group, 0, axis], moments[group, 1, axis]
            for lane in range(size):
                pull = force[axis, lane]
                momentum[lane] += float32(1 - MOMENTUM_DECAY) * (pull - momentum[lane])
                variance[lane] += float32(1 - VARIANCE_DECAY) * (pull * pull - variance[lane])
                own[axis, lane] += step * momentum[lane] / np.sqrt(variance[lane] + float32(TINY))
            for lane in range(size):
                moved[start + lane, axis] = own[axis, lane]


@compiled(fastmath=True)
def power(base: float32, exponent: float32) -> float32:
    """base ** exponent to 1%, in arithmetic that vectorizes, which a call to `pow` does not.

    A float's bits, read as an integer, are its logarithm but for a bulge that a parabola fits.
    """
    bits = float32(base).view(np.int32)
    fraction = float32(np.int32(bits & 0x7FFFFF)) * float32(2.0**-23)
    log = float32(bits) * float32(2.0**-23) - float32(127)
    log = exponent * (log + float32(0.3466) * fraction * (float32(1) - fraction))
    fraction = log - np.floor(log)
    log -= float32(0.3400) * fraction * (float32(1) - fraction)
    return np.int32((log + float32(127)) * float32(2.0**23)).view(float32)


@compiled(fastmath=True)
def random_bits(key: int, counter: int) -> int:
    """`random_bits` of kernels/random.cuh."""
    bits = np.int64(key) + 0x9E3779B9 & 0xFFFFFFFF
    for salt in (0, counter):
        bits ^= salt
        bits = (bits ^ bits >> 16) * 0x85EBCA6B & 0xFFFFFFFF
        bits = (bits ^ bits >> 13) * 0xC2B2AE35 & 0xFFFFFFFF
        bits ^= bits >> 16
    return int(bits)
