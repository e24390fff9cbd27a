"""BERT's forward pass over packed tokens: no padding, no masks, seven kernels a layer."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

from gpu_topics.corpus.chunks import Chunks, offsets_of
from gpu_topics.embedding.backend import Backend, Windows, digest
from gpu_topics.embedding.checkpoint import Checkpoint

# Without cuDNN's, which builds a plan for every new shape; ours change with each batch.
ATTENTION_KERNELS = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


class Block(NamedTuple):
    """Attention or feed-forward, with the LayerNorm that comes before it."""

    norm: tuple[Tensor, Tensor]
    inner: Tensor  # (inputs, outputs), like `outer`
    inner_bias: Tensor
    outer: Tensor


class BertBackend(Backend):
    def __init__(self, checkpoint: Checkpoint, device: str, dtype: torch.dtype) -> None:
        config, weights = checkpoint.config, checkpoint.weights
        self.tokenizer, self.pooling = checkpoint.tokenizer, checkpoint.pooling
        self.plain_tokenizer = self.tokenizer.library
        self.width, self.heads = config["hidden_size"], config["num_attention_heads"]
        self.epsilon = config["layer_norm_eps"]
        self.extra_tokens = len(checkpoint.prefix) + len(checkpoint.suffix)
        self.window = checkpoint.max_tokens - self.extra_tokens
        values_per_token = 7 * self.width + config["intermediate_size"]
        self.bytes_per_token = values_per_token * dtype.itemsize
        self.prefix = torch.tensor([checkpoint.prefix], dtype=torch.int32, device=device)
        self.suffix = torch.tensor([checkpoint.suffix], dtype=torch.int32, device=device)
        self._tensors = [self.prefix, self.suffix]

        def place(tensor: Tensor) -> Tensor:
            self._tensors.append(tensor.to(device, dtype, copy=True))
            return self._tensors[-1]

        def pair(*names: str) -> tuple[Tensor, Tensor]:
            return (
                torch.cat([weights[f"{name}.weight"] for name in names]).float(),
                torch.cat([weights[f"{name}.bias"] for name in names]).float(),
            )

        def block(norm: str, inner: list[str], outer: str) -> Block:
            # A product can add a bias or the residual, not both. So the outer bias rides in the
            # residual, added by the LayerNorm before, and the inner bias takes it out again.
            scale, shift = pair(f"{norm}.LayerNorm")
            inner_weight, inner_bias = pair(*inner)
            outer_weight, outer_bias = pair(f"{outer}.dense")
            return Block(
                (place(scale), place(shift + outer_bias)),
                place(inner_weight).t(),
                place(inner_bias - inner_weight @ outer_bias),
                place(outer_weight).t(),
            )

        self.words = place(weights["embeddings.word_embeddings.weight"])
        self.positions = place(
            weights["embeddings.position_embeddings.weight"].float()
            + weights["embeddings.token_type_embeddings.weight"][0]
        )
        self.layers = []
        before = "embeddings"
        for index in range(config["num_hidden_layers"]):
            layer = f"encoder.layer.{index}"
            qkv = [f"{layer}.attention.self.{part}" for part in ("query", "key", "value")]
            middle, last = f"{layer}.attention.output", f"{layer}.output"
            feed_forward = block(middle, [f"{layer}.intermediate.dense"], last)
            self.layers.append((block(before, qkv, middle), feed_forward))
            before = last
        scale, shift = pair(f"{before}.LayerNorm")
        self.last_norm = (place(scale), place(shift))

    @property
    def dimension(self) -> int:
        return self.width

    @cached_property
    def fingerprint(self) -> str:
        settings = (self.heads, self.epsilon, self.window, self.pooling, self.words.dtype)
        return digest((*settings, self.tokenizer.library.to_str()), self._tensors)

    def split(self, texts: pa.Array, max_windows: int, chunks: Chunks | None) -> Windows:
        tokens, is_cut = self.tokenizer.first_tokens(texts, max_windows * self.window, chunks)
        counts = np.maximum(1, -(-tokens.lengths // self.window))
        text = np.repeat(np.arange(len(texts)), counts)
        skipped = (np.arange(len(text)) - offsets_of(counts)[text]) * self.window
        lengths = np.minimum(tokens.lengths[text] - skipped, self.window)
        content = (tokens.ids, tokens.starts[text] + skipped)
        return Windows(counts, lengths, int(is_cut.sum()), content)

    def embedder(self, windows: Windows, order: np.ndarray) -> Callable[[slice], Tensor]:
        # The slab's only uploads. After them the host queues batches and never waits.
        ids = torch.tensor(windows.content[0], device=self.words.device)
        starts = torch.tensor(windows.content[1][order], device=self.words.device)
        steps = torch.arange(self.window, device=self.words.device)
        lengths = windows.lengths[order]

        def embed(batch: slice) -> Tensor:
            sizes, counts = np.unique(lengths[batch], return_counts=True)
            groups = []
            runs = starts[batch].split(counts[::-1].tolist())
            for run, size in zip(runs, sizes[::-1].tolist(), strict=True):
                prefix, suffix = self.prefix.expand(len(run), -1), self.suffix.expand(len(run), -1)
                groups.append(torch.cat([prefix, ids[run[:, None] + steps[:size]], suffix], 1))
            with torch.no_grad(), sdpa_kernel(ATTENTION_KERNELS):
                return self.forward(groups)

        return embed

    def forward(self, groups: list[Tensor]) -> Tensor:
        """Pooled float32 vectors from token ids, in groups of shape (windows, tokens)."""
        sizes = [group.numel() for group in groups]

        def each_group(work: Callable[[Tensor], Tensor], packed: Tensor) -> Tensor:
            parts = zip(packed.split(sizes), groups, strict=True)
            return _join([work(part.view(*group.shape, -1)) for part, group in parts])

        x = _join([self._look_up(group) for group in groups])
        for attention, feed in self.layers:
            x = self._norm(x, attention.norm)
            qkv = torch.addmm(attention.inner_bias, x, attention.inner)
            x.addmm_(each_group(self._attend, qkv), attention.outer)
            x = self._norm(x, feed.norm)
            # On CUDA, the bias and GELU (its tanh form) are the product's epilogue.
            hidden = torch._addmm_activation(feed.inner_bias, x, feed.inner, use_gelu=True)
            x.addmm_(hidden, feed.outer)
            del qkv, hidden
        return each_group(self._pool, self._norm(x, self.last_norm))

    def _look_up(self, ids: Tensor) -> Tensor:
        return F.embedding(ids, self.words).add_(self.positions[: ids.shape[1]]).flatten(0, 1)

    def _norm(self, x: Tensor, norm: tuple[Tensor, Tensor]) -> Tensor:
        return F.layer_norm(x, (self.width,), *norm, self.epsilon)

    def _attend(self, qkv: Tensor) -> Tensor:
        query, key, value = qkv.unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        # The fused kernels write tokens before heads, so this reshape copies nothing.
        mixed = F.scaled_dot_product_attention(query, key, value)
        return mixed.transpose(1, 2).reshape(-1, self.width)

    def _pool(self, x: Tensor) -> Tensor:
        return x[:, 0].float() if self.pooling == "cls" else x.mean(1, dtype=torch.float32)


def _join(parts: list[Tensor]) -> Tensor:
    return parts[0] if len(parts) == 1 else torch.cat(parts)
