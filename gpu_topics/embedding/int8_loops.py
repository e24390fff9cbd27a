"""Everything between the int8 matrix products, fused into one pass over each product's sums.

A token's values are stored as bytes `q` with its own `step` and `low`, and stand for
`low + step * q`. So nothing in a token's result depends on the other texts of its batch.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from gpu_topics.runtime.jit import compiled, inlined
from gpu_topics.runtime.lanes import (
    WIDE,
    exp2,
    largest,
    load_wide,
    maximum,
    minimum,
    smallest,
    spread_wide,
    store,
    total,
)

QUERIES = 4  # attended at once; by two registers of keys, they fill the multiply-add pipelines
PANEL = 2 * WIDE
HUGE = 1e30
# GELU in the tanh form that cuBLAS also uses: x / (1 + 2 ** (x * (LINEAR + CUBIC * x * x))).
GELU_LINEAR = -2 * math.sqrt(2 / math.pi) * math.log2(math.e)
GELU_CUBIC = 0.044715 * GELU_LINEAR


class Quantized(NamedTuple):
    values: np.ndarray  # uint8 (tokens, inputs)
    ranges: np.ndarray  # float32 (tokens, 2): step and low


class Product(NamedTuple):
    """A linear layer's output, before the tokens' ranges and the bias are applied."""

    sums: np.ndarray  # float32 (tokens, outputs): bytes times weights
    ranges: np.ndarray
    terms: np.ndarray  # float32 (2, outputs): the sum of each output's weights, and its bias


@compiled
def add_residual(x: np.ndarray, product: Product) -> None:
    sums, ranges, terms = product
    for row in range(len(x)):
        step, low = ranges[row, 0], ranges[row, 1]
        for at in range(0, x.shape[1], WIDE):
            store(x, row, at, load_wide(x, row, at) + _restore(sums, row, at, step, low, terms))


@compiled
def normalize_rows(x: np.ndarray, norm: np.ndarray, epsilon: float, out: Quantized) -> None:
    """LayerNorm in place, and into `out`. `norm` has the scales and the shifts as its rows."""
    width = x.shape[1]
    values, ranges = out
    for row in range(len(x)):
        summed = squares = spread_wide(0)
        for at in range(0, width, WIDE):
            summed = summed + load_wide(x, row, at)
        mean = total(summed) / np.float32(width)
        for at in range(0, width, WIDE):
            centred = load_wide(x, row, at) - mean
            squares = squares + centred * centred
        factor = 1 / math.sqrt(total(squares) / width + epsilon)
        lows, highs = spread_wide(HUGE), spread_wide(-HUGE)
        for at in range(0, width, WIDE):
            standard = (load_wide(x, row, at) - mean) * factor
            result = standard * load_wide(norm, 0, at) + load_wide(norm, 1, at)
            store(x, row, at, result)
            lows, highs = minimum(lows, result), maximum(highs, result)
        _quantize_row(x, row, lows, highs, values, ranges)


@compiled
def apply_gelu(product: Product, tokens: int, out: Quantized) -> None:
    sums, ranges, terms = product
    values, out_ranges = out
    for row in range(tokens):
        step, low = ranges[row, 0], ranges[row, 1]
        lows, highs = spread_wide(HUGE), spread_wide(-HUGE)
        for at in range(0, sums.shape[1], WIDE):
            x = _restore(sums, row, at, step, low, terms)
            result = x / (exp2(x * (x * x * GELU_CUBIC + GELU_LINEAR)) + 1)
            store(sums, row, at, result)
            lows, highs = minimum(lows, result), maximum(highs, result)
        _quantize_row(sums, row, lows, highs, values, out_ranges)


@compiled
def attend_windows(
    product: Product, offsets: np.ndarray, heads: int, bias: np.ndarray, out: Quantized
) -> None:
    """Attention within each window, whose tokens run from one offset to the next.

    Args:
        product: Queries, keys and values side by side, with the queries scaled for powers of 2.
        bias: Empty, or (heads, distances) with distance 0 in the middle and `PANEL` to spare.
    """
    sums, ranges, terms = product
    values, out_ranges = out
    width = sums.shape[1] // 3
    size = width // heads
    room = -(-np.diff(offsets).max() // PANEL) * PANEL
    # Both products read their right side in panels, one after another.
    keys, contents = _zeros(room // PANEL * size, PANEL), _zeros(size // PANEL * room, PANEL)
    queries, key, mask = _zeros(room, size), _zeros(1, size), _zeros(1, room)
    scores, mixed = _zeros(QUERIES, room), _zeros(room, width)
    shares = np.empty(QUERIES, np.float32)
    for window in range(len(offsets) - 1):
        start, length = offsets[window], offsets[window + 1] - offsets[window]
        padded = -(-length // PANEL) * PANEL
        for token in range(padded):
            mask[0, token] = 0 if token < length else -HUGE
        for head in range(heads):
            for token in range(length):
                row, first = start + token, np.uint64(token // PANEL * size)
                step, low = ranges[row, 0], ranges[row, 1]
                for at in range(0, size, WIDE):
                    column = head * size + at
                    store(queries, token, at, _restore(sums, row, column, step, low, terms))
                    store(key, 0, at, _restore(sums, row, column + width, step, low, terms))
                    content = _restore(sums, row, column + 2 * width, step, low, terms)
                    store(contents, at // PANEL * room + token, at % PANEL, content)
                for index in range(np.uint64(size)):
                    keys[first + index, np.uint64(token % PANEL)] = key[0, index]
            for query in range(0, length, QUERIES):
                for at in range(0, padded, PANEL):
                    _multiply(queries, query, keys, at // PANEL * size, size, scores, 0, at)
                for row in range(QUERIES):
                    origin = bias.shape[1] // 2 - query - row
                    shares[row] = _exponentiate(scores, row, padded, mask, bias, head, origin)
                for at in range(0, size, PANEL):
                    column = head * size + at
                    _multiply(scores, 0, contents, at // PANEL * room, length, mixed, query, column)
                for row in range(QUERIES):
                    for at in range(head * size, (head + 1) * size, WIDE):
                        store(
                            mixed, query + row, at, load_wide(mixed, query + row, at) * shares[row]
                        )
        for token in range(length):
            lows, highs = spread_wide(HUGE), spread_wide(-HUGE)
            for at in range(0, width, WIDE):
                result = load_wide(mixed, token, at)
                lows, highs = minimum(lows, result), maximum(highs, result)
            _quantize_row(mixed, token, lows, highs, values[start:], out_ranges[start:])


@inlined
def _restore(
    sums: np.ndarray, row: int, at: int, step: float, low: float, terms: np.ndarray
) -> Any:
    constant = load_wide(terms, 0, at) * low + load_wide(terms, 1, at)
    return load_wide(sums, row, at) * step + constant


@inlined
def _quantize_row(
    x: np.ndarray, row: int, lows: Any, highs: Any, values: np.ndarray, ranges: np.ndarray
) -> None:
    low = smallest(lows)
    step = max(largest(highs) - low, np.float32(1 / HUGE)) / np.float32(255)
    ranges[row, 0], ranges[row, 1] = step, low
    factor = np.float32(1) / step
    for at in range(0, x.shape[1], WIDE):
        store(values, row, at, (load_wide(x, row, at) - low) * factor + 0.5)


@inlined
def _exponentiate(
    scores: np.ndarray,
    row: int,
    padded: int,
    mask: np.ndarray,
    bias: np.ndarray,
    head: int,
    origin: int,
) -> float:
    """Softmax's numerators in place. Returns one over their sum."""
    highs, summed = spread_wide(-HUGE), spread_wide(0)
    for at in range(0, padded, WIDE):
        score = load_wide(scores, row, at) + load_wide(mask, 0, at)
        if len(bias):
            score = score + load_wide(bias, head, origin + at)
        store(scores, row, at, score)
        highs = maximum(highs, score)
    high = largest(highs)
    for at in range(0, padded, WIDE):
        # Smaller weights would change no sum, and their products could be slow subnormals.
        weight = exp2(maximum(load_wide(scores, row, at) - high, -60))
        store(scores, row, at, weight)
        summed = summed + weight
    return np.float32(1) / total(summed)


