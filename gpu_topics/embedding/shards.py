"""Embeddings on disk in shards, so that a rerun embeds only what is missing."""

import hashlib
import os
import struct
import time
import zlib
from contextlib import suppress
from pathlib import Path

import numpy as np
import pyarrow as pa

from gpu_topics.corpus.chunks import offsets_of, string_buffers
from gpu_topics.embedding import Embedded, Encoder
from gpu_topics.embedding.encoder import TEXT_OVERHEAD, WORK_PER_TEXT_BYTE
from gpu_topics.runtime.atomic import DRAFT_PREFIX, replacing
from gpu_topics.runtime.errors import spell_argument
from gpu_topics.runtime.progress import log

SUFFIX = ".shard"
HEADER = struct.Struct("<QQ")  # the checksum, and how many texts were cut
ABANDONED_AFTER = 3600  # seconds; a younger draft may be another run's
USUAL_DIMENSION = 384
PROBED_BYTES = 12  # of each text, to decide whether a shard ends with it


def shard_size(encoder: Encoder) -> int:
    """Bytes of text in a shard. `max_memory` has no say, so a rerun with less finds the same."""
    slowness = max(1, encoder.dimension // USUAL_DIMENSION) ** 3  # wider models are deeper too
    return encoder.device.largest_batch_bytes // WORK_PER_TEXT_BYTE // min(slowness, 16)


def shard_rows(texts: pa.LargeStringArray, size: int) -> list[slice]:
    """Runs of texts of between half of `size` and `size` bytes; the last may be shorter.

    The texts decide where a run ends. So after an edited, added or removed row, the borders soon
    fall where they did before.
    """
    data, offsets = string_buffers(texts)
    lengths = np.diff(offsets)
    costs = offsets_of(lengths + TEXT_OVERHEAD)
    shards, start = [], 0
    while costs[-1] - costs[start] > size:
        low, high = np.searchsorted(costs[1:], costs[start] + np.array([size // 2, size]))
        ends = slice(low, max(high, low + 1))
        scores = lengths[ends].astype(np.uint64)
        for probe in range(1, PROBED_BYTES + 1):
            probed = offsets[ends] + (lengths[ends] - 1) * probe // PROBED_BYTES
            scores = (scores ^ data.take(probed, mode="clip")) * np.uint64(0x9E3779B97F4A7C15)
        shards.append(slice(start, start := int(low + scores.argmin() + 1)))
    return [*shards, slice(start, len(texts))] if start < len(texts) else shards


def text_digest(texts: pa.LargeStringArray, salt: str = "") -> str:
    data, offsets = string_buffers(texts)
    hashed = hashlib.sha256(f"{salt} {len(texts)} ".encode())
    hashed.update(np.diff(offsets).data)
    hashed.update(data[offsets[0] : offsets[-1]].data)
    return hashed.hexdigest()[:40]


class ShardFolder:
    """The shards of one model and its settings, in a folder that other runs may share.

    A file's name says what it holds and a checksum proves it, so nothing needs a lock or a sync.
    """

    def __init__(self, path: Path, encoder: Encoder, max_windows: int) -> None:
        self.path, self.dimension = path, encoder.dimension
        self.dtype: np.dtype = np.dtype(encoder.device.vector_dtype)
        self.salt = f"{encoder.fingerprint} {max_windows} {self.dtype}"

    def file_of(self, texts: pa.LargeStringArray) -> Path:
        return self.path / f"{text_digest(texts, self.salt)}{SUFFIX}"

    def load(self, file: Path) -> Embedded | None:
        """Host vectors, or None if the shard is missing or damaged."""
        try:
            content = memoryview(file.read_bytes())
        except OSError:
            return None
        if len(content) > HEADER.size:
            checksum, cut = HEADER.unpack_from(content)
            if checksum == _checksum(file, cut, content[HEADER.size :]):
                with suppress(OSError):
                    os.utime(file)  # its last use, for `remove_unused`
                vectors = np.frombuffer(content, self.dtype, offset=HEADER.size)
                return Embedded(vectors.reshape(-1, self.dimension), cut)
        log.warning(f"{file} is damaged, so its texts are embedded again.")
        return None

    def save(self, file: Path, vectors: np.ndarray, cut: int) -> None:
        """All or nothing, and for this user's eyes only."""
        content = vectors.data.cast("B")
        try:
            with replacing(file, mode=0o600, durable=False) as draft, open(draft, "wb") as stream:
                stream.write(HEADER.pack(_checksum(file, cut, content), cut))
                stream.write(content)
        except OSError as error:
            raise _cannot_store(self.path, error) from error


def open_folder(
    work_dir: str | Path | None, encoder: Encoder, max_windows: int
) -> ShardFolder | None:
    """None where there is no `work_dir`, or no later run could recognize the model."""
    if work_dir is None:
        return None
    if encoder.backend.is_opaque:
        log.warning(
            f"Nothing is kept in {spell_argument('work_dir')}, since a change to this "
            f"{spell_argument('embedding_model')} would go unseen. "
            "Give a name, a folder or an unaltered SentenceTransformer."
        )
        return None
    return ShardFolder(make_folder(work_dir), encoder, max_windows)


def make_folder(work_dir: str | Path) -> Path:
    path = Path(work_dir).expanduser()
    try:
        path.mkdir(0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise _cannot_store(path, error) from error
    remove_unused(path, ABANDONED_AFTER, DRAFT_PREFIX)
    return path


def remove_unused(path: Path, seconds: float, prefix: str = "") -> int:
    """Removes the shards that no run has used for that long. Returns the bytes of the others."""
    kept = 0
    for file in path.glob(f"{prefix}*{SUFFIX}"):
        with suppress(OSError):  # another run was quicker
            status = file.stat()
            if status.st_mtime < time.time() - seconds:
                file.unlink()
            else:
                kept += status.st_size
    return kept


def report_reuse(reused: int, texts: int, work_dir: str | Path | None) -> None:
    if reused:
        log.info(f"Reused the embeddings of {reused:,} of {texts:,} texts from {work_dir}.")


def _checksum(file: Path, cut: int, content: memoryview) -> int:
    return zlib.crc32(content, zlib.crc32(f"{file.name} {cut}".encode()))


def _cannot_store(path: Path, error: OSError) -> OSError:
    return OSError(
        f"Cannot store embeddings in {path}: {error.strerror}. Those stored so far are safe. "
        "Make room and run again to go on from there, or choose another "
        f"{spell_argument('work_dir')}."
    )
