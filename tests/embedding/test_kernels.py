"""The encoder's CUDA kernels, against torch."""

from itertools import pairwise

import numpy as np
import pytest
import torch
import torch.nn.functional as F

from gpu_topics.embedding import embed, kernels
from tests.support.tiny_encoder import save_tiny_encoder


@pytest.mark.parametrize(("rows", "width"), [(1, 2), (7, 32), (9, 70), (5, 384), (3, 1024)])
def test_layer_norm(cuda, rows, width):
    rng = np.random.default_rng(width)
    x = rng.normal(40, 3, (rows, width)).astype(np.float16)  # a large mean tests the variance
    norm = rng.normal(0, 1, (2, width)).astype(np.float16)
    expected = F.layer_norm(torch.tensor(x).float(), [width], *torch.tensor(norm).float(), 1e-5)
    found = cuda.xp.array(x)
    kernels.normalize_rows(found, cuda.asarray(norm), 1e-5, cuda)
    np.testing.assert_allclose(cuda.to_host(found), expected, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("size", kernels.HEAD_SIZES)
def test_short_attention(cuda, size):
    heads, origin = 3, 1 << 33
    offsets = np.cumsum([0, 64, 1, 2, 15, 16, 17, 33, 48, 63, 3])
    qkv = np.random.default_rng(size).normal(0, 2, (offsets[-1], 3, heads, size)).astype(np.float16)
    qkv[:2, :2] = 30  # scores that would overflow the exponential
    expected = [
        F.scaled_dot_product_attention(*torch.tensor(qkv[a:b]).float().permute(1, 2, 0, 3))
        for a, b in pairwise(offsets)
    ]
    out = cuda.xp.empty((len(qkv), heads * size), np.float16)
    packed = cuda.asarray(qkv.reshape(len(qkv), -1))
    kernels.attend_short(packed, cuda.asarray(offsets + origin), origin, heads, out, cuda)
    expected = torch.cat(expected, 1).transpose(0, 1).flatten(1)
    np.testing.assert_allclose(cuda.to_host(out), expected, atol=6e-3)


@pytest.mark.parametrize("max_memory", [None, 3_000_000])
def test_short_and_long_windows_share_batches(cuda, tmp_path, max_memory, monkeypatch):
    folder = save_tiny_encoder(tmp_path, width=64, window=80)
    rng = np.random.default_rng(0)
    texts = [" ".join(rng.choice(list("abcdefg"), n)) for n in (78, 3, 62, 63, 70, 14, 3, 150, 30)]
    cuda.memory_budget = max_memory or cuda.memory_budget
    launched, kernel = set(), cuda.kernel
    monkeypatch.setattr(cuda, "kernel", lambda *a, **k: launched.add(a[1]) or kernel(*a, **k))
    found = cuda.to_host(embed(texts, folder, device=cuda))
    np.testing.assert_allclose(
        found, embed(texts, folder, device="cpu", precision="fp32"), atol=2e-3
    )
    assert {"layer_norm", "short_attention"} <= launched
