"""Runs a model over texts: in slabs, in batches by token budget, pooling each text's windows."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from numbers import Integral
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse

from gpu_topics.corpus.chunks import offsets_of
from gpu_topics.embedding.backend import CPU_BATCH_TOKENS, Backend, Windows
from gpu_topics.embedding.math_threads import one_math_thread
from gpu_topics.embedding.options import Provenance
from gpu_topics.runtime.device import Array, Device
from gpu_topics.runtime.device.base import BATCH_SHARE
from gpu_topics.runtime.errors import ArgumentError, InputError, spell_argument
from gpu_topics.runtime.progress import progress_bar
from gpu_topics.runtime.threads import iterate_threads, thread_count

DEFAULT_MAX_WINDOWS = 8

WORK_PER_TEXT_BYTE = 32  # bytes of chunks, tokens and vectors while a slab is worked on
TEXT_OVERHEAD = 96  # a text's vectors, counted in bytes of text
FIRST_SLAB_BYTES = 1 << 22
SLABS_AHEAD = 3  # tokenized on threads while the device embeds
MAX_BATCH_WINDOWS = 1 << 15  # attention kernels put the batch on a grid axis of 65,535
EFFICIENT_TOKENS = 1 << 14  # enough work to hide a batch's kernel launches


class Embedded(NamedTuple):
    vectors: Array  # (texts, dimension), unit length, on the device
    cut: int  # texts longer than `max_windows` windows


@dataclass(frozen=True)
class Encoder:
    """A loaded model on a device.

    Attributes:
        name: What `load_encoder` takes to load it again; None for a model given as an object.
        truncate_dim: Only so many of the model's first dimensions are used.
    """

    name: str | None
    backend: Backend
    device: Device
    truncate_dim: int | None = None

    @property
    def dimension(self) -> int:
        return self.truncate_dim or self.backend.dimension

    @property
    def fingerprint(self) -> str:
        """Changes with the weights, tokenizer, settings and precision; not with `max_windows`."""
        return f"{self.backend.fingerprint}-{self.dimension}"

    @property
    def provenance(self) -> Provenance:
        backend = self.backend
        return Provenance(backend.identity, backend.revision, backend.precision, backend.prompt)

    def encode(
        self,
        texts: pa.LargeStringArray,
        *,
        max_windows: int = DEFAULT_MAX_WINDOWS,
    ) -> Embedded:
        """One vector for each text: the mean of its first windows, weighted by their tokens.

        Args:
            max_windows: With 1, a text is truncated as sentence-transformers would.
        """
        if not isinstance(max_windows, Integral) or max_windows < 1:
            raise ArgumentError(
                "max_windows", f"must be a whole number from 1 up, not {max_windows!r}"
            )
        xp, dtype = self.device.xp, self.device.vector_dtype
        with self.device.active(), progress_bar("Embedding", len(texts)) as advance:
            if not len(texts):
                return Embedded(xp.empty((0, self.dimension), dtype), 0)
            [whole] = self.encode_parts(texts, [slice(0, len(texts))], max_windows, advance)
        return whole

    def encode_parts(
        self,
        texts: pa.LargeStringArray,
        parts: list[slice],
        max_windows: int,
        advance: Callable[[int], None],
    ) -> Iterator[Embedded]:
        """`encode` for each of these non-empty runs of rows. No run affects another's rounding."""
        xp, dtype = self.device.xp, self.device.vector_dtype
        slabs = self._split_ahead(texts, parts, int(max_windows))
        for part in parts:
            vectors, cut = None, 0
            for rows, windows in slabs:
                pooled = self._embed_slab(windows, advance)
                if vectors is None:
                    vectors = xp.empty((part.stop - part.start, pooled.shape[1]), dtype)
                vectors[rows.start - part.start : rows.stop - part.start] = pooled
                cut += windows.cut
                if rows.stop == part.stop:
                    break
            yield Embedded(vectors, cut)

    def _split_ahead(
        self, texts: pa.Array, parts: list[slice], max_windows: int
    ) -> Iterator[tuple[slice, Windows]]:
        def split(rows: slice) -> tuple[slice, Windows]:
            return rows, self.backend.split(texts[rows], max_windows)

        costs = offsets_of(pc.binary_length(texts).to_numpy() + TEXT_OVERHEAD)
        size = self.device.rows_per_batch(WORK_PER_TEXT_BYTE)
        slabs = [slab for part in parts for slab in cut_slabs(costs, part, size)]
        return iterate_threads(split, slabs, SLABS_AHEAD)

    def _embed_slab(self, windows: Windows, advance: Callable[[int], None]) -> Array:
        device, xp = self.device, self.device.xp
        order = np.argsort(-windows.lengths, kind="stable")
        sizes = windows.lengths[order] + self.backend.extra_tokens
        done = offsets_of(sizes) * len(windows.counts) // sizes.sum()
        parts = []
        for batch, vectors in self._run_slab(windows, order, sizes):
            parts.append(device.asarray(vectors, np.float32)[:, : self.truncate_dim])
            advance(int(done[batch.stop] - done[batch.start]))
        place = np.empty_like(order)
        place[order] = np.arange(len(order))
        shares = np.maximum(windows.lengths, 1).astype(np.float32)
        # The upload waits for the device, so the host's own work comes before it.
        weights = device.csr(scipy.sparse.csr_matrix((shares, place, offsets_of(windows.counts))))
        unit = _normalize(xp.concatenate(parts), device)
        if not np.isfinite(float(unit.sum())):  # a GPU would run `all` on a single block
            raise InputError(
                "The embedding model gave NaN or infinite values. Check its weights, or try "
                f"{spell_argument('precision', 'fp32')}."
            )
        return _normalize(device.sparse_dense(weights, unit), device)

    def _run_slab(
        self, windows: Windows, order: np.ndarray, sizes: np.ndarray
    ) -> Iterator[tuple[slice, Array]]:
        budget = self.device.rows_per_batch(self.backend.bytes_per_token)
        if not self.backend.shares_cores:
            return run_batches(self.backend.embedder(windows, order), sizes, budget)
        with one_math_thread():
            embed = self.backend.embedder(windows, order)

        def embed_alone(batch: slice) -> tuple[slice, Array]:
            with one_math_thread():
                return batch, self.device.to_host(embed(batch))

        tokens = min(budget, CPU_BATCH_TOKENS)
        batches = [batch for batch, _ in run_batches(lambda batch: None, sizes, tokens)]
        room = self.device.memory_budget * BATCH_SHARE / (tokens * self.backend.bytes_per_token)
        return iterate_threads(embed_alone, batches, min(thread_count(), max(1, int(room))))


