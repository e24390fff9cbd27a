"""The pytest plugin of `make gpu-check`: logs each test's outcome and the kernels it launched."""

import json
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from gpu_topics.runtime.device import CudaDevice

OWN_PACKAGES = ("gpu_topics", "tests", "bench")
_threads = Counter()  # launched by the current test, by "file:kernel"


def pytest_addoption(parser):
    parser.addoption("--launch-log", type=Path, help="JSON Lines file, one line for each test")
    parser.addoption("--no-pool", action="store_true", help="give each array its own allocation")


def pytest_configure(config):
    if config.option.no_pool:  # inside the pool's large blocks, memcheck sees no overrun
        import cupy

        cupy.cuda.set_allocator(None)
    make_launcher = CudaDevice.kernel

    def kernel(device, file, name, **macros):
        launch = make_launcher(device, file, name, **macros)

        def counted(grid, block, *arguments):
            _threads[f"{file}:{name}"] += int(np.prod(grid) * np.prod(block))
            launch(grid, block, *arguments)

        return counted

    CudaDevice.kernel = kernel


def _log(config, test, outcome, threads):
    with config.option.launch_log.open("a") as log:
        log.write(json.dumps({"test": test, "outcome": outcome, "threads": threads}) + "\n")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.when == "call" or not report.passed:
        _log(item.config, item.nodeid, report.outcome, +_threads)
    if report.when == "teardown":
        _threads.clear()
    return report


class ModuleWithOptionalImports(pytest.Module):
    def collect(self):
        try:
            return super().collect()
        except self.CollectError as error:
            cause = error.__cause__
            if not isinstance(cause, ModuleNotFoundError) or cause.name.startswith(OWN_PACKAGES):
                _log(self.config, self.nodeid, "failed", {})
                raise
            _log(self.config, f"{self.path.name} needs {cause.name}", "absent", {})
            pytest.skip(f"needs {cause.name}", allow_module_level=True)


def pytest_pycollect_makemodule(module_path, parent):
    return ModuleWithOptionalImports.from_parent(parent, path=module_path)
