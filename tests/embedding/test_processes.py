"""Embedding beside other libraries' threads, and across a fork."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from gpu_topics.embedding import embed
from gpu_topics.embedding.bert import FloatBackend
from tests.support.tiny_encoder import save_tiny_encoder

TEXTS = [f"text number {number} " * 5 for number in range(200)]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks by default")
def test_a_forked_child_embeds_after_its_parent_used_torch(tmp_path):
    packed = save_tiny_encoder(tmp_path / "packed", width=128)
    stock = save_tiny_encoder(tmp_path / "stock", width=128, pooling="max_tokens")
    script = f"""
import os, signal, numpy as np, torch
from sentence_transformers import SentenceTransformer
from gpu_topics import embed

hooked = SentenceTransformer({packed!r}, device="cpu")
hooked[0].register_forward_hook(lambda *arguments: None)
texts = [f"text number {{number}} " * 5 for number in range(100)]
cases = [({packed!r}, "auto"), ({packed!r}, "fp32"), ({stock!r}, "auto"), (hooked, "auto")]
before = [embed(texts, model, device="cpu", precision=precision) for model, precision in cases]
torch.ones(1 << 20).exp()  # starts OpenMP's threads
if child := os.fork():
    raise SystemExit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
signal.alarm(120)
for (model, precision), expected in zip(cases, before):
    assert np.allclose(embed(texts, model, device="cpu", precision=precision), expected, atol=1e-6)
embed(texts, {packed!r}, device="cpu", precision="bf16")  # loaded after the fork
os._exit(0)
"""
    environment = {**os.environ, "OMP_NUM_THREADS": "2", "MKL_NUM_THREADS": "2"}
    subprocess.run([sys.executable, "-c", script], env=environment, check=True)


def test_batches_get_one_math_thread_and_the_users_setting_stays(tmp_path, monkeypatch):
    folder, seen = save_tiny_encoder(tmp_path), set()
    attend = FloatBackend._attend

    def watch(self, qkv):
        seen.add(torch.get_num_threads())
        return attend(self, qkv)

    monkeypatch.setattr(FloatBackend, "_attend", watch)
    before = torch.get_num_threads()
    torch.set_num_threads(3)
    try:
        with ThreadPoolExecutor(3) as pool:
            results = list(pool.map(lambda _: embed(TEXTS, folder, device="cpu"), range(3)))
        with ThreadPoolExecutor(1) as later:
            assert later.submit(torch.get_num_threads).result() == torch.get_num_threads() == 3
    finally:
        torch.set_num_threads(before)
    assert seen == {1}
    np.testing.assert_array_equal(results[0], results[2])
