import numpy as np
import pytest
from sklearn.metrics import f1_score

from gpu_topics.analysis.evaluation import measure_recovery


@pytest.mark.parametrize("seed", range(5))
def test_recovery_is_the_mean_best_f1_of_the_large_classes(seed):
    rng = np.random.default_rng(seed)
    labels = np.repeat([-1, 0, 1, 2, 3], [50, 60, 20, 19, 30])
    topics = np.where(rng.random(len(labels)) < 0.5, labels, rng.integers(-1, 7, len(labels)))
    topics[labels == 3] = -1
    best = [
        max(f1_score(labels == label, topics == topic) for topic in range(7)) for label in (0, 1, 3)
    ]
    assert measure_recovery(labels, topics) == pytest.approx(np.mean(best))


def test_small_classes_give_no_score():
    assert np.isnan(measure_recovery(np.arange(30), np.arange(30)))
