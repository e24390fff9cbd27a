"""Each topic's size and words within each period or class."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_matrix

from gpu_topics.corpus.chunks import offsets_of, row_blocks
from gpu_topics.runtime.arrays import (
    SUM_BYTES_PER_ENTRY,
    find_entry_rows,
    group_totals,
    top_in_group,
)
from gpu_topics.runtime.device import Array, Device, IntegerCsr
from gpu_topics.topics.result import Topics
from gpu_topics.topics.words.choice import WordSettings, term_factors, top_entries

WORDS = 5
UNIT = 1 << 30  # weights are held as integers, whose sums are the same in any order


class Documents(NamedTuple):
    """Row `r` has the terms `counts[text_of_row[r]]`, or none for -1."""

    membership: csr_matrix  # as in `Topics`; an empty row is an outlier where the fit had none
    text_of_row: np.ndarray
    counts: csr_matrix


class _Overall(NamedTuple):
    """The topics' own weights on the device, each row summing to `UNIT`."""

    keys: Array  # topic * terms + term, ascending, and then one above all
    shares: Array
    best_terms: Array  # padded with -1; the last row serves outliers where the fit had none


def break_down_topics(
    topics: Topics,
    documents: Documents,
    groups: csr_matrix,
    settings: WordSettings,
    device: Device,
    *,
    global_tuning: bool = True,
    evolution_tuning: bool = False,
) -> pd.DataFrame:
    """Topic, Words, Frequency and Group for each pair that has documents, by group and topic.

    Args:
        groups: (rows, groups) of 0 and 1. A row counts in each of its groups and topics.
        global_tuning: Average a pair's word weights with its topic's.
        evolution_tuning: Before that, average them with the topic's in the group before.
    """
    held = documents.membership.tocoo()
    strays = np.flatnonzero(np.diff(documents.membership.indptr) == 0)
    rows = np.append(held.row, strays)
    positions = np.append(held.col, np.full(len(strays), -1)).astype(np.int64)
    pairs = groups[rows].tocoo()
    width = groups.shape[1] + 1  # with a gap, so that no topic's first cell follows another's
    rows, keys = rows[pairs.row], positions[pairs.row] * width + pairs.col
    order = np.argsort(keys, kind="stable")
    cells, sizes = np.unique(keys[order], return_counts=True)
    texts, starts = documents.text_of_row[rows[order]], offsets_of(sizes)
    entries = offsets_of(np.append(np.diff(documents.counts.indptr), 0)[texts])[starts]

    factors = device.xp.maximum(term_factors(topics, settings, device), 0)
    overall = _overall(topics.weights, device) if global_tuning else None
    best = np.full((len(cells), WORDS), -1)
    for block in row_blocks(entries, device.rows_per_batch(4 * SUM_BYTES_PER_ENTRY)):
        part = slice(max(block.start - evolution_tuning, 0), block.stop)
        members = texts[starts[part.start] : starts[part.stop]]
        cell_of_member = np.repeat(np.arange(part.stop - part.start), sizes[part])
        counts = documents.counts[members[members >= 0]]
        data, indices, indptr = map(device.asarray, (counts.data, counts.indices, counts.indptr))
        sums = device.sum_rows(
            IntegerCsr(data, indices, indptr, counts.shape),
            device.asarray(cell_of_member[members >= 0]),
            part.stop - part.start,
        )
        frequencies = device.xp.sqrt(sums.data) if settings.square_root else sums.data
        shares = sums._replace(
            data=_shares(frequencies * factors[sums.indices], sums.indptr, device)
        )
        is_followed = np.append(np.diff(cells[part]) == 1, False) & evolution_tuning
        chosen = _best_terms(shares, is_followed, cells[part] // width, overall, device)
        best[block] = chosen[block.start - part.start :]

    table = pd.DataFrame(
        {
            "Topic": np.append(topics.ids, -1)[cells // width],
            "Words": join_terms(topics.vocabulary, best, ", ").to_pandas(),
            "Frequency": sizes,
            "Group": cells % width,
        }
    )
    return table.sort_values("Group", kind="stable", ignore_index=True)


def join_terms(vocabulary: pa.Array, terms: np.ndarray, separator: str) -> pa.Array:
    """A string for each row of `terms`, which is padded with -1."""
    offsets = offsets_of((terms >= 0).sum(axis=1))
    lists = pa.LargeListArray.from_arrays(offsets, vocabulary.take(terms[terms >= 0]))
    return pc.binary_join(lists, pa.scalar(separator, vocabulary.type))


def top_terms(weights: csr_matrix, device: Device) -> np.ndarray:
    """(rows, WORDS) columns of each row's largest weights, padded with -1."""
    return np.append(weights.indices, -1)[top_entries(weights, WORDS, device)]


def _shares(weights: Array, indptr: Array, device: Device) -> Array:
    rows = find_entry_rows(indptr, device)
    scaled = weights * (UNIT / max(float(weights.max()), 1e-30)) if len(weights) else weights
    totals = group_totals(scaled, rows, len(indptr) - 1, device)
    return (scaled * (UNIT / device.xp.maximum(totals, 1))[rows]).astype(np.int64)


def _overall(weights: csr_matrix, device: Device) -> _Overall:
    weights = weights.maximum(0).sorted_indices()
    keys = (
        find_entry_rows(weights.indptr, Device()).astype(np.int64) * weights.shape[1]
        + weights.indices
    )
    shares = _shares(weights.data.astype(np.float64), weights.indptr, Device())
    best = np.vstack([top_terms(weights, device), np.full(WORDS, -1)])
    columns = np.append(keys, np.prod(weights.shape)), np.append(shares, 0), best
    return _Overall(*map(device.asarray, columns))


def _best_terms(
    shares: IntegerCsr,
    is_followed: np.ndarray,
    topic_of_cell: np.ndarray,
    overall: _Overall | None,
    device: Device,
) -> np.ndarray:
    xp, (count, width) = device.xp, shares.shape
    cells, topics = xp.arange(count), device.asarray(topic_of_cell)
    parts = [(shares, cells)]
    if is_followed.any():
        parts.append((shares, xp.where(device.asarray(is_followed), cells + 1, -1)))
    if overall is not None:  # of the terms that a cell lacks, only its topic's best can win
        terms = overall.best_terms[topics]
        places = xp.flatnonzero(terms >= 0)
        starts = xp.searchsorted(places, xp.arange(count + 1) * WORDS)
        traces = IntegerCsr(xp.ones_like(places), terms.ravel()[places], starts, shares.shape)
        parts.append((traces, cells))
    sums = _add_rows(parts, count, device)
    rows = find_entry_rows(sums.indptr, device)
    scores = sums.data / device.asarray(1.0 + np.roll(is_followed, 1))[rows]
    if overall is not None:
        keys = topics[rows] * width + sums.indices
        places = xp.searchsorted(overall.keys, keys)
        scores += overall.shares[places] * (overall.keys[places] == keys)
    order = xp.flatnonzero(scores > 0)
    best = top_in_group(scores[order], rows[order], count, WORDS, device)
    return device.to_host(xp.concatenate([sums.indices[order], xp.full(1, -1)])[best])


def _add_rows(parts: list[tuple[IntegerCsr, Array]], count: int, device: Device) -> IntegerCsr:
    """`device.sum_rows` over several matrices, each with the groups of its rows."""
    xp = device.xp
    matrices, groups = zip(*parts, strict=True)
    sizes = xp.concatenate([xp.zeros(1, np.int64), *(xp.diff(part.indptr) for part in matrices)])
    stacked = IntegerCsr(
        xp.concatenate([part.data for part in matrices]),
        xp.concatenate([part.indices for part in matrices]),
        xp.cumsum(sizes),
        (len(sizes) - 1, matrices[0].shape[1]),
    )
    return device.sum_rows(stacked, xp.concatenate(groups), count)
