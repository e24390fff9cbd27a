"""The pytest plugin of `make gpu-check`: logs each test's outcome and the kernels it launched."""

import json
import re
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from gpu_topics.runtime.device import CudaDevice

OWN_PACKAGES = ("gpu_topics", "tests", "bench")
USES_A_DEVICE = re.compile(r"def \w+\([^)]*\b(cuda|device)\b|mark\.gpu")
_threads = Counter()  # launched by the current test, by "file:kernel"


def pytest_addoption(parser):
    parser.addoption("--launch-log", type=Path, help="JSON Lines file, one line for each test")
    parser.addoption("--no-pool", action="store_true", help="give each array its own allocation")


def pytest_configure(config):
    sys.modules["typer"] = None  # an image's may be too old: a test of a command counts as absent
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


def pytest_ignore_collect(collection_path):
    """What has no test on a device is not even imported. The command line needs more libraries."""
    if collection_path == Path(__file__).with_name("cli"):
        return True
    if collection_path.match("test_*.py"):
        return not USES_A_DEVICE.search(collection_path.read_text("utf-8")) or None


def _absent_library(error):
    is_absent = isinstance(error, ModuleNotFoundError) and error.name
    return error.name if is_absent and not error.name.startswith(OWN_PACKAGES) else None


def _log(config, test, outcome, threads):
    with config.option.launch_log.open("a") as log:
        log.write(json.dumps({"test": test, "outcome": outcome, "threads": threads}) + "\n")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if report.when == "call" or not report.passed:
        if call.excinfo and (library := _absent_library(call.excinfo.value)):
            report.outcome, report.longrepr = "skipped", (str(item.path), 0, f"needs {library}")
            _log(item.config, f"{item.path.name} needs {library}", "absent", {})
        else:
            _log(item.config, item.nodeid, report.outcome, +_threads)
    if report.when == "teardown":
        _threads.clear()
    return report


class ModuleWithOptionalImports(pytest.Module):
    def collect(self):
        try:
            return super().collect()
        except self.CollectError as error:
            if not (library := _absent_library(error.__cause__)):
                _log(self.config, self.nodeid, "failed", {})
                raise
            _log(self.config, f"{self.path.name} needs {library}", "absent", {})
            pytest.skip(f"needs {library}", allow_module_level=True)


def pytest_pycollect_makemodule(module_path, parent):
    return ModuleWithOptionalImports.from_parent(parent, path=module_path)
