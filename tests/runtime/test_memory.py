"""The budget against a container's limit, and against memory that is in use on the card."""

import pytest

from gpu_topics.clustering.discovery import DiscoverySettings
from gpu_topics.runtime.device import Device, DeviceError, memory, select_device
from gpu_topics.topics.fitting import choose_sample

MB = 10**6
VERSIONS = {
    1: ("4:memory:/pod/box", "memory", "memory.limit_in_bytes", "total_rss", 2**63 - 4096),
    2: ("0::/pod/box", "", "memory.max", "anon", "max"),
}


@pytest.fixture
def contain(tmp_path, monkeypatch):
    def limit_to(limit, used, version=2, level="pod"):
        line, folder, name, count, unlimited = VERSIONS[version]
        (tmp_path / "cgroup").write_text(f"3:cpu:/\n{line}\n")
        for group in ("", "pod", "pod/box"):
            (path := tmp_path / folder / group).mkdir(parents=True, exist_ok=True)
            (path / name).write_text(f"{limit if group == level else unlimited}\n")
            (path / "memory.stat").write_text(f"{count} {used}\nfile {limit - used}\n")
        monkeypatch.setattr(memory, "MEMBERSHIP", tmp_path / "cgroup")
        monkeypatch.setattr(memory, "MOUNT", tmp_path)

    return limit_to


def sample_size(count, device):
    return len(choose_sample(count, 384, DiscoverySettings(), device))


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("level", ["", "pod", "pod/box"])
def test_the_budget_follows_a_containers_limit(contain, version, level):
    contain(1000 * MB, 100 * MB, version, level)
    assert (Device().memory_budget, Device().is_crowded) == (700 * MB, False)
    contain(1000 * MB, 800 * MB, version, level)
    assert 150 * MB < Device(900 * MB).memory_budget < 200 * MB


def test_a_full_container_samples_or_refuses(contain, device, caplog):
    contain(1000 * MB, 990 * MB)
    assert 500 < sample_size(100_000, device) < 40_000
    assert "container has 10.0 MB left" in caplog.text
    contain(1000 * MB, 1000 * MB)
    with pytest.raises(MemoryError, match="Raise the container's memory limit"):
        sample_size(100_000, device)


def test_a_busy_card_samples_or_is_refused(cuda, monkeypatch, caplog):
    def leave(free):
        cuda.end_stage()
        monkeypatch.setattr(cuda.xp.cuda.runtime, "memGetInfo", lambda: (free, cuda.total_memory()))

    assert sample_size(10**6, select_device("cuda")) == 10**6
    leave(1000 * MB)
    crowded = select_device("cuda")
    assert 800 * MB < crowded.memory_budget < 1000 * MB
    assert 250_000 < sample_size(10**6, crowded) < 400_000
    assert "in use already" in caplog.text
    leave(10 * MB)
    assert select_device().name == "cpu"
    with pytest.raises(DeviceError, match="memory is full"):
        select_device("cuda")
