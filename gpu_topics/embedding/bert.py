"""The forward pass in floating point, written in torch: seven kernels a layer."""

from collections.abc import Callable
from contextlib import nullcontext
from typing import Any, NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

from gpu_topics.embedding.backend import Windows
from gpu_topics.embedding.checkpoint import Checkpoint
from gpu_topics.embedding.packed import PackedBackend
from gpu_topics.embedding.weights import Block

FLOAT_TYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}
# Without cuDNN's, which builds a plan for every new shape; ours change with each batch.
ATTENTION_KERNELS = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
Attend = Callable[[Tensor, list[Tensor]], Tensor]


class PlacedBlock(NamedTuple):
    norm: Any
    inner: Tensor  # (inputs, outputs), like `outer`
    inner_bias: Tensor
    outer: Tensor


class FloatBackend(PackedBackend):
    def __init__(
        self, checkpoint: Checkpoint, device: str, precision: str, copy: bool = True
    ) -> None:
        """Without `copy`, the backend changes when the checkpoint's source does."""
        weights, dtype = checkpoint.weights, FLOAT_TYPES[precision]
        super().__init__(checkpoint, dtype.itemsize)
        self.precision, self.shares_cores = precision, device == "cpu"

        def place(tensor: Tensor) -> Tensor:
            return tensor.to(device, dtype, copy=copy)

        def place_block(block: Block) -> PlacedBlock:
            # A product can add a bias or the residual, not both. So the outer bias rides in the
            # residual, added by the LayerNorm before, and the inner bias takes it out again.
            norm, inner, outer = block
            return PlacedBlock(
                self._prepare_norm(place(torch.stack([norm.weight, norm.bias + outer.bias]))),
                place(inner.weight).t(),
                place(inner.bias - inner.weight @ outer.bias),
                place(outer.weight).t(),
            )

        self.words, self.positions = place(weights.words), place(weights.positions)
        self.layers = [tuple(map(place_block, layer)) for layer in weights.layers]
        self.last_norm = self._prepare_norm(place(torch.stack(weights.last_norm)))
        self.distance_bias = None
        if weights.distance_bias is not None:
            steps = torch.arange(len(weights.positions))
            self.distance_bias = place(weights.distance_bias[:, steps - steps[:, None] + steps[-1]])

    def embedder(self, windows: Windows, order: np.ndarray) -> Callable[[slice], Tensor]:
        look_up = self._upload_tokens(windows, order)
        return lambda batch: self._forward(look_up(batch), self._attend_groups)

    def _upload_tokens(
        self, windows: Windows, order: np.ndarray
    ) -> Callable[[slice], list[Tensor]]:
        """A function from a slice of `order` to its ids, in groups of shape (windows, tokens)."""
        # After these uploads the host queues a slab's batches and never waits.
        device = self.words.device
        ids = torch.tensor(windows.content[0], device=device)
        starts = torch.tensor(windows.content[1][order], device=device)
        prefix, suffix = (ids.new_tensor([part]) for part in (self.prefix, self.suffix))
        steps = torch.arange(self.window, device=device)
        lengths = windows.lengths[order]

        def look_up(batch: slice) -> list[Tensor]:
            sizes, counts = np.unique(lengths[batch], return_counts=True)
            groups = []
            runs = starts[batch].split(counts[::-1].tolist())
            for run, size in zip(runs, sizes[::-1].tolist(), strict=True):
                before, after = prefix.expand(len(run), -1), suffix.expand(len(run), -1)
                groups.append(torch.cat([before, ids[run[:, None] + steps[:size]], after], 1))
            return groups

        return look_up

    def _forward(self, groups: list[Tensor], attend: Attend) -> Tensor:
        """Pooled float32 vectors from groups of ids."""
        x = _join([self._embed_tokens(group) for group in groups])
        for attention, feed in self.layers:
            x = self._normalize(x, attention.norm)
            qkv = torch.addmm(attention.inner_bias, x, attention.inner)
            x.addmm_(attend(qkv, groups), attention.outer)
            x = self._normalize(x, feed.norm)
            # On CUDA, the bias and GELU (its tanh form) are the product's epilogue.
            hidden = torch._addmm_activation(feed.inner_bias, x, feed.inner, use_gelu=True)
            x.addmm_(hidden, feed.outer)
            del qkv, hidden
        return _map_groups(self._pool, self._normalize(x, self.last_norm), groups)

    def _embed_tokens(self, ids: Tensor) -> Tensor:
        return F.embedding(ids, self.words).add_(self.positions[: ids.shape[1]]).flatten(0, 1)

    def _prepare_norm(self, norm: Tensor) -> Any:
        """What `_normalize` takes, from a tensor with the scales and the shifts as its rows."""
        return norm.unbind()

    def _normalize(self, x: Tensor, norm: Any) -> Tensor:
        return F.layer_norm(x, (self.width,), norm[0], norm[1], self.epsilon)

    def _attend_groups(self, qkv: Tensor, groups: list[Tensor]) -> Tensor:
        # torch's choice of kernels is global, so it is left alone where batches run on threads.
        with sdpa_kernel(ATTENTION_KERNELS) if qkv.is_cuda else nullcontext():
            return _map_groups(self._attend, qkv, groups)

    def _attend(self, qkv: Tensor) -> Tensor:
        query, key, value = qkv.unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        size, bias = qkv.shape[1], self.distance_bias
        bias = None if bias is None else bias[None, :, :size, :size].contiguous()
        # The fused kernels write tokens before heads, so this reshape copies nothing.
        mixed = F.scaled_dot_product_attention(query, key, value, bias)
        return mixed.transpose(1, 2).reshape(-1, self.width)

    def _pool(self, x: Tensor) -> Tensor:
        return x[:, 0].float() if self.pooling == "cls" else x.mean(1, dtype=torch.float32)


def _map_groups(work: Callable[[Tensor], Tensor], packed: Tensor, groups: list[Tensor]) -> Tensor:
    parts = zip(packed.split([group.numel() for group in groups]), groups, strict=True)
    return _join([work(part.view(*group.shape, -1)) for part, group in parts])


def _join(parts: list[Tensor]) -> Tensor:
    return parts[0] if len(parts) == 1 else torch.cat(parts)
