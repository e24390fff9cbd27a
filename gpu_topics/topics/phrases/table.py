"""The candidates for titles, counted by leaf, so that any grouping can be titled with no text."""

from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_matrix, vstack

from gpu_topics.corpus.chunks import number_strings, offsets_of, split_chunks, string_buffers
from gpu_topics.runtime.arrays import make_membership
from gpu_topics.runtime.device import Device

HOST = Device()  # the tables are small


class Phrases(NamedTuple):
    """The counts are of distinct texts, among a sample of each leaf's.

    Attributes:
        entries: For each phrase its `spelling`; its `key`, which is the keys of its words between
            spaces; the `cost` of its function words, and of being a fragment; and for a few, the
            encoder's `vector` in int8.
    """

    sampled: np.ndarray  # (leaves,)
    entries: pa.Table
    counts: csr_matrix  # (leaves, phrases)
    words: pa.LargeStringArray  # keys
    word_counts: csr_matrix  # (leaves, words)

    def get_column(self, name: str) -> pa.Array:
        return self.entries[name].combine_chunks()

    def add_leaves(self, adder: csr_matrix) -> Self:
        """With a leaf for each row of `adder`, which marks the leaves that it is the sum of."""
        return self._replace(
            sampled=adder @ self.sampled,
            counts=(adder @ self.counts).sorted_indices(),
            word_counts=(adder @ self.word_counts).sorted_indices(),
        )

    def take(self, kept: np.ndarray) -> Self:
        """Only these phrases, and their words."""
        used = split_chunks(self.get_column("key").take(kept)).distinct
        words = np.flatnonzero(pc.is_in(self.words, used).to_numpy(zero_copy_only=False))
        return self._replace(
            entries=self.entries.take(kept),
            counts=self.counts[:, kept],
            words=self.words.take(words),
            word_counts=self.word_counts[:, words],
        )

    def list_words(self) -> np.ndarray:
        """(phrases + 1, places): each one's distinct words, padded with -1. The last has none."""
        keys = split_chunks(self.get_column("key"))
        ids = np.append(
            pc.index_in(keys.distinct, self.words).fill_null(-1).to_numpy()[keys.ids], -1
        )
        offsets = np.append(keys.offsets, keys.offsets[-1])
        places = offsets[:-1, None] + np.arange(np.diff(offsets).max(initial=1))
        words = np.sort(ids[np.where(places < offsets[1:, None], places, -1)])
        return np.sort(np.where(np.diff(words, prepend=-1) > 0, words, -1))

    def read_vectors(self, chosen: np.ndarray, dimension: int) -> np.ndarray:
        """A float32 row for each phrase; zeros for -1 and where there is no vector."""
        stored = self.get_column("vector").take(pa.array(chosen, mask=chosen < 0))
        data, offsets = string_buffers(stored.view(pa.large_string()))
        vectors = np.zeros((len(chosen), dimension), np.float32)
        vectors[np.diff(offsets) > 0] = data[: offsets[-1]].view(np.int8).reshape(-1, dimension)
        return vectors

    def with_vectors(self, spellings: pa.Array, vectors: pa.Array) -> Self:
        """Phrases that lack a vector get the one of their spelling, if it is among these."""
        found = vectors.take(pc.index_in(self.get_column("spelling"), spellings))
        column = pc.coalesce(self.get_column("vector"), found)
        return self._replace(
            entries=self.entries.drop_columns("vector").append_column("vector", column)
        )


def make_entries(spellings: pa.Array, keys: pa.Array, costs: np.ndarray) -> pa.Table:
    vectors = pa.nulls(len(keys), pa.large_binary())
    columns = {"spelling": spellings, "key": keys, "cost": costs.astype(np.float32)}
    return pa.table({**columns, "vector": vectors})


def pack_vectors(vectors: np.ndarray) -> pa.Array:
    """For the column "vector". Only their directions matter."""
    scaled = 127 * vectors / np.abs(vectors).max(axis=1, keepdims=True).clip(min=1e-20)
    offsets = offsets_of([vectors.shape[1]] * len(vectors))
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(np.rint(scaled).astype(np.int8).tobytes())]
    return pa.Array.from_buffers(pa.large_binary(), len(vectors), buffers)


def stack_phrases(first: Phrases, second: Phrases) -> Phrases:
    """The leaves of `first`, and then those of `second`."""
    entries = pa.concat_tables([first.entries, second.entries])
    lower = pc.utf8_lower(entries["spelling"].combine_chunks())
    words = pa.concat_arrays([first.words, second.words])
    phrases, counts = _stack_columns(lower, first.counts, second.counts)
    distinct, word_counts = _stack_columns(words, first.word_counts, second.word_counts)
    sampled = np.concatenate([first.sampled, second.sampled])
    both = Phrases(sampled, entries.take(phrases), counts, words.take(distinct), word_counts)
    return both.with_vectors(second.get_column("spelling"), second.get_column("vector"))


def _stack_columns(
    names: pa.Array, first: csr_matrix, second: csr_matrix
) -> tuple[np.ndarray, csr_matrix]:
    """Where each distinct name first is, and both matrices' rows with a column for each."""
    columns, firsts = number_strings(names)
    parts = zip((first, second), np.split(columns, [first.shape[1]]), strict=True)
    return firsts, vstack(
        [part @ make_membership(own, len(firsts)).T for part, own in parts], "csr"
    )
