"""How `partial_fit` grows with a model's topics: `python -m bench.batches 300 900 3000`.

Each model is fitted to 12 synthetic vectors for each topic, and then takes 200 more.
"""

import copy
import sys
import time

import numpy as np

import gpu_topics
from bench.tables import markdown

PER_TOPIC, BATCH, DIMENSION, REPEATS = 12, 200, 384, 3


def measure(topic_count: int) -> list[float]:
    rng = np.random.default_rng(0)
    centers = rng.normal(size=(topic_count, DIMENSION))

    def draw(themes: np.ndarray) -> tuple[list[str], np.ndarray]:
        texts = [f"theme{theme} word{theme % 97} {row}" for row, theme in enumerate(themes)]
        return texts, centers[themes] + rng.normal(0, 0.5, (len(themes), DIMENSION))

    themes = np.arange(topic_count).repeat(PER_TOPIC)
    model = gpu_topics.BERTopic(verbose=False).fit(*draw(themes), y=themes)
    batch, seconds = draw(rng.integers(topic_count, size=BATCH)), []
    for _ in range(REPEATS):
        started = time.perf_counter()
        copy.copy(model).partial_fit(*batch)
        seconds.append(time.perf_counter() - started)
    return [model.result_.count, min(seconds)]


def main() -> None:
    counts = [int(count) for count in sys.argv[1:]] or [300, 900, 3000]
    print(markdown(["topics", f"seconds for {BATCH} documents"], list(map(measure, counts))))


if __name__ == "__main__":
    main()
