"""Small steps on Arrow strings and on sequences of them."""

from collections.abc import Callable, Iterable
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpu_topics.corpus.chunks import Chunks, expand, map_strings, number_strings, offsets_of

Strings: TypeAlias = pa.LargeStringArray

SPACE = pa.scalar(" ", pa.large_string())


def to_strings(items: Iterable[str]) -> Strings:
    return pa.array(list(items), pa.large_string())


def is_listed(strings: Strings, members: Iterable[str]) -> np.ndarray:
    return np.array(pc.is_in(strings, to_strings(members)))


def matches(strings: Strings, pattern: str) -> np.ndarray:
    if len(strings) == 0:  # Unicode classes take milliseconds to compile
        return np.zeros(0, bool)
    return np.array(map_strings(lambda block: pc.match_substring_regex(block, pattern), strings))


def replace_all(strings: Strings, rules: Iterable[tuple[str, str]]) -> Strings:
    for pattern, replacement in rules:
        strings = pc.replace_substring_regex(strings, pattern, replacement)
    return strings


def rewrite_where(
    strings: Strings, chosen: pa.BooleanArray, rewrite: Callable[[Strings], Strings]
) -> Strings:
    """Spares the strings that are not chosen a costly step."""
    if chosen.true_count == 0:
        return strings
    return pc.replace_with_mask(strings, chosen, rewrite(strings.filter(chosen)))


def compose(outer: Chunks, inner: Chunks) -> Chunks:
    """The sequences of `outer`, with each distinct string replaced by its sequence in `inner`."""
    return Chunks(inner.distinct, *expand(outer, inner.ids, inner.offsets))


def keep_strings(sequences: Chunks, kept: np.ndarray) -> Chunks:
    """Without the distinct strings that are not `kept`."""
    new_ids = np.arange(np.count_nonzero(kept), dtype=np.int32)
    return compose(sequences, Chunks(sequences.distinct.filter(kept), new_ids, offsets_of(kept)))


def keep_places(sequences: Chunks, kept: np.ndarray) -> Chunks:
    """Without the positions that are not `kept`."""
    return Chunks(sequences.distinct, sequences.ids[kept], offsets_of(kept)[sequences.offsets])


def put_strings(sequences: Chunks, places: np.ndarray, strings: Strings) -> Chunks:
    """With these strings at these positions. They get new ids, even if they are there already."""
    if len(places) == 0:
        return sequences
    new_ids, firsts = number_strings(strings)
    ids = sequences.ids.copy()
    ids[places] = len(sequences.distinct) + new_ids
    distinct = pa.concat_arrays([sequences.distinct, strings.take(firsts)])
    return Chunks(distinct, ids, sequences.offsets)


def join_sequences(sequences: Chunks) -> Strings:
    lists = pa.LargeListArray.from_arrays(sequences.offsets, sequences.distinct.take(sequences.ids))
    return pc.binary_join(lists, SPACE)


def find_rows(sequences: Chunks, places: np.ndarray) -> np.ndarray:
    """The sequence that each position is in."""
    return np.searchsorted(sequences.offsets, places, side="right") - 1
