import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import gpu_topics

PACKAGE = Path(gpu_topics.__file__).parent
SCRIPT = """
import importlib, sys
for module in sys.argv[1:]:
    importlib.import_module(module)
from double import double
print(double(21))
"""
DOUBLE = "from gpu_topics.runtime.jit import compiled\n@compiled\ndef double(x): return 2 * x\n"


def sources_with(pattern):
    return [path for path in PACKAGE.rglob("*.py") if re.search(pattern, path.read_text(), re.M)]


def test_all_numba_code_goes_through_the_one_decorator():
    assert sources_with(r"\bn?jit\(|@numba|cache=True") == [PACKAGE / "runtime" / "jit.py"]


def test_it_runs_where_no_cache_can_be_written(tmp_path):
    """Files stand where numba would make its folders, which stops root too."""
    copy = tmp_path / "gpu_topics"
    shutil.copytree(PACKAGE, copy, ignore=shutil.ignore_patterns("__pycache__"))
    for folder in [tmp_path, *(path.parent for path in copy.rglob("__init__.py"))]:
        (folder / "__pycache__").touch()
    (tmp_path / "kernels").mkdir()
    (tmp_path / "double.py").write_text(DOUBLE)
    blocked = str(tmp_path / "double.py" / "home")
    names = ("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR")
    modules = [
        ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts)
        for path in sources_with(r"^@compiled")
    ]
    assert modules
    done = subprocess.run(
        [sys.executable, "-c", SCRIPT, *modules],
        cwd=tmp_path,
        env=os.environ | dict.fromkeys(names, blocked) | {"PYTHONPATH": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert done.stdout == "42\n", done.stderr
