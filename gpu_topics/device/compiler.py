"""Where the CUDA sources are, and the options that NVRTC compiles them with."""

import re
from collections.abc import Mapping
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent.parent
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
    return ("-std=c++17", *(f"-D{name}={int(value)}" for name, value in sorted(macros.items())))
