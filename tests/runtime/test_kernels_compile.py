"""Every kernel compiles under NVRTC, the compiler that users' machines run."""

import os
import subprocess
import sys
from contextlib import ExitStack

import pytest

from gpu_topics.runtime.device import compiler
from tests.conftest import needs_cupy
from tests.kernel_report import Resources, compile_source, compile_variant, variants

pytestmark = needs_cupy


@pytest.mark.parametrize("architecture", ["sm_75", "sm_80", "sm_90"])
@pytest.mark.parametrize(("file", "macros"), variants())
def test_compiles_without_spills(file, macros, architecture):
    kernels = compile_variant(file, macros, architecture)
    assert kernels
    if architecture == "sm_90":
        assert [kernel for kernel in kernels if kernel.spill_bytes] == []


def test_spills_and_resources_are_seen():
    source = """
    extern "C" __global__ void __launch_bounds__(1024, 2) crowded(volatile float* x) {
      __shared__ volatile float kept[100];
      float values[64];
      for (int i = 0; i < 64; i++) values[i] = x[i];
      for (int i = 0; i < 64; i++) kept[threadIdx.x] = values[63 - i];
    }"""
    (kernel,) = compile_source(source, ())
    assert kernel[:4] == ("crowded", 1024, 32, 400)
    assert kernel.spill_bytes > 0


def test_names_that_only_the_simulator_has_are_refused():
    with pytest.raises(Exception, match="INFINITY"):
        compile_source('extern "C" __global__ void fill(float* x) { *x = INFINITY; }', ())


@pytest.mark.parametrize(
    ("threads", "registers", "shared_bytes", "warps"),
    [(256, 32, 0, 64), (256, 64, 0, 32), (32, 16, 0, 32), (128, 32, 48 << 10, 16)],
)
def test_occupancy(threads, registers, shared_bytes, warps):
    assert Resources("", threads, registers, shared_bytes, 0, 0).occupancy == warps / 64


@pytest.mark.parametrize("holder", ["cudart", "nvcc", "toolkit"])
def test_tensor_core_headers_are_found(holder, tmp_path, monkeypatch):
    include = tmp_path / holder / "include"
    (include / "crt").mkdir(parents=True)
    (include / "crt" / "mma.h").touch()
    monkeypatch.setattr(
        "cuda.pathfinder.find_nvidia_header_directory", lambda name: tmp_path / name / "include"
    )
    monkeypatch.setattr("shutil.which", lambda name: tmp_path / "toolkit" / "bin" / name)
    assert compiler._tensor_core_include.__wrapped__() == (f"-I{include}",)


def test_quick_compilation_is_undone_and_obeys_the_user(monkeypatch):
    import cupy

    def settings():
        return cupy.cuda.compiler._use_pch, cupy._core.get_reduction_accelerators()

    names, before = ("CUPY_NVRTC_USE_PCH", "CUPY_ACCELERATORS"), settings()
    for name in names:
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(compiler, "HEADER_ROOM", 0)
    with compiler.quick_compilation(cupy):
        assert settings() == (True, [])
    assert settings() == before
    first, second = ExitStack(), ExitStack()  # as two threads would, they leave in either order
    for stack in (first, second):
        stack.enter_context(compiler.quick_compilation(cupy))
    first.close()
    assert settings() == (True, [])
    second.close()
    assert settings() == before
    monkeypatch.setattr(compiler, "HEADER_ROOM", 1 << 80)
    with compiler.quick_compilation(cupy):
        assert settings() == (before[0], [])
    for name in names:
        monkeypatch.setenv(name, "")
    with compiler.quick_compilation(cupy):
        assert settings() == before


LOSES_HEADERS = """
import pathlib, shutil, tempfile
import cupy
from gpu_topics.runtime.device import compiler

compiler.HEADER_ROOM = 0
cupy.cuda.compiler._get_arch_for_options_for_nvrtc = lambda _: ("-arch=sm_90", "cubin")  # no driver
source, options = compiler.kernel_source("layer_norm.cu"), compiler.compile_options({})
options = cupy._core.core.assemble_cupy_compiler_options(options)
with compiler.quick_compilation(cupy):
    first = cupy.cuda.compiler.compile_using_nvrtc(source, options, "90")
    [headers] = pathlib.Path(tempfile.gettempdir()).glob("*pch*")
    shutil.rmtree(headers)
    assert cupy.cuda.compiler.compile_using_nvrtc(source, options, "90") == first
"""


def test_kernels_compile_after_the_precompiled_headers_are_cleaned_away(tmp_path):
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    environment.pop("CUPY_NVRTC_USE_PCH", None)
    subprocess.run([sys.executable, "-c", LOSES_HEADERS], env=environment, check=True)
