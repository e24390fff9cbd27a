"""How long a GPU would wait for the host, from a list of abstracts to their last embedding.

    python -m bench.host 1000000

The fit is the real one, with a large GPU's slabs and batches. The encoder tokenizes as usual, but
its forward pass is a stand-in that is busy for as long as an H100 is estimated to work. Terms are
counted meanwhile, as in any fit. `bench.growth` has the host's work in the later stages.
"""

import sys
import time
from contextlib import suppress
from unittest import mock

import numpy as np

from bench.corpora import encoder_name, load_corpus
from bench.synthetic import grow_texts
from bench.tables import markdown
from gpu_topics import BERTopic
from gpu_topics.embedding import Encoder
from gpu_topics.embedding.checkpoint import read_files
from gpu_topics.embedding.options import Request
from gpu_topics.embedding.packed import PackedBackend
from gpu_topics.runtime.device import CudaDevice, Device
from gpu_topics.runtime.threads import thread_count

TOKENS_PER_SECOND = 11.5e6
DIMENSION = 2  # pooling and placing the vectors is the GPU's work


class Queue(Device):
    """Works off what it was given while the host goes on, until an upload waits for it."""

    largest_batch_bytes = CudaDevice.largest_batch_bytes
    busy = free_at = 0.0
    first_call = None  # by the clock, and by the main thread's processor time

    def launch(self, seconds):
        self.first_call = self.first_call or (time.perf_counter(), time.thread_time())
        self.busy += seconds
        self.free_at = max(self.free_at, time.perf_counter()) + seconds

    def csr(self, matrix):
        time.sleep(max(0, self.free_at - time.perf_counter()))
        return super().csr(matrix)


class StandIn(PackedBackend):
    dimension = DIMENSION

    def __init__(self, queue):
        super().__init__(read_files(encoder_name("arxiv"), None, Request("fp16", None, False)), 2)
        self.queue = queue

    def embedder(self, windows, order):
        windows.content[0].copy()  # as an upload copies them to pinned memory
        sizes = windows.lengths[order] + self.extra_tokens

        def embed(batch):
            self.queue.launch(sizes[batch].sum() / TOKENS_PER_SECOND)
            return np.ones((batch.stop - batch.start, DIMENSION), np.float32)

        return embed


class Embedded(Exception):
    """Ends the fit."""


def measure(texts: list[str]) -> dict[str, float]:
    queue = Queue(56 << 30)
    encoder = Encoder(None, StandIn(queue), queue)
    model = BERTopic(embedding_model=encoder, device=queue, verbose=False)
    started, started_work = time.perf_counter(), time.thread_time()
    stop = mock.patch("gpu_topics.models.bertopic.fitting.discover_guided", side_effect=Embedded)
    with stop, suppress(Embedded):
        model.fit(texts)
    return {
        "GPU idle": time.perf_counter() - started - queue.busy,
        "GPU idle before the first batch": queue.first_call[0] - started,
        "GPU busy (stand-in)": queue.busy,
        "main thread's processor time": time.thread_time() - started_work,
        "that time before the first batch": queue.first_call[1] - started_work,
    }


def main() -> None:
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000
    real = load_corpus("arxiv").texts[:count]
    partners = np.random.default_rng(0).integers(len(real), size=(len(real), 16))
    texts = grow_texts(real, partners, count).to_pylist()
    measure(texts[:2000])  # loads the compiled functions
    header = [f"{count:,} texts, {thread_count()} host threads", "seconds"]
    print(markdown(header, [list(row) for row in measure(texts).items()]))


if __name__ == "__main__":
    main()