def cut_slabs(costs: np.ndarray, part: slice, size: int) -> Iterator[slice]:
    """Runs of rows that cost about `size`. The device waits for the very first, so they grow."""
    start, step = part.start, min(size, FIRST_SLAB_BYTES) if part.start == 0 else size
    while start < part.stop:
        stop = min(int(np.searchsorted(costs, costs[start] + step)), part.stop)
        yield slice(start, stop)
        start, step = stop, min(2 * step, size)


def run_batches(
    embed: Callable[[slice], Array], sizes: np.ndarray, budget: int
) -> Iterator[tuple[slice, Array]]:
    """Embeds windows of descending `sizes`, `budget` tokens at a time, or fewer if memory fails."""
    ascending = -sizes
    start = 0
    while start < len(sizes):
        size = int(sizes[start])
        stop = min(start + min(max(1, budget // size), MAX_BATCH_WINDOWS), len(sizes))
        # Windows of one size need one attention call, so stop at a change of size once it pays.
        enough = min(start + EFFICIENT_TOKENS // size, stop - 1)
        stop = min(stop, int(np.searchsorted(ascending, ascending[enough], side="right")))
        try:
            vectors = embed(slice(start, stop))
        except (MemoryError, RuntimeError) as error:
            if stop - start == 1 or not _is_out_of_memory(error):
                raise
            budget = (stop - start) * size // 2
            continue
        yield slice(start, stop), vectors
        start = stop


def _is_out_of_memory(error: Exception) -> bool:
    # torch reports a failed host allocation as a plain RuntimeError.
    phrases = ("out of memory", "can't allocate memory", "not enough memory")
    return isinstance(error, MemoryError) or any(phrase in str(error) for phrase in phrases)


def _normalize(vectors: Array, device: Device) -> Array:
    """In place. Zero rows, which static models give for unknown words, stay zero."""
    norms = device.xp.linalg.norm(vectors, axis=1, keepdims=True)
    vectors /= device.xp.maximum(norms, np.float32(1e-30))
    return vectors
