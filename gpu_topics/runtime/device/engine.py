"""Turns the user's `engine=` into the code that runs UMAP and HDBSCAN."""

import re
from importlib import metadata
from importlib.util import find_spec
from typing import Literal

from gpu_topics.runtime.device.base import Device, DeviceError
from gpu_topics.runtime.errors import ArgumentError, spell_argument
from gpu_topics.runtime.progress import log

# "cuml+builtin" is cuML, but for the spanning tree of many points, which our kernels find.
Engine = Literal["cpu", "builtin", "cuml", "cuml+builtin"]

OLDEST_CUML, NEWEST_CUML = (26, 6), (26, 10)  # `make cuml-check` binds our calls against both
INSTALL_CUML = 'install the cuML extra: pip install ".[cuml]" in the checkout'


def select_engine(name: str, device: Device) -> Engine:
    if name not in ("auto", "builtin", "cuml"):
        raise ArgumentError("engine", f'must be "auto", "builtin" or "cuml", not {name!r}')
    if device.kind == "cpu":
        if name == "cuml":
            raise DeviceError(
                f"{spell_argument('engine', name)} needs a CUDA device. "
                f"On a CPU, leave {spell_argument('engine', 'auto')}."
            )
        return "cpu"
    if name == "builtin":
        return "builtin"
    problem = cuml_problem(allows_newer=name == "cuml")
    if problem is None:
        return "cuml" if name == "cuml" else "cuml+builtin"
    if name == "cuml":
        raise DeviceError(
            f"{problem}: {INSTALL_CUML}, or pass {spell_argument('engine', 'builtin')}."
        )
    if find_spec("cuml"):
        log.info(f"{problem}, so the builtin engine is used.")
    return "builtin"


def cuml_problem(allows_newer: bool = False) -> str | None:
    """Why cuML cannot be used; None if it can. Importing it would replace CuPy's allocator."""
    if find_spec("cuml") is None:
        return "cuML is not installed"
    version = cuml_version()
    release = tuple(map(int, re.findall(r"\d+", version)[:2]))
    if release < OLDEST_CUML or (release > NEWEST_CUML and not allows_newer):
        oldest, newest = (f"{year}.{month}" for year, month in (OLDEST_CUML, NEWEST_CUML))
        return f"cuML {version} is not among the supported versions, {oldest} to {newest}"
    if find_spec("hdbscan") is None:
        return "cuML needs the hdbscan package to hand over its tree, and that is not installed"
    return None


def cuml_version() -> str:
    for name in ("cuml-cu13", "cuml-cu12", "cuml"):  # the wheels, and conda's package
        for distribution in metadata.distributions(name=name):
            return distribution.version
    return "of unknown version"
