"""The parts of `make gpu-check` that need no GPU."""

import json
import subprocess
import sys

import pytest

from tests import gpu_check, timed_fit
from tests.conftest import needs_cupy


@pytest.mark.parametrize(
    ("program", "seconds", "result", "detail"),
    [
        ("print('one'); print('two')", 60, "passed", "two"),
        ("raise OSError('no GPU')", 60, "FAILED", "OSError: no GPU"),
        (f"print('no encoder'); exit({gpu_check.ABSENT})", 60, "absent", "no encoder"),
        ("import time; time.sleep(60)", 0, "FAILED", "stopped after 0 s"),
    ],
)
def test_a_step_ends_in_a_row(program, seconds, result, detail):
    row = gpu_check.run("step", (sys.executable, "-c", program), seconds)
    assert (row.result, row.detail) == (result, detail)


def test_time_limits_add_up_to_under_ten_minutes():
    assert sum(gpu_check.SECONDS.values()) < 10 * 60


def test_a_passing_test_of_middling_size_is_sanitized():
    records = [
        {"test": "tiny", "outcome": "passed", "threads": {"a": 32, "b": 32}},
        {"test": "broken", "outcome": "failed", "threads": {"a": 20_000}},
        {"test": "middling", "outcome": "passed", "threads": {"a": 9_000}},
        {"test": "huge", "outcome": "passed", "threads": {"a": 10**8}},
    ]
    assert gpu_check.tests_to_sanitize(records) == {"a": "middling", "b": "tiny"}


@needs_cupy
def test_the_plugin_logs_launches_and_absent_libraries(tmp_path):
    (tmp_path / "test_rival.py").write_text("import a_rival_library\ndef test_it(cuda): ...")
    (tmp_path / "test_cli.py").write_text("from os import something_newer")
    (tmp_path / "test_launch.py").write_text(
        "from tests.simulated import simulated_cuda\n"
        "def test_late(device=None):\n"
        "    import a_reader\n"
        "def test_product():\n"
        "    with simulated_cuda() as cuda:\n"
        "        cuda.sparse_dense(cuda.csr([[1, 2]]), cuda.xp.ones((2, 3), 'f2'))\n"
    )
    log = tmp_path / "log.jsonl"
    command = (*gpu_check.PYTEST, f"--launch-log={log}", tmp_path)
    subprocess.run(command, cwd=gpu_check.ROOT, check=True)
    absent, late, passed = map(json.loads, log.read_text().splitlines())
    assert (late["outcome"], late["test"]) == ("absent", "test_launch.py needs a_reader")
    assert (absent["outcome"], absent["test"]) == ("absent", "test_rival.py needs a_rival_library")
    assert passed["threads"] == {"sparse_dense.cu:sparse_dense": 32}
    assert set(passed["threads"]) <= set(gpu_check.kernel_names())


@needs_cupy
@pytest.mark.parametrize("cuda", ["simulated"], indirect=True)
@pytest.mark.parametrize(
    ("step", "size", "words"),
    [
        ("graph", 1200, "recall"),
        pytest.param("encoder", 12, "sentence-transformers", marks=pytest.mark.slow),
        ("fit", 1500, "AMI"),
    ],
)
def test_a_timed_step_runs_at_a_small_size(cuda, capsys, step, size, words):
    assert not timed_fit.STEPS[step](size)
    assert words in capsys.readouterr().out
