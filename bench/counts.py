"""What a fit from embeddings costs on the simulated GPU: `python -m bench.counts INPUT...`."""

import argparse
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any
from unittest import mock

import numpy as np

from bench.inputs import load_input
from bench.tables import markdown
from gpu_topics import BERTopic
from gpu_topics.clustering.cluster import spanning
from gpu_topics.clustering.discovery import DiscoverySettings
from gpu_topics.clustering.neighbors import search
from gpu_topics.runtime.progress import StageTimer
from tests.simulated import counters, simulated_cuda

COLUMNS = ["launches", "host waits", "B/point to device", "B/point to host", "peak B/point"]


@contextmanager
def counted_stages() -> Iterator[dict[str, np.ndarray]]:
    """Yields the `COLUMNS` of each stage that is timed meanwhile, with bytes for all points."""
    stages: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(len(COLUMNS), np.int64))
    timed = StageTimer.__call__

    @contextmanager
    def counted(timer: StageTimer, stage: str) -> Iterator[None]:
        counters.reset()
        with timed(timer, stage):
            yield
        row, moved = stages[stage], (counters.bytes_to_device, counters.bytes_to_host)
        row[:-1] += (counters.launches.total(), counters.host_waits, *moved)
        row[-1] = max(row[-1], counters.peak_bytes)

    with mock.patch.object(StageTimer, "__call__", counted):
        yield stages


@contextmanager
def summaries(
    module: ModuleType, name: str, summarize: Callable[[Any], str]
) -> Iterator[list[str]]:
    """Yields a line for each call of a function. Keeping its result would add to the peak."""
    function, lines = getattr(module, name), []

    def watched(*arguments: Any) -> Any:
        result = function(*arguments)
        lines.append(summarize(result))
        return result

    with mock.patch.object(module, name, watched):
        yield lines


def describe_descent(result: Any) -> str:
    count, work = len(result[0]), result[2]
    return (
        f"NN-Descent: recall {work.estimated_recall:.3f} on its sample after {work.iterations} "
        f"rounds. Per point: {work.evaluations // count:,} evaluations "
        f"({work.join_evaluations // count:,} in joins) and {work.vector_bytes // count:,} vector "
        f"bytes ({work.join_vector_bytes // count:,} in joins)."
    )


def describe_forest(forest: Any) -> str:
    visits = forest.visits._values.mean()  # a read through the device would count as a wait
    return f"Spanning tree: {visits:.0f} nodes visited per point in {forest.rounds} rounds."


def report(texts: list[str], embeddings: np.ndarray, like: int) -> str:
    """The counts of one fit, with batches that are the share of it that they are of `like` rows."""
    count = len(texts)
    with (
        simulated_cuda() as device,
        mock.patch.object(search, "EXACT_POINTS_ON_CUDA", 0),
        counted_stages() as stages,
        summaries(search, "nn_descent", describe_descent) as descents,
        summaries(spanning, "boruvka", describe_forest) as forests,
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
    return "\n\n".join([markdown(["stage", *COLUMNS], rows), *descents, *forests, allowance])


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
