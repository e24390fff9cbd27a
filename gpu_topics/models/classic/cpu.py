"""kernels/e_step.cu on a CPU. The results do not depend on the number of threads."""

import math
from itertools import pairwise
from typing import Any

import numpy as np
from numpy import float32

from gpu_topics.runtime.jit import compiled, inlined
from gpu_topics.runtime.lanes import (
    LANES,
    largest,
    load,
    maximum,
    prefetch,
    spread,
    store,
    total,
)
from gpu_topics.runtime.threads import thread_count, thread_pool

LEAST_SHARE = 1e-9  # these three are explained in the kernel
LEAST_WEIGHT = 1e-14
NEGLIGIBLE_COUNT = 1e-7
WORK_PER_TASK = 1 << 20  # multiplications; fewer are not worth waking a thread for
AHEAD = 8  # entries, whose rows are fetched from memory while these are worked on
TASKS_PER_THREAD = 4  # documents differ in the sweeps that they need


def run(
    documents: Any,
    table: np.ndarray,
    prior: np.ndarray,
    is_variational: bool,
    sweeps: int,
    tolerance: float,
    topic_counts: np.ndarray,
    collects: bool,
) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    rows, width = topic_counts.shape
    weights, scores = np.empty_like(topic_counts), np.empty(rows)
    ratios = np.empty_like(documents.counts)
    term_counts = np.zeros(table.shape, float32) if collects else None
    work = documents.indptr + 4 * np.arange(rows + 1)
    tasks = 1 + int(work[-1]) * width // WORK_PER_TASK
    threads = min(tasks, thread_count())
    tasks = min(tasks, TASKS_PER_THREAD * threads)
    edges = np.searchsorted(work, np.arange(tasks + 1) * work[-1] // tasks)
    model = (table, prior[None], is_variational, sweeps, float32(tolerance))

    def infer(rows: tuple[int, int]) -> None:
        infer_rows(*rows, *documents, *model, topic_counts, weights, ratios, scores)

    def collect(terms: tuple[int, int]) -> None:
        collect_terms(*terms, *documents[:2], ratios, weights, table, term_counts)

    with thread_pool() as map_tasks:
        map_tasks(infer, pairwise(edges))
        if collects and len(ratios):
            sample = np.sort(documents.indices[:: 1 + len(ratios) // 4096])
            cuts = sample[np.arange(1, threads) * len(sample) // threads].tolist()
            map_tasks(collect, pairwise([0, *cuts, len(table)]))
    return weights, scores, term_counts


@compiled
def infer_rows(
    first: int,
    last: int,
    indptr: np.ndarray,
    indices: np.ndarray,
    counts: np.ndarray,
    table: np.ndarray,
    prior: np.ndarray,
    is_variational: bool,
    sweeps: int,
    tolerance: float,
    topic_counts: np.ndarray,
    weights: np.ndarray,
    ratios: np.ndarray,
    scores: np.ndarray,
) -> None:
    width = topic_counts.shape[1]
    sums = np.zeros((1, width), float32)
    log_gammas = np.empty(width)
    for topic in range(width):
        log_gammas[topic] = math.lgamma(np.float64(prior[0, topic]))
    for row in range(first, last):
        start, end = indptr[row], indptr[row + 1]
        score, is_settled = 0.0, start == end
        for sweep in range(1, sweeps + 1):
            is_last = is_settled or sweep == sweeps
            length = weigh(topic_counts, prior, is_variational, weights, row)
            if is_last and is_variational:
                for topic in range(width):
                    count = np.float64(topic_counts[row, topic])
                    if count > NEGLIGIBLE_COUNT:
                        score += math.lgamma(prior[0, topic] + count) - log_gammas[topic]
                        score -= count * math.log(weights[row, topic])
            if start == end:
                break
            share_out(start, end, indices, counts, table, weights, row, ratios, sums, sweep == 1)
            change = spread(0)
            for at in range(0, width, LANES):
                updated = load(sums, 0, at) * load(weights, row, at)
                step = updated - load(topic_counts, row, at)
                change = change + maximum(step, 0 - step)
                store(topic_counts, row, at, updated)
                store(sums, 0, at, spread(0))
            if is_last:
                break
            is_settled = total(change) < tolerance * length
        scores[row] = score + log_likelihood(counts[start:end], ratios[start:end])


@compiled(fastmath=True)
def log_likelihood(counts: np.ndarray, ratios: np.ndarray) -> float32:
    """In arithmetic that vectorizes, which a call to `log` does not."""
    score = float32(0)
    for entry in range(len(counts)):
        bits = float32(counts[entry] / ratios[entry]).view(np.int32)
        exponent = np.int32(np.int32(bits - 0x3F3504F3) >> 23)  # leaves a mantissa within √2 of 1
        mantissa = np.int32(bits - np.int32(exponent << 23)).view(float32)
        t = (mantissa - float32(1)) / (mantissa + float32(1))
        series = float32(2 / 3) + t * t * (float32(2 / 5) + t * t * float32(2 / 7))
        log = float32(exponent) * float32(math.log(2)) + t * (float32(2) + t * t * series)
        score += counts[entry] * log
    return score


@inlined
def weigh(
    topic_counts: np.ndarray, prior: np.ndarray, is_variational: bool, weights: np.ndarray, row: int
) -> float32:
    """Sets a row's weights from its counts, and returns the sum of those."""
    width = topic_counts.shape[1]
    lengths = peaks = spread(0)
    for at in range(0, width, LANES):
        lengths = lengths + load(topic_counts, row, at)
        peaks = maximum(peaks, load(topic_counts, row, at) + load(prior, 0, at))
    length = total(lengths)
    if not is_variational:
        scale = 1 / maximum(length, 1e-30)
        for at in range(0, width, LANES):
            store(weights, row, at, maximum(load(topic_counts, row, at) * scale, LEAST_SHARE))
        return length
    peak_factor, peak_exponent = exp_digamma(spread(largest(peaks)))
    scale = 1 / peak_factor
    for at in range(0, width, LANES):
        factor, exponent = exp_digamma(load(topic_counts, row, at) + load(prior, 0, at))
        weight = factor * scale * exp_below_zero(peak_exponent - exponent)
        store(weights, row, at, maximum(weight, LEAST_WEIGHT))
    return length


@inlined
def exp_digamma(x: Any) -> tuple[Any, Any]:
    """exp(digamma(x)) is factor * exp(-exponent)."""
    z, product = x + 3.5, x * (x + 3)
    inverse = 1 / z
    square = inverse * inverse
    factor = z + inverse * (1 / 24 + square * (-37 / 5760 + square * (10313 / 2903040)))
    return factor, (2 * x + 3) * (1 / product + 1 / (product + 2))


@inlined
def exp_below_zero(x: Any) -> Any:
    """The 32nd power of a Taylor series. What would fall below LEAST_WEIGHT is cut off."""
    t = maximum(x, -33) * (1 / 32)
    power = 1 / 24 + t * (1 / 120 + t * (1 / 720 + t * (1 / 5040)))
    power = 1 + t * (1 + t * (1 / 2 + t * (1 / 6 + t * power)))
    for _ in range(5):
        power = power * power
    return power


@inlined
def share_out(
    start: int,
    end: int,
    indices: np.ndarray,
    counts: np.ndarray,
    table: np.ndarray,
    weights: np.ndarray,
    row: int,
    ratios: np.ndarray,
    sums: np.ndarray,
    is_cold: bool,
) -> None:
    """Adds each term's row of the table to `sums`, times its count over its likelihood.

    Four terms go together, so that their chains of multiplications overlap.
    """
    width, final = table.shape[1], end - 1
    for entry in range(start, end, 4):
        e0, e1 = np.uint64(entry), np.uint64(min(entry + 1, final))
        e2, e3 = np.uint64(min(entry + 2, final)), np.uint64(min(entry + 3, final))
        t0, t1, t2, t3 = indices[e0], indices[e1], indices[e2], indices[e3]
        if is_cold:
            for later in range(entry + AHEAD, min(entry + AHEAD + 4, len(indices))):
                fetch_row(table, indices[np.uint64(later)])
        p0 = p1 = p2 = p3 = spread(0)
        for at in range(0, width, LANES):
            weight = load(weights, row, at)
            p0, p1 = p0 + weight * load(table, t0, at), p1 + weight * load(table, t1, at)
            p2, p3 = p2 + weight * load(table, t2, at), p3 + weight * load(table, t3, at)
        r0, r1 = counts[e0] / total(p0), counts[e1] / total(p1)
        r2, r3 = counts[e2] / total(p2), counts[e3] / total(p3)
        ratios[e0], ratios[e1], ratios[e2], ratios[e3] = r0, r1, r2, r3
        if entry + 3 > final:  # the last term stands in for those past the end
            r1, r2, r3 = r1 * (entry < final), r2 * (entry + 1 < final), float32(0)
        for at in range(0, width, LANES):
            pair = r0 * load(table, t0, at) + r1 * load(table, t1, at)
            four = pair + r2 * load(table, t2, at) + r3 * load(table, t3, at)
            store(sums, 0, at, load(sums, 0, at) + four)


@inlined
def fetch_row(matrix: np.ndarray, row: int) -> None:
    for at in range(0, matrix.shape[1], 2 * LANES):
        prefetch(matrix, row, at)


@compiled
def collect_terms(
    first: int,
    last: int,
    indptr: np.ndarray,
    indices: np.ndarray,
    ratios: np.ndarray,
    weights: np.ndarray,
    table: np.ndarray,
    term_counts: np.ndarray,
) -> None:
    """The topic counts of a range of terms. Each has one writer, which adds in document order."""
    width = table.shape[1]
    for row in range(len(weights)):
        entry, end = indptr[row], indptr[row + 1]
        beyond = end if first else entry
        while entry < beyond:  # bisects for the first term of the range
            middle = (entry + beyond) >> 1
            is_before = indices[np.uint64(middle)] < first
            entry, beyond = (middle + 1, beyond) if is_before else (entry, middle)
        while entry < end and indices[np.uint64(entry)] < last:
            term, ratio = indices[np.uint64(entry)], ratios[np.uint64(entry)]
            later = indices[np.uint64(min(entry + AHEAD, len(indices) - 1))]
            if first <= later < last:
                fetch_row(term_counts, later)
            for at in range(0, width, LANES):
                added = load(term_counts, term, at) + ratio * load(weights, row, at)
                store(term_counts, term, at, added)
            entry += 1
    for term in range(first, last):
        for at in range(0, width, LANES):
            store(term_counts, term, at, load(term_counts, term, at) * load(table, term, at))
