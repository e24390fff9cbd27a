"""Where the CUDA sources are, and the options that NVRTC compiles them with."""

import re
import shutil
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[2]
# A wheel holds the sources inside the package, a checkout beside it.
KERNELS = next(
    path for path in (_PACKAGE / "kernels", _PACKAGE.parent / "kernels") if path.is_dir()
)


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
