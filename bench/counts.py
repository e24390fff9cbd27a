"""What a fit from embeddings costs on the simulated GPU: `python -m bench.counts INPUT...`."""

import argparse
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from unittest import mock

import numpy as np

from bench.inputs import load_input
from bench.tables import markdown
from gpu_topics import BERTopic
from gpu_topics.clustering.discovery import DiscoverySettings
from gpu_topics.clustering.neighbors.cuda import CudaBackend
from gpu_topics.runtime.progress import StageTimer
from tests.simulated import counters, simulated_cuda

COLUMNS = [
    *("launches", "host waits", "wmma products/point", "tree loads/point"),
    *("B/point to device", "B/point to host", "peak B/point"),
]


@contextmanager
def counted_stages() -> Iterator[dict[str, np.ndarray]]:
    """Yields the `COLUMNS` of each stage that is timed meanwhile, summed over all points."""
    stages: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(len(COLUMNS), np.int64))
    timed = StageTimer.__call__

    @contextmanager
    def counted(timer: StageTimer, stage: str) -> Iterator[None]:
        counters.reset()
        with timed(timer, stage):
            yield
        row, moved = stages[stage], (counters.bytes_to_device, counters.bytes_to_host)
        loads = sum(counters.read_only_loads[walk] for walk in ("find_core", "find_edges"))
        work = counters.tile_products.total(), loads
        row[:-1] += (counters.launches.total(), counters.host_waits, *work, *moved)
        row[-1] = max(row[-1], counters.peak_bytes)

    with mock.patch.object(StageTimer, "__call__", counted):
        yield stages


def report(texts: list[str], embeddings: np.ndarray, like: int) -> str:
    """The counts of one fit, with batches that are the share of it that they are of `like` rows."""
    count = len(texts)
    with (
        simulated_cuda() as device,
        mock.patch.object(CudaBackend, "exact_points", 0),
        counted_stages() as stages,
    ):
        device.largest_batch_bytes = device.largest_batch_bytes * count // like
        BERTopic(device=device, engine="builtin", verbose=False).fit(texts, embeddings)
        estimate = DiscoverySettings().bytes_per_point(embeddings.shape[1], device)
    table = np.array(list(stages.values()))
    stages["all"] = np.append(table[:, :-1].sum(axis=0), table[:, -1].max())
    rows = [[stage, *row[:2], *row[2:] // count] for stage, row in stages.items()]
    allowance = (
        f"The fit allows {estimate:,} bytes per point, and here "
        f"{device.largest_batch_bytes // count:,} more for a batch."
    )
    return "\n\n".join([markdown(["stage", *COLUMNS], rows), allowance])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("inputs", nargs="+", metavar="INPUT", help="such as stackoverflow@2500")
    parser.add_argument(
        "--like", type=int, default=1_000_000, help="make as many batches as this many rows would"
    )
    arguments = parser.parse_args()
    for name in arguments.inputs:
        data = load_input(name)
        print(f"## {name}\n\n{report(data.texts, data.embeddings, arguments.like)}\n", flush=True)


if __name__ == "__main__":
    main()
