"""A corpus whose texts stay on the workers. Only their hashes meet, to find the copies."""

from collections.abc import Callable
from itertools import pairwise
from operator import itemgetter
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from dask import is_dask_collection
from distributed import Client, Future

from gpu_topics.corpus import Corpus, as_texts, build_corpus, is_blank
from gpu_topics.corpus.chunks import offsets_of
from gpu_topics.distributed.job import held_warnings, share, submit
from gpu_topics.embedding.readable import drop_unreadable
from gpu_topics.embedding.shards import shard_rows, text_digest
from gpu_topics.runtime.errors import InputError
from gpu_topics.runtime.progress import log

SENT_BYTES = (1 << 16, 1 << 23)  # the least and the most text in a partition of the client's own
ENOUGH_PIECES = 64  # to keep the workers evenly busy
MOST_SHARDS_IN_PIECE = 4  # a piece tokenizes its next shard while it embeds one


class Piece(NamedTuple):
    """A run of the corpus's distinct texts."""

    texts: pa.LargeStringArray
    copies: np.ndarray


class SpreadCorpus(NamedTuple):
    """The distinct texts in first-seen order, as on a single device."""

    client: Client
    corpus: Future  # a `Corpus` with hashes in place of texts
    pieces: list[Future]
    starts: np.ndarray  # each piece's first position, and then the number of texts

    @property
    def text_count(self) -> int:
        return int(self.starts[-1])

    @property
    def spans(self) -> list[slice]:
        return [slice(*pair) for pair in pairwise(self.starts.tolist())]

    def check(self, check: Callable[[Corpus], None]) -> None:
        """Runs it on a worker, and warns or raises here."""
        for message in submit(self.client, _warnings_of, check, self.corpus).result():
            log.warning(message)

    def take(self, positions: np.ndarray) -> Future:
        """The texts at a few positions, in the order given."""
        order = np.argsort(positions, kind="stable")
        parts = np.split(positions[order], np.searchsorted(positions[order], self.starts[1:-1]))
        taken = [
            submit(self.client, _take, piece, part - start)
            for piece, part, start in zip(self.pieces, parts, self.starts, strict=False)
            if len(part)
        ]
        return submit(self.client, _join, taken, np.argsort(order))

    def keep_readable(self, marks: list[Future]) -> Self:
        """Without the texts that `marks`, an array for each piece, calls unreadable."""
        client = self.client
        sizes = np.array(client.gather([submit(client, np.count_nonzero, own) for own in marks]))
        if sizes.sum() == self.text_count:
            return self
        result = submit(client, _drop_unreadable, self.corpus, marks)
        for message in submit(client, itemgetter(1), result).result():
            log.warning(message)
        parts = zip(self.pieces, marks, sizes, strict=True)
        pieces = [submit(client, _filter, piece, own) for piece, own, size in parts if size]
        corpus = submit(client, itemgetter(0), result)
        return self._replace(corpus=corpus, pieces=pieces, starts=offsets_of(sizes[sizes > 0]))

    def in_shards(self, size: int) -> Self:
        """Cut into whole shards, so that one large partition can keep many workers busy."""
        client = self.client
        shards = client.gather([submit(client, _shards, piece, size) for piece in self.pieces])
        step = int(np.clip(sum(map(len, shards)) // ENOUGH_PIECES, 1, MOST_SHARDS_IN_PIECE))
        pieces, sizes = [], []
        for piece, own in zip(self.pieces, shards, strict=True):
            for start, stop in pairwise([*(rows.start for rows in own[::step]), own[-1].stop]):
                is_whole = len(own) <= step
                pieces.append(piece if is_whole else submit(client, _cut, piece, start, stop))
                sizes.append(stop - start)
        return self._replace(pieces=pieces, starts=offsets_of(sizes))


def spread_corpus(client: Client, documents: Any) -> SpreadCorpus:
    """From a Dask Series, or from anything that `as_texts` takes."""
    if is_dask_collection(documents):
        parts = client.compute(text_series(documents).to_delayed())
        partitions = [submit(client, as_texts, part) for part in parts]
        del parts
    else:
        partitions = [share(client, part) for part in _partitions(as_texts(documents))]
    outlines = [submit(client, _outline, partition) for partition in partitions]
    corpus = submit(client, _find_copies, outlines)
    seals = client.gather([submit(client, _seal, outline) for outline in outlines])
    borders = offsets_of([rows for rows, _ in seals])
    starts = submit(client, _first_texts, corpus, borders).result()
    pieces = []
    for at in np.flatnonzero(np.diff(starts)):
        firsts = submit(client, _firsts, corpus, starts[at], starts[at + 1], borders[at])
        pieces.append(submit(client, _own_texts, partitions[at], firsts, seals[at][1]))
    return SpreadCorpus(client, corpus, pieces, np.unique(starts))


def text_series(documents: Any) -> Any:
    """The Dask Series that holds the texts."""
    if not hasattr(documents, "dtypes"):
        raise TypeError(
            f"The documents must be a Dask Series of text, not a Dask {type(documents).__name__}."
        )
    if documents.ndim == 1:
        return documents
    if len(documents.columns) != 1:
        raise TypeError(
            f"This Dask DataFrame has the columns {list(documents.columns)[:8]}. "
            "Pass the one that holds text: docs[column]."
        )
    return documents[documents.columns[0]]


def _partitions(texts: pa.LargeStringArray) -> list[pa.LargeStringArray]:
    # A power of two, so that a few more rows seldom move the borders of stored shards.
    size = int(np.clip(1 << (texts.nbytes // ENOUGH_PIECES).bit_length(), *SENT_BYTES))
    return [_compact(texts[rows]) for rows in shard_rows(texts, size)] or [texts]


def _compact(texts: pa.LargeStringArray) -> pa.LargeStringArray:
    """A pickled slice would carry its parent's buffers."""
    return pa.concat_arrays([texts])


def _outline(texts: pa.LargeStringArray) -> tuple[pa.UInt64Array, str]:
    """A 64-bit hash of each row, null for a blank one, and a digest of them all."""
    hashes = pd.util.hash_array(texts.to_numpy(zero_copy_only=False), categorize=False)
    return pa.array(hashes, mask=is_blank(texts)), text_digest(texts)


def _seal(outline: tuple[pa.UInt64Array, str]) -> tuple[int, str]:
    return len(outline[0]), outline[1]


def _find_copies(outlines: list[tuple[pa.UInt64Array, str]]) -> Corpus:
    hashes = pa.concat_arrays([hashes for hashes, _ in outlines])
    return build_corpus(as_texts(hashes.cast(pa.large_string())))


def _warnings_of(check: Callable[[Corpus], None], corpus: Corpus) -> list[str]:
    with held_warnings() as warnings:
        check(corpus)
    return warnings


def _drop_unreadable(corpus: Corpus, marks: list[np.ndarray]) -> tuple[Corpus, list[str]]:
    with held_warnings() as warnings:
        return drop_unreadable(corpus, np.concatenate(marks), is_training=True), warnings


def _filter(piece: Piece, is_kept: np.ndarray) -> Piece:
    return Piece(piece.texts.filter(is_kept), piece.copies[is_kept])


def _first_texts(corpus: Corpus, borders: np.ndarray) -> np.ndarray:
    return np.searchsorted(corpus.first_row, borders)


def _firsts(corpus: Corpus, start: int, stop: int, first_row: int) -> tuple[np.ndarray, np.ndarray]:
    return corpus.first_row[start:stop] - first_row, corpus.copies[start:stop].copy()


def _own_texts(
    texts: pa.LargeStringArray, firsts: tuple[np.ndarray, np.ndarray], digest: str
) -> Piece:
    """The texts that no earlier row has."""
    if text_digest(texts) != digest:
        raise InputError(
            "A partition held other rows when it was computed again after a worker's loss. "
            "Write the documents to Parquet, and fit on that."
        )
    return Piece(texts.take(firsts[0]), firsts[1])


def _shards(piece: Piece, size: int) -> list[slice]:
    return shard_rows(piece.texts, size)


def _cut(piece: Piece, start: int, stop: int) -> Piece:
    return Piece(_compact(piece.texts[start:stop]), piece.copies[start:stop].copy())


def _take(piece: Piece, positions: np.ndarray) -> pa.LargeStringArray:
    return piece.texts.take(positions)


def _join(parts: list[pa.LargeStringArray], order: np.ndarray) -> pa.LargeStringArray:
    return pa.concat_arrays(parts).take(order)
