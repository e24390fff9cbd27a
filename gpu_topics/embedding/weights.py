"""The weights of BERT, RoBERTa, XLM-R and MPNet, under one set of names."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import torch
from torch import Tensor

BERT_ATTENTION = ("self.query", "self.key", "self.value", "output.dense", "output.LayerNorm")
ATTENTION_NAMES = {
    "bert": BERT_ATTENTION,
    "roberta": BERT_ATTENTION,
    "xlm-roberta": BERT_ATTENTION,
    "mpnet": ("attn.q", "attn.k", "attn.v", "attn.o", "LayerNorm"),
}
EXACT_DISTANCES, FARTHEST = 8, 128  # of MPNet's 16 ranges of distance in each direction


class Affine(NamedTuple):
    """A linear layer, with `weight` of shape (outputs, inputs), or a LayerNorm."""

    weight: Tensor
    bias: Tensor


class Block(NamedTuple):
    """Attention or feed-forward, with the LayerNorm that comes before it."""

    norm: Affine
    inner: Affine
    outer: Affine


class Weights(NamedTuple):
    """On the host, and in float32 but for `words`. They may share memory with their source."""

    family: str
    heads: int
    epsilon: float
    words: Tensor
    positions: Tensor  # with the first token type added
    layers: list[tuple[Block, Block]]
    last_norm: Affine
    distance_bias: Tensor | None  # (heads, key - query + positions - 1), added to attention scores


def is_plain_encoder(config: Mapping[str, Any]) -> bool:
    return (
        config.get("model_type") in ATTENTION_NAMES
        and config.get("hidden_act") == "gelu"
        and config.get("position_embedding_type", "absolute") == "absolute"
        and "layer_norm_eps" in config
        and not any(map(config.get, ("is_decoder", "is_causal", "auto_map")))
    )


def read_weights(config: Mapping[str, Any], tensors: Mapping[str, Tensor]) -> Weights | None:
    """None for a model with adapters, which add tensors, or for a file with older names."""
    in_layers = sum(name.startswith("encoder.layer.") for name in tensors)
    if in_layers != 16 * config["num_hidden_layers"] or "embeddings.LayerNorm.bias" not in tensors:
        return None

    def read(name: str) -> Tensor:
        return tensors[name].detach().to("cpu", torch.float32)

    def join(*names: str) -> Affine:
        parts = ([read(f"{name}.{field}") for name in names] for field in Affine._fields)
        return Affine(*(torch.cat(part) if len(part) > 1 else part[0] for part in parts))

    family = config["model_type"]
    layers, norm = [], join("embeddings.LayerNorm")
    for index in range(config["num_hidden_layers"]):
        layer = f"encoder.layer.{index}"
        *qkv, output, middle = (f"{layer}.attention.{name}" for name in ATTENTION_NAMES[family])
        feed = join(f"{layer}.intermediate.dense"), join(f"{layer}.output.dense")
        layers.append((Block(norm, join(*qkv), join(output)), Block(join(middle), *feed)))
        norm = join(f"{layer}.output.LayerNorm")

    # All but BERT count positions from after the padding token's id.
    first = {"bert": 0, "mpnet": 2}.get(family, config.get("pad_token_id", 1) + 1)
    positions, bias = read("embeddings.position_embeddings.weight")[first:], None
    if family == "mpnet":
        bias = read("encoder.relative_attention_bias.weight")[_bin_distances(len(positions))].t()
    else:
        positions = positions + read("embeddings.token_type_embeddings.weight")[0]
    words = tensors["embeddings.word_embeddings.weight"].detach().cpu()
    heads, epsilon = config["num_attention_heads"], config["layer_norm_eps"]
    return Weights(family, heads, epsilon, words, positions, layers, norm, bias)


def _bin_distances(positions: int) -> Tensor:
    """T5's bins: one for each short distance, then wider and wider ones, in each direction."""
    offsets = torch.arange(1 - positions, positions)
    reach = offsets.abs()
    growth = torch.log(reach.clamp(min=1) / EXACT_DISTANCES) / math.log(FARTHEST / EXACT_DISTANCES)
    far = EXACT_DISTANCES + (growth * EXACT_DISTANCES).long().clamp(max=EXACT_DISTANCES - 1)
    return torch.where(reach < EXACT_DISTANCES, reach, far) + (offsets > 0) * 2 * EXACT_DISTANCES
