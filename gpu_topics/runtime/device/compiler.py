"""Where the CUDA sources are, and the options that NVRTC compiles them with."""

import atexit
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from threading import Lock
from typing import Any

_PACKAGE = Path(__file__).resolve().parents[2]
# A wheel holds the sources inside the package, a checkout beside it.
KERNELS = next(
    path for path in (_PACKAGE / "kernels", _PACKAGE.parent / "kernels") if path.is_dir()
)
HEADER_ROOM = 1 << 30  # bytes in the temporary folder, where NVRTC keeps precompiled headers

_switching = Lock()
_inside: list[ExitStack] = []  # once for each `quick_compilation` that is open


def kernel_source(file: str) -> str:
    """The source with our own headers pasted in, so that CuPy's cache notices when they change."""
    return re.sub(
        r'^#include "(.+)"$',
        lambda include: kernel_source(include[1]),
        (KERNELS / file).read_text(encoding="utf-8"),
        flags=re.MULTILINE,
    )


def compile_options(macros: Mapping[str, int]) -> tuple[str, ...]:
    defines = (f"-D{name}={int(value)}" for name, value in sorted(macros.items()))
    return ("-std=c++17", *_tensor_core_include(), *defines)


def import_cupy() -> Any:
    """CuPy. Its import fails if it cannot make its cache folder, so it may get a temporary one."""
    if "cupy" not in sys.modules and "CUPY_CACHE_DIR" not in os.environ and find_spec("cupy"):
        try:
            os.makedirs(os.path.expanduser("~/.cupy/kernel_cache"), exist_ok=True)
        except OSError:
            folder = os.environ["CUPY_CACHE_DIR"] = tempfile.mkdtemp(prefix="gpu_topics-")
            atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return import_module("cupy")


@contextmanager
def quick_compilation(cupy: Any) -> Iterator[None]:
    """Within this context CuPy compiles its own kernels, 200 in a first fit, in half the time.

    It parses their headers once, and does without CUB's block reductions, which take over a second
    each to compile. The reductions that CuPy has compiled ahead of time stay in use. Its public
    switches are environment variables that act at import, and a user who sets them is obeyed.
    """
    # The switches are global, so the first thread to enter sets them and the last restores them.
    with _switching:
        _inside.append(_inside[0] if _inside else _set_switches(cupy))
    try:
        yield
    finally:
        with _switching:
            restore = _inside.pop()
            if not _inside:
                restore.close()


def _set_switches(cupy: Any) -> ExitStack:
    """Returns what restores them."""
    compiler, core, restore = cupy.cuda.compiler, cupy._core, ExitStack()
    if "CUPY_ACCELERATORS" not in os.environ:
        restore.callback(core.set_reduction_accelerators, core.get_reduction_accelerators())
        core.set_reduction_accelerators([])
    run_nvrtc: Any = getattr(compiler, "_compile_using_nvrtc_no_warning", None)

    def compile_or_retry(*arguments: Any, **options: Any) -> Any:
        try:
            return run_nvrtc(*arguments, **options)
        except compiler.CompileException:
            # NVRTC fails for good once its folder of headers is gone, as after a child's exit.
            compiler._use_pch = False
            return run_nvrtc(*arguments, **options)

    if run_nvrtc and "CUPY_NVRTC_USE_PCH" not in os.environ and _has_room_for_headers():
        switches = {"_use_pch": True, "_compile_using_nvrtc_no_warning": compile_or_retry}
        for name, value in switches.items():
            restore.callback(setattr, compiler, name, getattr(compiler, name, False))
            setattr(compiler, name, value)
    return restore


def _has_room_for_headers() -> bool:
    with suppress(OSError):
        return shutil.disk_usage(tempfile.gettempdir()).free >= HEADER_ROOM
    return False


@cache
def _tensor_core_include() -> tuple[str, ...]:
    """`mma.h` needs `crt/`, which the runtime's headers, the only ones CuPy adds, may lack."""
    for folder in _header_folders():
        if folder and Path(folder, "crt", "mma.h").is_file():
            return (f"-I{folder}",)
    return ()


def _header_folders() -> Iterator[str | Path | None]:
    from cuda.pathfinder import find_nvidia_header_directory  # comes with CuPy

    yield find_nvidia_header_directory("cudart")  # CUDA 13's wheels share this folder
    yield find_nvidia_header_directory("nvcc")  # CUDA 12's compiler wheel, or a toolkit
    if nvcc := shutil.which("nvcc"):
        yield Path(nvcc).resolve().parent.parent / "include"
    yield "/usr/local/cuda/include"
