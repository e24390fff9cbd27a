"""The first use of a GPU: every kernel is checked, a pass is remembered, a failure is named."""

import re
import time
from concurrent.futures import ThreadPoolExecutor
from pkgutil import resolve_name

import numpy as np
import pytest

import gpu_topics
from gpu_topics.runtime.device import DeviceError, proof, select_device, selection
from gpu_topics.runtime.device import cuda as cuda_module
from gpu_topics.runtime.device.compiler import KERNELS, kernel_source
from tests.conftest import needs_cupy
from tests.simulated import counters, simulated_cuda

ALL = proof.list_kernels()
each_kernel = pytest.mark.parametrize("kernel", ALL, ids=[kernel.name for kernel in ALL])
pytestmark = needs_cupy


@pytest.fixture
def new_gpu(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(proof, "_failures", {})
    monkeypatch.setattr(cuda_module, "_modules", {})
    selection._warn_once.cache_clear()
    with simulated_cuda() as device:
        yield device


def is_checked(action=select_device):
    """Whether a new process would run the checks."""
    proof._failures.clear()
    counters.reset()
    action()
    return counters.launches["e_step"] > 0


def silence(name, monkeypatch):
    """The kernel launches, but does nothing."""
    make_launcher = cuda_module.CudaDevice.kernel

    def kernel(device, file, wanted, **macros):
        return (
            (lambda *_: None) if wanted == name else make_launcher(device, file, wanted, **macros)
        )

    monkeypatch.setattr(cuda_module.CudaDevice, "kernel", kernel)


def test_every_kernel_names_a_check():
    sources = "".join(
        re.sub(r"//.*", "", path.read_text("utf-8")) for path in KERNELS.glob("*.cu*")
    )
    assert len(ALL) == sources.count("__global__")
    assert [kernel.name for kernel in ALL if not kernel.check] == []


@pytest.mark.parametrize("check", sorted({kernel.check for kernel in ALL}))
def test_a_check_passes(cuda, check):
    assert resolve_name(check)(cuda) is None


@each_kernel
def test_a_dead_kernel_is_named(new_gpu, monkeypatch, kernel):
    silence(kernel.name, monkeypatch)
    monkeypatch.setattr(proof, "list_kernels", lambda: [k for k in ALL if k.file == kernel.file])
    with pytest.raises(
        DeviceError, match=rf"kernel [\w ]*\b{kernel.name}\b[\w ]* in {kernel.file}"
    ):
        select_device("cuda")


@pytest.mark.parametrize(
    ("right", "wrong", "reason"),
    [("(SOFTENING + squared)", "(1.f + squared)", "Not equal"), ("return;", "retur;", "compile")],
)
def test_auto_takes_the_cpu_and_a_failure_is_not_remembered(
    new_gpu, monkeypatch, caplog, right, wrong, reason
):
    def source(file):
        return kernel_source(file).replace(right, wrong if file == "umap_epoch.cu" else right)

    with monkeypatch.context() as patch:
        patch.setattr(cuda_module, "kernel_source", source)
        assert select_device().name == select_device().name == "cpu"
    assert len(re.findall(f"CPU is used: the kernel umap_epoch .*{reason}", caplog.text)) == 1
    cuda_module._modules.clear()
    assert is_checked()
    assert select_device().name == "cuda:0"


def test_a_pass_holds_for_one_gpu_driver_and_version(new_gpu, monkeypatch, caplog):
    assert is_checked()
    assert set(counters.launches) == {kernel.name for kernel in ALL}
    assert "Compiling and checking the kernels for cuda:0" in caplog.text
    assert not is_checked()
    runtime, other = new_gpu.xp.cuda.runtime, new_gpu.properties | {"name": b"Another"}
    for change in (
        (runtime, "driverGetVersion", lambda: 13010),
        (runtime, "getDeviceProperties", lambda index: other),
        (gpu_topics, "__version__", "99"),
    ):
        monkeypatch.setattr(*change)
        assert is_checked()


def test_with_no_place_for_the_record_a_process_checks_once(new_gpu, tmp_path):
    (tmp_path / "cache").touch()
    assert is_checked()
    counters.reset()
    assert select_device().name == "cuda:0" and not counters.launches


@pytest.mark.parametrize(
    "use",
    [
        lambda: gpu_topics.knn_graph(np.eye(3), 2, device="cuda"),
        lambda: gpu_topics.embed(["a text"], device="cuda"),
        lambda: gpu_topics.BERTopic(device="cuda").fit(["a", "b", "c"], np.eye(3)),
        lambda: gpu_topics.LDA(2, device="cuda").fit(["red apple", "green pear", "red pear"]),
    ],
)
def test_no_entry_point_gets_past_a_failure(new_gpu, monkeypatch, use):
    silence(ALL[0].name, monkeypatch)
    with pytest.raises(DeviceError, match=ALL[0].name):
        use()


def test_doctor_checks_again(new_gpu, monkeypatch):
    from gpu_topics.cli.doctor import (
        diagnose,
    )  # here, since a GPU image may lack what the CLI needs

    select_device()
    assert dict(diagnose())["Kernels"].startswith(f"all {len(ALL)} ")
    silence("join", monkeypatch)
    findings = dict(diagnose())
    assert findings["Device"].startswith("cpu") and "join in nn_descent.cu" in findings["GPU"]
    assert is_checked()


def test_threads_that_start_together_share_one_check(new_gpu, monkeypatch):
    runs = []
    monkeypatch.setattr(proof, "_run_checks", lambda device: runs.append(time.sleep(0.1)))
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(proof.prove_gpu, [new_gpu] * 2)) == [None, None]
    assert len(runs) == 1