@inlined
def _multiply(
    left: np.ndarray,
    left_row: int,
    right: np.ndarray,
    right_row: int,
    depth: int,
    out: np.ndarray,
    row: int,
    column: int,
) -> None:
    """`QUERIES` rows of `left` times `depth` rows of the panel `right`, summed in registers."""
    a0 = a1 = b0 = b1 = c0 = c1 = d0 = d1 = spread_wide(0)
    for k in range(depth):
        first, second = load_wide(right, right_row + k, 0), load_wide(right, right_row + k, WIDE)
        a, b = left[np.uint64(left_row), k], left[np.uint64(left_row + 1), k]
        c, d = left[np.uint64(left_row + 2), k], left[np.uint64(left_row + 3), k]
        a0, a1, b0, b1 = a0 + first * a, a1 + second * a, b0 + first * b, b1 + second * b
        c0, c1, d0, d1 = c0 + first * c, c1 + second * c, d0 + first * d, d1 + second * d
    store(out, row, column, a0)
    store(out, row, column + WIDE, a1)
    store(out, row + 1, column, b0)
    store(out, row + 1, column + WIDE, b1)
    store(out, row + 2, column, c0)
    store(out, row + 2, column + WIDE, c1)
    store(out, row + 3, column, d0)
    store(out, row + 3, column + WIDE, d1)


@compiled
def _zeros(rows: int, columns: int) -> np.ndarray:
    """Starts on a cache line, so that no load spans two."""
    room = np.zeros(rows * columns + 16, np.float32)
    skip = -np.int64(room.ctypes.data) % 64 // 4
    return room[skip : skip + rows * columns].reshape(rows, columns)
