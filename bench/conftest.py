"""Connects the cases to pytest-benchmark."""

import os
from concurrent.futures import ProcessPoolExecutor
from importlib import metadata
from multiprocessing import get_context

import psutil
import pytest

from bench import worker
from gpu_topics.runtime.device import select_device

PACKAGES = (
    *("numpy", "numba", "scipy", "pyarrow", "torch", "sentence-transformers", "tokenizers"),
    *("scikit-learn", "faiss-cpu", "faiss-gpu", "pynndescent", "umap-learn", "hdbscan"),
    *("bertopic", "evoc", "cupy-cuda13x", "cupy-cuda12x", "cuml-cu13", "cuvs-cu13"),
)
WARM_SECONDS, MOST_ROUNDS = 5, 5

absent = []


def pytest_addoption(parser):
    parser.addoption("--scale", choices=["laptop", "gpu"], default="laptop")
    parser.addoption("--inputs", help="comma-separated inputs in place of each test's own")


def pytest_generate_tests(metafunc):
    if marker := metafunc.definition.get_closest_marker("inputs"):
        chosen = metafunc.config.getoption("inputs")
        own = marker.kwargs[metafunc.config.getoption("scale")]
        metafunc.parametrize("data", chosen.split(",") if chosen else own)


def pytest_configure(config):
    config.addinivalue_line("markers", "inputs(laptop, gpu): the input names for each scale")


@pytest.fixture(scope="session")
def processes():
    pools = {}
    yield pools
    for pool in pools.values():
        pool.shutdown()


@pytest.fixture
def measure(benchmark, processes):
    """Times `make(system, data, *more)` cold, then warm.

    Cases with the same `shared` key use one process, and then have no peak memory of their own.
    """

    def measure(work, make, system, data, *more, shared=None):
        for key in [key for key in processes if key is None or shared is None]:
            processes.pop(key).shutdown()
        if shared not in processes:
            processes[shared] = ProcessPoolExecutor(1, get_context("spawn"), worker.start)

        def call(function, *arguments):
            return processes[shared].submit(function, *arguments).result()

        row = {"work": work, "input": data, "system": system}
        try:
            call(worker.prepare, make, system, data, *more)
        except worker.Absent as reason:
            absent.append(row | {"absent": str(reason)})
            pytest.skip(str(reason))
        call(worker.reset)
        cold = call(worker.run)
        rounds = min(MOST_ROUNDS, 1 + int(WARM_SECONDS / cold))
        benchmark.group = f"{work}: {data}"
        benchmark.pedantic(
            lambda: call(worker.run), setup=lambda: call(worker.reset), rounds=rounds
        )
        figures = call(worker.finish)
        benchmark.extra_info.update(row, cold=cold, quality=figures.pop("quality"))
        benchmark.extra_info.update({} if shared else figures)

    return measure


def pytest_benchmark_update_json(config, benchmarks, output_json):
    installed = {
        package.name.replace("_", "-"): package.version for package in metadata.distributions()
    }
    machine = output_json["machine_info"]
    output_json["machine_info"] = {
        "processor": machine["cpu"].get("brand_raw"),
        "bf16": any("bf16" in flag for flag in machine["cpu"].get("flags", [])),
        "cores": os.cpu_count(),
        "memory GB": round(psutil.virtual_memory().total / 1e9),
        "device": select_device().describe(),
        "python": machine["python_version"],
        "versions": {name: installed[name] for name in PACKAGES if name in installed},
    }
    output_json["commit_info"] = {key: output_json["commit_info"][key] for key in ("id", "dirty")}
    output_json["absent"] = absent
