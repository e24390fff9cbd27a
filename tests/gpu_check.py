"""`make gpu-check`: all that needs a real GPU, from a bare checkout, with no network."""

import json
import math
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from gpu_topics.runtime.device.proof import list_kernels

ROOT = Path(__file__).resolve().parent.parent
SECONDS = {
    **{"device": 35, "tests": 200, "memcheck": 55, "racecheck": 65},
    **{"fit": 70, "text": 40, "encoder": 60, "graph": 55},
}
CACHES = ("CUPY_CACHE_DIR", "CUDA_CACHE_PATH", "NUMBA_CACHE_DIR", "XDG_CACHE_HOME")
SANITIZED_THREADS = 20_000  # enough to fill several blocks, few enough for racecheck
ABSENT = 77  # the exit status of a step that lacks something optional
PYTEST = (sys.executable, "-m", "pytest", "-q", "--tb=short", "-p", "tests.gpu_check_plugin")


class Row(NamedTuple):
    check: str
    result: str  # "passed", "FAILED" or "absent"
    seconds: float
    detail: str


def run(check, command, seconds, **variables):
    """Run a command to its end or its time limit. The row's detail is its last line."""
    print(f"\n=== {check}", flush=True)
    start = time.monotonic()
    environment = {**os.environ, "HF_HUB_OFFLINE": "1", "PYTHONUNBUFFERED": "1", **variables}
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        process = subprocess.Popen(
            command, cwd=ROOT, env=environment, stdout=log, stderr=log, start_new_session=True
        )
        try:
            status = process.wait(seconds)
        except subprocess.TimeoutExpired:
            status = None
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()
        log.seek(0)
        output = log.read().strip()
    print(output, flush=True)
    result = {0: "passed", ABSENT: "absent"}.get(status, "FAILED")
    detail = f"stopped after {seconds} s" if status is None else output.rpartition("\n")[2]
    return Row(check, result, time.monotonic() - start, detail.strip("= "))


def kernel_names():
    return [f"{kernel.file}:{kernel.name}" for kernel in list_kernels()]


def tests_to_sanitize(records):
    """For each kernel, the passing test whose launches come closest to the right size."""
    chosen = {}
    for record in records:
        for kernel, threads in record["threads"].items():
            misfit = abs(math.log(threads / SANITIZED_THREADS))
            candidate = (record["outcome"] != "passed", misfit, record["test"])
            chosen[kernel] = min(candidate, chosen.get(kernel, candidate))
    return {kernel: test for kernel, (_, _, test) in chosen.items()}


def check_tests(log):
    # Most of the time goes on CuPy compiling its own kernels, on the host.
    workers = ("-n", str(min(8, os.cpu_count()))) if find_spec("xdist") else ()
    selection = ("-m", "gpu and not slow", "--continue-on-collection-errors")
    row = run("tests", (*PYTEST, f"--launch-log={log}", *workers, *selection), SECONDS["tests"])
    records = [json.loads(line) for line in log.read_text().splitlines()]
    rows = [row]
    for outcome, result in (("failed", "FAILED"), ("absent", "absent")):
        names = {record["test"] for record in records if record["outcome"] == outcome}
        groups = Counter(name.partition("::")[0] for name in sorted(names))
        rows += [
            Row("", result, 0, f"{name}: {count} failed" if outcome == "failed" else name)
            for name, count in groups.items()
        ]
    return rows, tests_to_sanitize(records)


def check_sanitizer(tool, tests, log):
    sanitizer = shutil.which("compute-sanitizer")
    if not sanitizer or not tests:
        reason = "no test launched a kernel" if sanitizer else "compute-sanitizer is not on PATH"
        return Row(tool, "FAILED", 0, reason)
    command = (
        *(sanitizer, f"--tool={tool}", "--error-exitcode=1", "--print-limit=10"),
        "--report-api-errors=no",  # libraries probe the driver with calls that are meant to fail
        *(f"--kernel-name=kne={kernel.partition(':')[2]}" for kernel in tests),
        *(*PYTEST, f"--launch-log={log}", "--no-pool", "-m", "gpu", *sorted(set(tests.values()))),
    )
    return run(tool, command, SECONDS[tool])


def main():
    def timed(step, **variables):
        command = (sys.executable, "-m", "tests.timed_fit", step)
        return run(step, command, SECONDS[step], **variables)

    rows = [timed("device")]
    with tempfile.NamedTemporaryFile(suffix=".jsonl") as log:
        test_rows, tests = check_tests(Path(log.name))
        missed = ", ".join(kernel for kernel in kernel_names() if kernel not in tests)
        detail = f"no test launched {missed}" if missed else f"all {len(tests)} were launched"
        rows += [*test_rows, Row("kernels", "FAILED" if missed else "passed", 0, detail)]
        rows += [check_sanitizer(tool, tests, log.name) for tool in ("memcheck", "racecheck")]
    with tempfile.TemporaryDirectory() as empty:  # so that the cold fit is a new user's first
        rows.append(timed("fit", **dict.fromkeys(CACHES, empty)))
    rows += map(timed, ("text", "encoder", "graph"))
    print(f"\n{'check':<10} {'result':<7} {'seconds':>7}  detail")
    for check, result, seconds, detail in rows:
        print(f"{check:<10} {result:<7} {f'{seconds:.0f}' if seconds else '':>7}  {detail[:400]}")
    return int(any(row.result == "FAILED" for row in rows))


if __name__ == "__main__":
    sys.exit(main())
