"""Finds a user's words and phrases among tokens."""

import numpy as np
import pyarrow.compute as pc

from gpu_topics.corpus.chunks import Chunks
from gpu_topics.terms.keys import term_keys
from gpu_topics.terms.settings import TermSettings
from gpu_topics.terms.strings import find_rows


def find_phrases(
    tokens: Chunks, entries: Chunks, settings: TermSettings
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The first and last position of each use of an entry, in any inflection, and which entry.

    Of uses that overlap, the one that starts first is taken, and then the longest.
    """
    known = pc.dictionary_encode(term_keys(entries.distinct, settings))
    wanted = known.indices.to_numpy()[entries.ids].astype(np.int64)
    keys = pc.index_in(term_keys(tokens.distinct, settings), known.dictionary)
    key_of_token = keys.fill_null(-1).to_numpy()
    starts, lengths = entries.offsets[:-1], np.diff(entries.offsets)
    longer = np.flatnonzero(lengths)
    firsts = np.flatnonzero(np.isin(key_of_token, wanted[starts[longer]])[tokens.ids])
    ends = tokens.offsets[find_rows(tokens, firsts) + 1]

    # All entries are walked at once, as a trie: a node is the number of a distinct prefix.
    entry_of_use = np.full(len(firsts), -1)
    uses, use_nodes = np.arange(len(firsts)), np.zeros(len(firsts), np.int64)
    entry_nodes = np.zeros(len(longer), np.int64)
    for depth in range(lengths.max(initial=0)):
        goes_on = lengths[longer] > depth
        longer = longer[goes_on]
        steps = entry_nodes[goes_on] << 32 | wanted[starts[longer] + depth]
        edges, entry_nodes = np.unique(steps, return_inverse=True)
        fits = firsts[uses] + depth < ends[uses]
        uses = uses[fits]
        steps = use_nodes[fits] << 32 | key_of_token[tokens.ids[firsts[uses] + depth]]
        use_nodes = np.searchsorted(edges, steps).clip(max=len(edges) - 1)
        fits = edges[use_nodes] == steps
        uses, use_nodes = uses[fits], use_nodes[fits]
        entry_of_node = np.full(len(edges), -1)
        is_complete = lengths[longer] == depth + 1
        entry_of_node[entry_nodes[is_complete]] = longer[is_complete]
        found = entry_of_node[use_nodes]
        entry_of_use[uses[found >= 0]] = found[found >= 0]

    firsts, entry_of_use = firsts[entry_of_use >= 0], entry_of_use[entry_of_use >= 0]
    lasts = firsts + lengths[entry_of_use] - 1
    is_taken = _choose_spans(firsts, lasts)
    return firsts[is_taken], lasts[is_taken], entry_of_use[is_taken]


def _choose_spans(firsts: np.ndarray, lasts: np.ndarray) -> np.ndarray:
    """The first span, the next one that starts after it, and so on, by jumps that double."""
    jumps = np.append(np.searchsorted(firsts, lasts + 1), len(firsts))
    is_taken = np.arange(len(jumps)) == 0
    while jumps[0] < len(firsts):
        is_taken[jumps[is_taken]] = True
        jumps = jumps[jumps]
    return is_taken[:-1]
