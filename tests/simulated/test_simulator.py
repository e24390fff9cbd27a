"""The simulator computes what a GPU does, and catches planted faults."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse

from gpu_topics.runtime.device import CudaDevice
from gpu_topics.runtime.device.compiler import compile_options
from tests.conftest import needs_cupy
from tests.kernel_report import compile_source
from tests.simulated import counters, simulated_cuda

pytestmark = needs_cupy

PROBES = (Path(__file__).parent / "probes.cu").read_text()
NO_BARRIER, SKIPPED_BARRIER, OTHER_BARRIER, BAD_MASK, PAST_END, BEFORE_START = range(1, 7)
WILD_INDEX, READ_PAST_END, SHARED_PAST_END = range(7, 10)


@pytest.fixture
def simulated():
    with simulated_cuda() as device:
        yield device


def probe(device, name):
    return device.xp.RawModule(code=PROBES, options=compile_options({})).get_function(name)


def reverse(device, fault):
    values = device.xp.arange(64, dtype=np.int32)
    probe(device, "reverse")((1,), (64,), (values, np.int32(fault)))
    return values.tolist()


def test_probes_are_real_cuda():
    assert len(compile_source(PROBES, compile_options({}))) == 5


def test_collectives(cuda):
    results, t = cuda.xp.empty((64, 10), np.int32), np.arange(64)
    probe(cuda, "collectives")((1,), (64,), (results,))
    shuffles = [t // 8 * 8 + 3, np.where(t % 32 < 30, t + 2, t), np.where(t % 16 > 1, t - 2, t)]
    expected = np.broadcast_arrays(*shuffles, t ^ 5, 7, 15, t // 16 * 16 + 1, 22, 1, 0)
    np.testing.assert_array_equal(results.get().T, expected)


def test_bit_intrinsics(cuda):
    values = [0, 1, 2**31, 2**32 - 1, *np.random.default_rng(0).integers(2**32, size=28).tolist()]
    results = cuda.xp.empty((32, 6), np.uint32)
    probe(cuda, "bits")((1,), (32,), (cuda.asarray(values, np.uint32), results))
    for value, found in zip(values, results.tolist(), strict=True):
        ones = [bit for bit in range(32) if value >> bit & 1]
        assert found == [
            32 - value.bit_length(),
            int(f"{value:032b}"[::-1], 2),
            value * value >> 32,
            ones[1] if len(ones) > 1 else 2**32 - 1,
            value % 8 * 3,
            ones[0] + 8 if ones else 0,
        ]


def test_tensor_cores(cuda):
    a, b, c = np.random.default_rng(0).normal(size=(3, 16, 16)).astype(np.float16).astype(float)
    sums = cuda.asarray(c, np.float32)
    inputs = (cuda.asarray(matrix, np.float16) for matrix in (a, b, b.T))
    probe(cuda, "product")((1,), (32,), (*inputs, sums))
    np.testing.assert_allclose(sums.get().T, c + a @ b, atol=1e-4)


def test_atomics_come_in_another_order_on_each_launch(simulated):
    orders = []
    for _ in range(2):
        taken = simulated.xp.empty(3 * 70, np.int32)
        probe(simulated, "tickets")((3,), (70,), (simulated.xp.zeros(1, np.uint64), taken))
        orders.append(taken.tolist())
    assert sorted(orders[0]) == sorted(orders[1]) == list(range(3 * 70))
    assert orders[0] != orders[1]


def test_a_missing_barrier_gives_a_wrong_result(simulated):
    right = list(range(64))[::-1]
    assert all(reverse(simulated, 0) == right for _ in range(10))
    assert all(reverse(simulated, NO_BARRIER) != right for _ in range(10))


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (SKIPPED_BARRIER, "after part of the block returned"),
        (OTHER_BARRIER, "different __syncthreads"),
        (BAD_MASK, "a lane in the mask never arrived"),
        (PAST_END, "out of bounds of argument 0"),
        (BEFORE_START, "out of bounds of argument 0"),
        (WILD_INDEX, "illegal or misaligned address"),
    ],
)
def test_faults_in_a_kernel_are_named(simulated, fault, message):
    with pytest.raises(RuntimeError, match=message):
        reverse(simulated, fault)
    assert reverse(simulated, 0)[0] == 63


@pytest.mark.parametrize(
    ("fault", "message"),
    [(READ_PAST_END, "AddressSanitizer"), (SHARED_PAST_END, "index 64 out of bounds")],
)
def test_the_sanitizer_sees_what_guards_cannot(fault, message):
    libraries = [
        subprocess.check_output(["g++", f"-print-file-name={name}"], text=True).strip()
        for name in ("libasan.so", "libstdc++.so")
    ]
    program = (
        "from tests.simulated.test_simulator import *\n"
        f"with simulated_cuda() as device: print(reverse(device, 0)[0]), reverse(device, {fault})"
    )
    ran = subprocess.run(
        [sys.executable, "-u", "-c", program],
        env={**os.environ, "LD_PRELOAD": " ".join(libraries), "ASAN_OPTIONS": "detect_leaks=0"},
        cwd=Path(__file__).parents[2],
        capture_output=True,
        text=True,
    )
    assert ran.stdout == "63\n"
    assert message in ran.stderr


def test_bad_launches_are_refused(simulated):
    xp, launch = simulated.xp, probe(simulated, "reverse")
    values, none = xp.zeros(128, np.int32), np.int32(0)
    for arguments in [
        (values, 0),
        (values, np.float32(0)),
        (values.astype(np.int64), none),
        (values[::2], none),
        (values.get(), none),
        (values,),
    ]:
        with pytest.raises(TypeError, match="argument"):
            launch((1,), (64,), arguments)
    for grid, block in [((1,), (128,)), ((0,), (64,)), ((1, 65536), (64,))]:
        with pytest.raises(RuntimeError, match="invalid launch"):
            launch(grid, block, (values, none))
    tile = xp.zeros(512, np.float16)
    with pytest.raises(RuntimeError, match="32-byte aligned"):
        probe(simulated, "product")((1,), (32,), (tile[8:], tile, tile, xp.zeros(256, np.float32)))


REFUSED_BY_CUPY = [
    ("x + np.ones(4)", TypeError),
    ("np.ones(4) * x", TypeError),
    ("xp.maximum(x, [1, 2, 3, 4])", TypeError),
    ("xp.concatenate([x, np.ones(4)])", TypeError),
    ("np.asarray(x)", TypeError),
    ("np.ones(4)[ids]", TypeError),
    ("range(ids.max())", TypeError),
    ("x.sum(where=x > 0)", TypeError),
    ("xp.sqrt(x, where=x > 0)", TypeError),
    ("xp.argsort(x, stable=True)", TypeError),
    ("xp.asarray(['text'])", (TypeError, ValueError)),
    ("xp.errstate", AttributeError),
    ("xp.vecdot", AttributeError),
    ("xp.random.default_rng(0).choice", AttributeError),
    ("xp.maximum.reduceat(x, ids)", NotImplementedError),
    ("xp.searchsorted(ids, np.int32(1))", NotImplementedError),
    ("xp.add.at(x.astype(np.int16), ids, 1)", TypeError),
    ("xp.bincount(ids - 1)", ValueError),
    ("xp.linalg.qr(xp.eye(2, dtype=np.float16))", TypeError),
    ("sparse.csr_matrix((ids, ids, xp.asarray([0, 3])), (1, 4))", ValueError),
    ("sparse.csr_matrix((np.ones(3), ids, xp.asarray([0, 3])), (1, 4))", ValueError),
    ("sparse.csr_matrix((x[:3].astype('f2'), ids, xp.asarray([0, 3])), (1, 4))", ValueError),
    ("sparse.lil_matrix", AttributeError),
]
SILENT_ON_A_GPU = [
    ("x[ids + 3]", IndexError),
    ("x.__setitem__(ids, x[:3])", ValueError),
    ("matrix @ matrix", TypeError),
    ("matrix / x", TypeError),
]


def evaluate(device, expression):
    xp = device.xp
    names = {"np": np, "xp": xp, "sparse": device.sparse, "matrix": device.csr(np.eye(4))}
    return eval(expression, {**names, "x": xp.arange(4.0), "ids": xp.asarray([0, 1, 1])})


@pytest.mark.parametrize(("expression", "error"), REFUSED_BY_CUPY)
def test_what_cupy_refuses_is_refused(cuda, expression, error):
    with pytest.raises(error):
        evaluate(cuda, expression)


@pytest.mark.parametrize(("expression", "error"), SILENT_ON_A_GPU)
def test_what_goes_wrong_silently_on_a_gpu_is_refused(simulated, expression, error):
    with pytest.raises(error):
        evaluate(simulated, expression)


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("x.sum()", 6),
        ("x[2]", 2),
        ("np.float32(2) * x", [0, 2, 4, 6]),
        ("x[[3, 0]]", [3, 0]),
        ("xp.count_nonzero(x)", 3),
        ("xp.repeat(x[:3], ids)", [1, 2]),
        ("xp.argsort(xp.zeros(40))", np.arange(40)),
        ("xp.unique(ids, return_counts=True)[1]", [1, 2]),
        ("matrix.multiply(matrix).T.tocsr() @ x", [0, 1, 2, 3]),
        ("matrix[1:3].sum(axis=1)", [[1], [1]]),
    ],
)
def test_results_stay_on_the_device(cuda, expression, expected):
    result = evaluate(cuda, expression)
    assert isinstance(result, cuda.xp.ndarray) and not isinstance(result, np.ndarray)
    assert result.tolist() == np.asarray(expected).tolist()


def test_float_atomics_vary_and_integer_ones_do_not(simulated):
    xp = simulated.xp
    values, bins = xp.random.default_rng(0).standard_normal(5000), xp.arange(5000) % 20

    def sums(weights):
        totals = xp.zeros(20, weights.dtype)
        xp.add.at(totals, bins, weights)
        return totals.tolist()

    assert sums(values) != sums(values)
    assert xp.bincount(bins, values).tolist() != xp.bincount(bins, values).tolist()
    assert sums(values) == pytest.approx(xp.bincount(bins, values).tolist())
    assert sums(bins) == [250 * index for index in range(20)]


def test_memory_is_aligned_poisoned_and_limited(simulated):
    xp = simulated.xp
    assert all((xp.ones(size) + 1).data.ptr % 256 == 0 for size in range(1, 9))
    assert np.isnan(xp.empty(9, np.float32).get()).all()
    xp.get_default_memory_pool().set_limit(size=counters.live_bytes + 1000)
    with pytest.raises(xp.cuda.memory.OutOfMemoryError):
        xp.zeros(1000)


def test_counters(simulated):
    before = counters.live_bytes
    x = simulated.asarray(np.ones(1000, np.float32))
    assert float((x[:500] * 2).sum()) == 1000
    assert (counters.bytes_to_device, counters.bytes_to_host, counters.host_waits) == (4000, 4, 1)
    assert (counters.live_bytes - before, counters.peak_bytes - before) == (4000, 6004)
    simulated.sparse_dense(simulated.csr(scipy.sparse.eye(10)), x.reshape(10, 100))
    assert counters.launches == {"sparse_dense": 1}


def test_sorts_and_repeat_count_their_workspace(simulated):
    xp = simulated.xp
    ones = xp.ones(1000, np.int64)
    for work, waits in ((lambda: xp.argsort(ones), 0), (lambda: ones.repeat(ones), 2)):
        counters.reset()
        work()
        assert (counters.peak_bytes - counters.live_bytes, counters.host_waits) == (32_000, waits)


def test_the_real_cupy_comes_back():
    import cupy

    with simulated_cuda() as device:
        assert type(device) is CudaDevice
        assert device.xp is sys.modules["cupy"] is not cupy
    assert sys.modules["cupy"] is cupy
    assert device.torch_device == "cuda:0"
