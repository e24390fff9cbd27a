"""The CPU's shortlist by byte products must never lose a neighbour, on any processor."""

import os
import platform
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pytest
from scipy.spatial.distance import cdist

from gpu_topics.clustering.neighbors import build_graph, cpu
from gpu_topics.clustering.neighbors.cpu import codes, tile
from gpu_topics.runtime.device import Device
from tests.support.points import assert_well_formed, normal

DATA = {
    "normal": lambda values: values,
    "one large mean": lambda values: values + 30,
    "one loud axis": lambda values: values * np.append(200, np.ones(values.shape[1] - 1)),
    "all at the extremes": np.sign,
    "sparse": lambda values: values * (values > 1.5),
    "mixed lengths": lambda values: values * 10 ** (2 * normal(len(values), 1, seed=9)),
    "near copies": lambda values: values[np.arange(len(values)) % 3] + 1e-3 * values,
}


@pytest.mark.parametrize("dimension", [1, 7, 384])
@pytest.mark.parametrize("kind", DATA)
@pytest.mark.parametrize("by_product", [False, True])
def test_the_bound_is_below_every_distance(kind, dimension, by_product):
    vectors = DATA[kind](normal(200, dimension)).astype(np.float32)
    records = codes.encode_points(vectors, codes.find_centre(vectors), by_product).records
    scales, biases = records.view(np.float32)[:, [tile.SCALE, tile.BIAS]].T.astype(float)
    coded = records[:, tile.CODE :].view(np.int8) * scales[:, None]
    exact = vectors.astype(float)
    truth = -exact @ exact.T if by_product else cdist(exact, exact, "sqeuclidean") / 2
    bounds = biases + biases[:, None] - coded @ coded.T
    assert (bounds <= truth).all()
    if kind == "normal":
        assert (truth - bounds).mean() < 0.03 * dimension  # of a squared length


@pytest.mark.parametrize("kind", DATA)
def test_threads_and_mirrored_blocks_change_nothing(kind, monkeypatch):
    vectors = DATA[kind](normal(900, 50)).astype(np.float32)
    backend = cpu.CpuBackend(Device())
    plain = backend.closest(vectors.copy(), vectors, 9)
    truth = np.sort(cdist(vectors, vectors, "sqeuclidean") / 2)[:, :9]
    np.testing.assert_allclose(plain[1], truth, rtol=1e-5)
    monkeypatch.setattr(pa, "cpu_count", lambda: 3)
    monkeypatch.setattr(cpu, "BLOCK", 64)
    np.testing.assert_array_equal(backend.closest(vectors, vectors, 9), plain)


SCRIPT = """
import numpy as np
from gpu_topics.clustering.neighbors import nearest
from gpu_topics.runtime.device import Device
values = np.random.default_rng(0).choice([-1, 1], (300, 70)).astype(np.float32)
expected = np.argsort(-values @ values.T, kind="stable")[:, :5]
np.testing.assert_array_equal(nearest(values, values, 5, Device())[0], expected)
"""


@pytest.mark.skipif(platform.machine() != "x86_64", reason="names x86 instruction sets")
@pytest.mark.parametrize("features", ["+sse2", "+avx2", "+avx2,+avxvnni"])
def test_other_instruction_sets_find_the_same(features):
    from llvmlite.binding import get_host_cpu_features

    if not all(get_host_cpu_features().get(name[1:]) for name in features.split(",")):
        pytest.skip(f"needs {features}")
    target = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": features}
    subprocess.run([sys.executable, "-c", SCRIPT], env=os.environ | target, check=True)


@pytest.mark.parametrize("seed", range(30))
def test_any_shape_gives_full_lists_of_true_distances(seed):
    rng = np.random.default_rng(seed)
    count, dimension = int(2 + 10 ** rng.uniform(0, 3.2)), int(10 ** rng.uniform(0, 2))
    k, distinct = int(rng.integers(2, min(count, 70) + 1)), int(count ** rng.uniform(0.2, 1.3)) + 1
    values = list(DATA.values())[seed % len(DATA)](normal(distinct, dimension, seed=seed))
    vectors = values[rng.integers(distinct, size=count)].astype(np.float32)
    graph = build_graph(vectors, k, Device(), metric="euclidean", method="nn_descent", seed=seed)
    truth = cdist(vectors, vectors)
    assert_well_formed(*graph)
    np.testing.assert_allclose(graph.distances, np.take_along_axis(truth, graph.indices, 1), 1e-4)
    assert (graph.distances <= np.sort(truth)[:, k - 1 : k] * 1.001 + 2e-3).mean() >= 0.93


@pytest.mark.parametrize("value", [np.nan, np.inf])
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_vectors_with_no_distance_are_refused(value):
    vectors = normal(50, 8).astype(np.float32)
    vectors[3, 2] = value
    with pytest.raises(ValueError, match="NaN or infinity"):
        build_graph(vectors, 5, Device(), method="nn_descent")
