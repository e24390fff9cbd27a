"""Recognizes plain BERT sentence encoders, from their files or from a SentenceTransformer.

Reading the files directly spares the import of transformers, which takes seconds. Anything
that is not recognized gives None, and is left to sentence-transformers.
"""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from safetensors.torch import load_file
from tokenizers import Tokenizer
from torch import Tensor

from gpu_topics.embedding.tokens import ChunkTokenizer, bare_copy, make_bare
from gpu_topics.embedding.wordpiece import AsciiWordPiece

MODULE_LISTS = (["Transformer", "Pooling"], ["Transformer", "Pooling", "Normalize"])
POOLING_FLAGS = {"pooling_mode_mean_tokens": "mean", "pooling_mode_cls_token": "cls"}
SMALL_FILES = (
    "modules.json",
    "config.json",
    "sentence_bert_config.json",
    "config_sentence_transformers.json",
    "tokenizer_config.json",
    "1_Pooling/config.json",
    "tokenizer.json",
)
# Settings of the Transformer module that leave its plain behaviour on text alone.
PLAIN_SETTINGS = {"transformer_task", "modality_config", "module_output_name", "unpad_inputs"}


class Checkpoint(NamedTuple):
    config: Mapping[str, Any]  # as in config.json
    weights: Mapping[str, Tensor]
    tokenizer: ChunkTokenizer
    prefix: list[int]  # special tokens and prompt, before each window
    suffix: list[int]
    max_tokens: int
    pooling: str


def read_files(name: str) -> Checkpoint | None:
    """From a folder or a hub name, in the layout that published sentence encoders have."""
    # All are fetched even if one is absent: offline, sentence-transformers would take a file
    # that is not cached for one that the model lacks, and quietly use defaults.
    paths = [path for file in SMALL_FILES if (path := _find(name, file))]
    if len(paths) < len(SMALL_FILES):
        return None
    tokenizer_file = paths.pop()
    settings = [json.loads(path.read_text(encoding="utf-8")) for path in paths]
    modules, config, transformer, model, tokenizer_config, pooling = settings
    flags = [flag for flag, on in pooling.items() if flag.startswith("pooling_mode") and on]
    max_tokens = transformer.pop("max_seq_length", None)
    is_known = (
        [module["type"].removeprefix("sentence_transformers.models.") for module in modules]
        in MODULE_LISTS
        and [module["path"] for module in modules[:2]] == ["", "1_Pooling"]
        and _is_plain_bert(config)
        and max_tokens
        and not any(transformer.values())
        and not (model.get("default_prompt_name") or model.get("truncate_dim"))
        and len(flags) == 1
        and flags[0] in POOLING_FLAGS
    )
    if not is_known:
        return None
    tokenizer = make_bare(Tokenizer.from_file(str(tokenizer_file)))
    if not _is_used_as_stored(tokenizer, tokenizer_config):
        return None
    weights_file = _find(name, "model.safetensors")
    weights = load_file(weights_file) if weights_file else {}
    return _checkpoint(config, weights, tokenizer, "", max_tokens, POOLING_FLAGS[flags[0]])


def read_object(model: Any) -> Checkpoint | None:
    """From a SentenceTransformer, which is only read."""
    parts = [model, *model]
    if [type(part).__name__ for part in parts[1:]] not in MODULE_LISTS or not all(
        type(part).__module__.startswith("sentence_transformers.") for part in parts
    ):
        return None
    transformer, pooling = model[0], model[1]
    bert, tokenizer = transformer.auto_model, transformer.tokenizer
    prompt = model.prompts.get(model.default_prompt_name) or ""
    is_known = (
        type(bert).__name__ == "BertModel"
        and _is_plain_bert(bert.config.to_dict())
        and set(transformer.get_config_dict()) <= PLAIN_SETTINGS
        and list(transformer.modality_config) == ["text"]
        and transformer.module_output_name == "token_embeddings"
        and all(weight.is_floating_point() and not weight.is_meta for weight in bert.parameters())
        and pooling.pooling_mode in POOLING_FLAGS.values()
        and (pooling.include_prompt or not prompt)
        and model.truncate_dim is None
        and hasattr(tokenizer, "backend_tokenizer")
        and tokenizer.truncation_side == "right"
        and not tokenizer.split_special_tokens
    )
    if not is_known:
        return None
    return _checkpoint(
        bert.config.to_dict(),
        bert.state_dict(),
        bare_copy(tokenizer.backend_tokenizer),
        prompt,
        model.max_seq_length,
        pooling.pooling_mode,
    )


def _checkpoint(
    config: Mapping[str, Any],
    weights: Mapping[str, Tensor],
    library: Tokenizer,
    prompt: str,
    max_tokens: int,
    pooling: str,
) -> Checkpoint | None:
    # Adapters add tensors, and older files name them otherwise.
    in_layers = sum(name.startswith("encoder.layer.") for name in weights)
    if in_layers != 16 * config["num_hidden_layers"] or "embeddings.LayerNorm.bias" not in weights:
        return None
    tokenizer = ChunkTokenizer(library)
    if prompt and not (tokenizer.by_chunk and prompt.endswith(" ")):
        return None  # its last token could merge with the text's first
    sample = library.encode("a")
    start = sample.sequence_ids.index(0)
    end = start + sample.sequence_ids.count(0)
    prefix = sample.ids[:start] + library.encode(prompt, add_special_tokens=False).ids
    if not prefix or any(sample.type_ids):
        return None
    max_tokens = min(max_tokens, config["max_position_embeddings"])
    return Checkpoint(config, weights, tokenizer, prefix, sample.ids[end:], max_tokens, pooling)


def _is_plain_bert(config: Mapping[str, Any]) -> bool:
    return (
        config.get("model_type") == "bert"
        and config.get("hidden_act") == "gelu"
        and config.get("position_embedding_type", "absolute") == "absolute"
        and "layer_norm_eps" in config
        and not (config.get("is_decoder") or config.get("auto_map"))
    )


def _is_used_as_stored(tokenizer: Tokenizer, settings: Mapping[str, Any]) -> bool:
    """transformers rebuilds some tokenizers from their settings, whatever tokenizer.json says."""
    if settings.get("truncation_side") == "left" or settings.get("split_special_tokens"):
        return False
    if settings.get("tokenizer_class") not in ("BertTokenizer", "BertTokenizerFast"):
        return settings.get("tokenizer_class") == "PreTrainedTokenizerFast"
    return (
        AsciiWordPiece.suits(tokenizer)
        and tokenizer.normalizer.lowercase == settings.get("do_lower_case", True)
        and tokenizer.normalizer.strip_accents == settings.get("strip_accents")
        and tokenizer.normalizer.handle_chinese_chars
        == settings.get("tokenize_chinese_chars", True)
    )


def _find(name: str, file: str) -> Path | None:
    """A model's file, or None if it has none. The hub is asked only for what is not cached."""
    if Path(name).is_dir():
        return path if (path := Path(name, file)).is_file() else None
    from huggingface_hub import errors, hf_hub_download, try_to_load_from_cache

    repository = name if "/" in name else f"sentence-transformers/{name}"
    if (cached := try_to_load_from_cache(repository, file)) is not None:
        return Path(cached) if isinstance(cached, str) else None  # else known to be absent
    try:
        return Path(hf_hub_download(repository, file))
    except errors.RemoteEntryNotFoundError:
        return None
