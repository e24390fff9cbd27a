"""The Docker image's entry point, and the Makefile's choice of a torch, on stand-in tools."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
pytestmark = pytest.mark.skipif(os.name != "posix", reason="runs shell scripts")


def write_tool(path, script):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)


def run(command, folder, **environment):
    environment["PATH"] = f"{folder / 'tools'}:{os.environ['PATH']}"
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


@pytest.mark.parametrize("is_writable", [True, False])
def test_a_nameless_user_gets_a_home_for_caches(tmp_path, is_writable):
    write_tool(tmp_path / "tools/id", "echo 4321")
    write_tool(
        tmp_path / "tools/gpu-topics", 'printf "%s\\n" "$HOME" "$USER" "$NUMBA_CACHE_DIR" "$@"'
    )
    volume = tmp_path / "volume"
    volume.mkdir() if is_writable else volume.touch()
    command = [ROOT / "docker/entrypoint.sh", "fit", "my file.csv"]
    done = run(command, tmp_path, CACHE_VOLUME=str(volume), TMPDIR=str(tmp_path))
    home, user, numba, *arguments = done.stdout.splitlines()
    assert (user, arguments) == ("user4321", ["fit", "my file.csv"])
    assert Path(home).stat().st_mode & 0o777 == 0o700 and numba.startswith(home)
    assert (Path(home) == volume / "4321") == is_writable
    assert ("for this run only" in done.stderr) != is_writable


@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
@pytest.mark.parametrize(
    ("driver", "torch", "extra"),
    [("12.8", "12.8", "cuda12"), ("12.8", "13.0", None), ("13.0", "13.0", "cuda13")],
)
def test_make_installs_a_matching_set_or_stops(tmp_path, driver, torch, extra):
    write_tool(
        tmp_path / "tools/nvidia-smi", f"echo '| Driver Version: 570  CUDA Version: {driver} |'"
    )
    write_tool(tmp_path / ".venv/bin/python", f"echo {torch}")
    for tool in ("pip", "uv"):
        write_tool(tmp_path / ".venv/bin" / tool, 'echo "$@" >> calls')
    for file in ("pyproject.toml", ".venv/.created"):
        (tmp_path / file).touch()
    done = run(["make", "-f", ROOT / "Makefile", ".venv/.installed"], tmp_path)
    calls = (tmp_path / "calls").read_text()
    assert ("--torch-backend" in calls) == driver.startswith("12")
    if extra:
        assert done.returncode == 0 and calls.endswith(f"install -e .[{extra}]\n")
    else:
        assert done.returncode and "install -e" not in calls and "CUDA 12 build" in done.stderr
