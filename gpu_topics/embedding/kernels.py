"""Launches the encoder's CUDA kernels, and checks them on tiny inputs without torch."""

from itertools import pairwise

import numpy as np

from gpu_topics.corpus.chunks import offsets_of
from gpu_topics.runtime.device import Array, CudaDevice

ROWS_PER_BLOCK = 4  # in layer_norm.cu
WARPS, LONGEST, HEAD_SIZES = 4, 64, (16, 32, 48, 64)  # in short_attention.cu


def normalize_rows(x: Array, norm: Array, epsilon: float, device: CudaDevice) -> None:
    """LayerNorm in place on float16 rows. `norm` has the scales and the shifts as its rows."""
    device.kernel("layer_norm.cu", "layer_norm", WIDTH=x.shape[1])(
        -(-len(x) // ROWS_PER_BLOCK),
        (32, ROWS_PER_BLOCK),
        x,
        np.int64(len(x)),
        norm,
        np.float32(epsilon),
    )


def attend_short(
    qkv: Array, offsets: Array, origin: int, heads: int, out: Array, device: CudaDevice
) -> None:
    """Attention within windows of at most `LONGEST` tokens.

    Args:
        qkv: float16 (tokens, 3 * width).
        offsets: int64 (windows + 1,), where `origin` is the offset of `qkv`'s first row.
        out: float16 (tokens, width).
    """
    windows = len(offsets) - 1
    device.kernel("short_attention.cu", "short_attention", HEAD=out.shape[1] // heads)(
        -(-windows * heads // WARPS),
        (32, WARPS),
        qkv,
        offsets,
        np.int64(origin),
        np.int32(windows),
        np.int32(heads),
        out,
    )


def check_layer_norm(device: CudaDevice) -> None:
    rng = np.random.default_rng(0)
    x, norm = (rng.normal(0.5, 1, (rows, 384)).astype(np.float16) for rows in (5, 2))
    found = device.xp.array(x)
    normalize_rows(found, device.asarray(norm), 1e-5, device)
    centred = x - x.mean(1, keepdims=True, dtype=np.float32)
    expected = centred / np.sqrt(centred.var(1, keepdims=True) + 1e-5) * norm[0] + norm[1]
    np.testing.assert_allclose(device.to_host(found), expected, atol=1e-2)


def check_attention(device: CudaDevice) -> None:
    heads, size, offsets = 3, 32, offsets_of([LONGEST, 17, 1])
    qkv = np.random.default_rng(0).normal(0, 1, (offsets[-1], 3 * heads * size)).astype(np.float16)
    out = device.xp.empty((len(qkv), heads * size), np.float16)
    attend_short(device.asarray(qkv), device.asarray(offsets), 0, heads, out, device)
    found = device.to_host(out).reshape(-1, heads, size)
    for start, stop in pairwise(offsets):
        window = qkv[start:stop].astype(np.float32).reshape(-1, 3, heads, size)
        weights = np.exp(np.einsum("qhd,khd->qhk", window[:, 0], window[:, 1]) / size**0.5)
        expected = np.einsum("qhk,khd->qhd", weights / weights.sum(2, keepdims=True), window[:, 2])
        np.testing.assert_allclose(found[start:stop], expected, atol=1e-2)
