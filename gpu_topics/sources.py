"""Where the vectors of a corpus come from: the caller's embeddings, or an encoder."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import pyarrow as pa

from gpu_topics.arrays import batches
from gpu_topics.chunks import Chunks
from gpu_topics.corpus import Corpus
from gpu_topics.device import Array, Device
from gpu_topics.embedding import Encoder
from gpu_topics.landmarks import Assignment, Landmarks, assign
from gpu_topics.vectors import unit_vectors


class VectorSource(Protocol):
    @property
    def dimension(self) -> int: ...

    def read(self, positions: np.ndarray) -> Array:
        """Unit vectors on the device for the texts at these ascending positions."""


@dataclass
class GivenVectors:
    matrix: Any  # NumPy, memory-mapped, torch or CuPy
    rows: np.ndarray  # the matrix's row for each text
    device: Device

    @property
    def dimension(self) -> int:
        return self.matrix.shape[1]

    def read(self, positions: np.ndarray) -> Array:
        is_whole = len(positions) == len(self.matrix)
        return unit_vectors(self.matrix, self.device, None if is_whole else self.rows[positions])


@dataclass
class EncodedVectors:
    encoder: Encoder
    texts: pa.LargeStringArray
    max_windows: int
    chunks: Chunks | None = None
    cut: int = 0  # texts read so far that passed `max_windows`

    @property
    def dimension(self) -> int:
        return self.encoder.dimension

    def read(self, positions: np.ndarray) -> Array:
        is_whole = len(positions) == len(self.texts)
        texts, chunks = (
            (self.texts, self.chunks) if is_whole else (self.texts.take(positions), None)
        )
        vectors, cut = self.encoder.encode(texts, max_windows=self.max_windows, chunks=chunks)
        self.cut += cut
        return vectors


class KeptVectors:
    """A source that keeps a host copy of all that is read from it."""

    def __init__(self, source: VectorSource, count: int, device: Device) -> None:
        self.source, self.device, self.dimension = source, device, source.dimension
        self.kept = np.zeros((count + 1, source.dimension), device.vector_dtype)

    def read(self, positions: np.ndarray) -> Array:
        vectors = self.source.read(positions)
        self.kept[positions] = self.device.to_host(vectors)
        return vectors

    def for_rows(self, corpus: Corpus) -> np.ndarray:
        """A vector for each input row. Blank rows, text -1, get the spare row of zeros."""
        return self.kept[corpus.text_of_row]


def read_in_batches(source: VectorSource, positions: np.ndarray, device: Device) -> Iterator[Array]:
    step = device.rows_per_batch(4 * source.dimension)
    return (source.read(positions[part]) for part in batches(len(positions), step))


def assign_in_batches(
    source: VectorSource, positions: np.ndarray, landmarks: Landmarks, device: Device
) -> Assignment:
    """Assigns any number of texts in bounded memory."""
    parts = [Assignment(np.zeros(0, np.int32), np.zeros(0, np.float32))]
    parts += (assign(v, landmarks, device) for v in read_in_batches(source, positions, device))
    return Assignment(*map(np.concatenate, zip(*parts, strict=True)))
