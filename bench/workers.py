"""What a second Dask worker gains, and what a larger corpus costs the client.

    python -m bench.workers        # about three minutes on two quiet cores

The texts are random words: speed and memory do not depend on their sense.
"""

import argparse
import multiprocessing
import os
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

from gpu_topics import BERTopic
from gpu_topics.cli.files.partitions import parquet_texts
from gpu_topics.distributed.cluster import local_client
from gpu_topics.embedding.loading import ENGLISH_MODEL

THEMES, WORDS_PER_THEME, WORDS_PER_TEXT = 20, 50, 60
DIMENSION = 384
SAMPLE_MEMORY = "40MB"  # about 10,000 texts, so that the large corpus is sampled


class WordVectors:
    """An encoder that costs next to nothing, with vectors as wide as the default model's."""

    def encode(self, texts: list[str]) -> np.ndarray:
        from sklearn.feature_extraction.text import HashingVectorizer

        return HashingVectorizer(n_features=DIMENSION).transform(texts).toarray()


def write_corpus(folder: Path, rows: int, files: int) -> list[Path]:
    rng = np.random.default_rng(0)
    letters = rng.integers(ord("a"), ord("z") + 1, (THEMES, WORDS_PER_THEME, 4), np.uint8)
    words = letters.view("S4")[..., 0].astype(str)
    folder.mkdir()
    paths = [folder / f"{number:03}.parquet" for number in range(files)]
    for path in paths:
        themes = rng.integers(THEMES, size=(rows // files, 1))
        chosen = words[themes, rng.integers(WORDS_PER_THEME, size=(len(themes), WORDS_PER_TEXT))]
        pd.DataFrame({"text": map(" ".join, chosen)}).to_parquet(path)
    return paths


def use_one_core(core: int) -> None:
    for thread in psutil.Process().threads():
        os.sched_setaffinity(thread.id, {core})


def embedding_seconds(workers: int, model: str, warm_up: list[Path], paths: list[Path]) -> float:
    """The fit's "embed" stage, with each worker on one core and its encoder loaded."""
    cores = sorted(os.sched_getaffinity(0))
    with local_client(workers, "cpu") as client:
        for address, core in zip(client.nthreads(), cores, strict=False):
            client.run(use_one_core, core, workers=[address])
        topics = BERTopic(embedding_model=model, device="cpu", client=client, verbose=False)
        topics.fit(parquet_texts(warm_up, "text"))
        return topics.fit(parquet_texts(paths, "text")).timings_["embed"]


def client_peak_bytes(paths: list[Path]) -> int:
    """The peak resident memory of a process that is the client and the scheduler of a fit."""
    with local_client(2, "cpu") as client:
        options = {"device": "cpu", "max_memory": SAMPLE_MEMORY, "verbose": False}
        BERTopic(embedding_model=WordVectors(), client=client, **options).fit(
            parquet_texts(paths, "text")
        )
    return 1024 * int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0])


def in_new_process(cores: int, work: Callable[..., float], *arguments: object) -> float:
    """Dask sizes its workers by the cores that it sees when it is imported."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(allowed)[:cores])
    try:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            return pool.submit(work, *arguments).result()
    finally:
        os.sched_setaffinity(0, allowed)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=ENGLISH_MODEL)
    parser.add_argument("--embedded", type=int, default=1280, help="texts for the timing")
    parser.add_argument("--rows", type=int, default=20_000, help="texts of the smaller corpus")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        warm_up = write_corpus(Path(scratch, "warm"), 16, 8)
        timed = write_corpus(Path(scratch, "timed"), given.embedded, 32)
        one, two = (
            in_new_process(workers, embedding_seconds, workers, given.model, warm_up, timed)
            for workers in (1, 2)
        )
        print(f"Embedding {given.embedded:,} texts: one one-core worker {one:.1f} s, ", end="")
        print(f"two {two:.1f} s, {one / two:.2f} times as fast")
        for rows, files in ((given.rows, 4), (10 * given.rows, 40)):
            paths = write_corpus(Path(scratch, f"rows{rows}"), rows, files)
            size = rows * (5 * WORDS_PER_TEXT + 4 * DIMENSION)
            peak = in_new_process(2, client_peak_bytes, paths)
            print(f"{rows:,} rows, {size / 1e6:,.0f} MB of text and vectors: ", end="")
            print(f"the client's peak is {peak / 1e6:,.0f} MB")


if __name__ == "__main__":
    main()
