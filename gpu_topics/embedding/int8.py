"""The forward pass on a CPU with int8 matrix products, which oneDNN runs for torch."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from gpu_topics.corpus.chunks import offsets_of
from gpu_topics.embedding.backend import CPU_BATCH_TOKENS, Windows
from gpu_topics.embedding.checkpoint import Checkpoint
from gpu_topics.embedding.int8_loops import (
    PANEL,
    Product,
    Quantized,
    add_residual,
    apply_gelu,
    attend_windows,
    normalize_rows,
)
from gpu_topics.embedding.packed import PackedBackend
from gpu_topics.embedding.weights import Affine, Block, Weights

ROW_MULTIPLE = 32  # oneDNN compiles a kernel for each number of rows
COLUMN_MULTIPLE = 32  # the widest `PANEL`
LOG2_E = math.log2(math.e)


def can_quantize(weights: Weights) -> bool:
    """Whether this processor has fast int8 products, and our loops take the model's shape."""
    sizes = weights.words.shape[1] // weights.heads, len(weights.layers[0][1].inner.bias)
    return (
        torch.backends.mkldnn.is_available()
        and torch.cpu._is_avx2_supported()
        and not any(size % COLUMN_MULTIPLE for size in sizes)
    )


class Int8Linear:
    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        # Without VNNI, two neighbouring products are added in 16 bits, which saturate. Bytes of
        # 255 fit if the two weights, and so their sum, stay within 128. Every processor then
        # gives the same exact sums.
        pairs = (weight[:, ::2] + weight[:, 1::2]).abs().amax(1)
        self.scales = torch.maximum(weight.abs().amax(1), pairs).clamp(min=1e-30) / 127
        whole = (weight / self.scales[:, None]).round_()
        self.terms = torch.stack([whole.sum(1) * self.scales, bias]).numpy()
        self.zeros = torch.zeros(len(weight), dtype=torch.int64)
        shape = [CPU_BATCH_TOKENS, weight.shape[1]]
        self.packed = torch.ops.onednn.qlinear_prepack(whole.to(torch.int8), shape)

    def __call__(self, inputs: Quantized) -> Product:
        operands = torch.from_numpy(inputs.values), 1.0, 0, self.packed, self.scales, self.zeros
        plain_output: Any = None, 1.0, 0, torch.float32, "none", [], ""
        sums = torch.ops.onednn.qlinear_pointwise.default(*operands, *plain_output)
        return Product(sums.numpy(), inputs.ranges, self.terms)


class Int8Backend(PackedBackend):
    precision = "int8"
    shares_cores = True

    def __init__(self, checkpoint: Checkpoint) -> None:
        super().__init__(checkpoint, 4)
        weights = checkpoint.weights
        self.words = weights.words.to(torch.float16, copy=True)
        self.positions = weights.positions.clone()
        query_scales = torch.ones(3 * self.width)
        query_scales[: self.width] = LOG2_E / math.sqrt(self.width // self.heads)

        def quantize(block: Block, inner: Affine) -> tuple[np.ndarray, Int8Linear, Int8Linear]:
            return torch.stack(block.norm).numpy(), Int8Linear(*inner), Int8Linear(*block.outer)

        self.layers = []
        for attention, feed in weights.layers:
            weight, bias = attention.inner
            scaled = Affine(weight * query_scales[:, None], bias * query_scales)
            self.layers.append((*quantize(attention, scaled), *quantize(feed, feed.inner)))
        self.last_norm = torch.stack(weights.last_norm).numpy()
        self.distance_bias = np.zeros((0, 0), np.float32)
        if weights.distance_bias is not None:
            padded = F.pad(weights.distance_bias * LOG2_E, (PANEL, PANEL))
            self.distance_bias = padded.contiguous().numpy()

    def embedder(self, windows: Windows, order: np.ndarray) -> Callable[[slice], np.ndarray]:
        ids, starts = windows.content
        ids = np.concatenate([ids, self.prefix, self.suffix]).astype(np.int32)
        prefix_start = len(ids) - self.extra_tokens

        def embed(batch: slice) -> np.ndarray:
            lengths = windows.lengths[order[batch]]
            offsets = offsets_of(lengths + self.extra_tokens)
            window = np.repeat(np.arange(len(lengths)), lengths + self.extra_tokens)
            places = np.arange(offsets[-1]) - offsets[window]
            in_text = places - len(self.prefix)
            special = prefix_start + np.where(in_text < 0, places, places - lengths[window])
            is_text = (in_text >= 0) & (in_text < lengths[window])
            sources = np.where(is_text, starts[order[batch]][window] + in_text, special)
            return self._forward(ids[sources], places, offsets)

        return embed

    def _forward(self, ids: np.ndarray, places: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        rows = -(-len(ids) // ROW_MULTIPLE) * ROW_MULTIPLE
        narrow, wide = (
            Quantized(np.zeros((rows, width), np.uint8), np.empty((rows, 2), np.float32))
            for width in (self.width, self.hidden_width)
        )
        mixed = Quantized(np.zeros_like(narrow.values), np.empty_like(narrow.ranges))
        states = F.embedding(torch.from_numpy(places), self.positions)
        x = states.add_(F.embedding(torch.from_numpy(ids), self.words)).numpy()
        for first_norm, qkv, output, second_norm, inner, outer in self.layers:
            normalize_rows(x, first_norm, self.epsilon, narrow)
            attend_windows(qkv(narrow), offsets, self.heads, self.distance_bias, mixed)
            add_residual(x, output(mixed))
            normalize_rows(x, second_norm, self.epsilon, narrow)
            apply_gelu(inner(narrow), len(x), wide)
            add_residual(x, outer(wide))
        normalize_rows(x, self.last_norm, self.epsilon, narrow)
        # Vectors are made unit length afterwards, so a sum does for the mean.
        return x[offsets[:-1]] if self.pooling == "cls" else np.add.reduceat(x, offsets[:-1])
