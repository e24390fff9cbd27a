"""A tiny random sentence-transformers model, for tests that have no network."""

import json
import string
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

SPECIAL = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]


def save_tiny_encoder(folder, *, seed=0, width=32, window=32, pooling="mean_tokens", **shape):
    """Writes a two-layer BERT to `folder` and returns the path as a string.

    Its tokens are pairs of letters, so texts that share words get similar vectors. `window`
    counts [CLS] and [SEP], and `shape` replaces entries of the config. Loading it imports neither
    transformers nor sentence-transformers.
    """
    folder = Path(folder)
    (folder / "1_Pooling").mkdir(parents=True, exist_ok=True)
    tokenizer = _tokenizer()
    tokenizer.save(str(folder / "tokenizer.json"))
    config = {
        "model_type": "bert",
        "architectures": ["BertModel"],
        "vocab_size": tokenizer.get_vocab_size(),
        "hidden_size": width,
        "intermediate_size": 2 * width,
        "num_hidden_layers": 2,
        "num_attention_heads": 2,
        "max_position_embeddings": window,
        "hidden_act": "gelu",
        "layer_norm_eps": 1e-12,
    } | shape
    save_file(_weights(config, seed), folder / "model.safetensors", {"format": "pt"})
    modules = [("", "Transformer"), ("1_Pooling", "Pooling")]
    files = {
        "config.json": config,
        "modules.json": [
            {"idx": i, "name": str(i), "path": path, "type": f"sentence_transformers.models.{kind}"}
            for i, (path, kind) in enumerate(modules)
        ],
        "sentence_bert_config.json": {"max_seq_length": window, "do_lower_case": False},
        "config_sentence_transformers.json": {},
        "tokenizer_config.json": {"tokenizer_class": "BertTokenizer", "do_lower_case": True},
        "1_Pooling/config.json": {
            "word_embedding_dimension": width,
            f"pooling_mode_{pooling}": True,
        },
    }
    for name, content in files.items():
        (folder / name).write_text(json.dumps(content))
    return str(folder)


def has_int8():
    import torch

    return torch.backends.mkldnn.is_available() and torch.cpu._is_avx2_supported()


def _tokenizer():
    letters = string.ascii_lowercase
    pieces = [*letters, *string.digits, *(a + b for a in letters for b in letters)]
    chinese = map(chr, range(0x4E00, 0x5200))
    tokens = [*SPECIAL, *string.punctuation, *pieces, *(f"##{p}" for p in pieces), *chinese]
    tokenizer = Tokenizer(models.WordPiece({t: i for i, t in enumerate(tokens)}, unk_token="[UNK]"))
    tokenizer.normalizer = normalizers.BertNormalizer()
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    tokenizer.add_special_tokens(SPECIAL)
    return tokenizer


def _weights(config, seed):
    rng = np.random.default_rng(seed)
    width, inner = config["hidden_size"], config["intermediate_size"]
    weights = {}

    def add(name, shape, scale, mean=0.0):
        weights[name] = rng.normal(mean, scale, shape).astype(np.float32)

    def linear(name, outputs, inputs):
        add(f"{name}.weight", (outputs, inputs), 0.6 / inputs**0.5)
        add(f"{name}.bias", outputs, 0.05)

    def norm(name):
        add(f"{name}.LayerNorm.weight", width, 0.1, mean=1.0)
        add(f"{name}.LayerNorm.bias", width, 0.05)

    add("embeddings.word_embeddings.weight", (config["vocab_size"], width), 1.0)
    add("embeddings.position_embeddings.weight", (config["max_position_embeddings"], width), 0.2)
    add("embeddings.token_type_embeddings.weight", (2, width), 0.05)
    norm("embeddings")
    linear("pooler.dense", width, width)
    for index in range(config["num_hidden_layers"]):
        layer = f"encoder.layer.{index}"
        for part in ("self.query", "self.key", "self.value", "output.dense"):
            linear(f"{layer}.attention.{part}", width, width)
        linear(f"{layer}.intermediate.dense", inner, width)
        linear(f"{layer}.output.dense", width, inner)
        norm(f"{layer}.attention.output")
        norm(f"{layer}.output")
    return weights
