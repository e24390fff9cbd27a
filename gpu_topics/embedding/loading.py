"""Finds a model and chooses the code that runs it."""

import copy
import sys
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from gpu_topics.embedding.backend import Backend
from gpu_topics.embedding.encoder import Encoder
from gpu_topics.embedding.stock import ObjectBackend, SentenceTransformerBackend
from gpu_topics.runtime.device import Device, DeviceError
from gpu_topics.runtime.errors import spell_argument

ENGLISH_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
MODELS_KEPT = 4  # loaded in one process


def default_model(languages: Sequence[str]) -> str:
    from gpu_topics.terms import needs_multilingual_encoder

    return MULTILINGUAL_MODEL if needs_multilingual_encoder(languages) else ENGLISH_MODEL


def load_encoder(model: Any, device: Device) -> Encoder:
    """An encoder from a hub name, a folder, a SentenceTransformer or an object with `encode`.

    A name or folder is loaded once per process and device. A SentenceTransformer is copied.
    """
    if isinstance(model, Encoder):
        return model
    if isinstance(model, str | Path):
        folder = Path(model).expanduser()
        name, stamp = str(model), 0
        if model and folder.is_dir():
            name = str(folder.resolve())
            stamp = max((file.stat().st_mtime_ns for file in folder.iterdir()), default=0)
        return Encoder(name, _load_named(name, *_placement(device), stamp), device)
    library = sys.modules.get("sentence_transformers")  # the owner of one has imported it
    if library and isinstance(model, library.SentenceTransformer):
        return Encoder(None, _from_object(model, *_placement(device), is_ours=False), device)
    if not callable(getattr(model, "encode", None)):
        raise TypeError(
            "The embedding model must be a name, a folder, a SentenceTransformer or an object "
            f"with encode(list_of_texts), not {type(model).__name__}."
        )
    return Encoder(None, ObjectBackend(model), device)


def reloadable_name(model: Any) -> str | None:
    """Where a SentenceTransformer came from, if its weights and settings are still those."""
    origin = getattr(getattr(model, "tokenizer", None), "name_or_path", None)
    if not origin:
        return None
    try:
        stored = load_encoder(origin, Device())
    except OSError:
        return None
    return stored.name if stored.fingerprint == load_encoder(model, Device()).fingerprint else None


def _placement(device: Device) -> tuple[str, Any]:
    if problem := device.torch_problem():
        raise DeviceError(
            f"Cannot embed on {device.name}: {problem}. Or pass {spell_argument('device', 'cpu')}."
        )
    return device.torch_device, device.compute_dtype()


@lru_cache(MODELS_KEPT)
def _load_named(name: str, device: str, dtype: Any, stamp: int) -> Backend:
    """`stamp` only keys the cache, so that a folder which was saved again is read again."""
    from gpu_topics.embedding.bert import BertBackend
    from gpu_topics.embedding.checkpoint import read_files

    # sentence-transformers knows more names and layouts, and says what is wrong with a bad one.
    checkpoint = None
    with suppress(Exception):
        checkpoint = read_files(name)
    if checkpoint:
        return BertBackend(checkpoint, device, dtype)
    try:
        model = _sentence_transformer(name)
    except Exception as error:  # the hub, the file formats and the models each have their own
        reason = str(error).strip().partition("\n")[0]
        raise OSError(
            f"Cannot load the embedding model {name!r} ({type(error).__name__}: {reason}). Check "
            "the name and the network, name a folder that holds the model, or pass embeddings."
        ) from error
    return _from_object(model, device, dtype, is_ours=True)


def _from_object(model: Any, device: str, dtype: Any, is_ours: bool) -> Backend:
    import torch

    from gpu_topics.embedding.bert import BertBackend
    from gpu_topics.embedding.checkpoint import read_object

    if checkpoint := read_object(model):
        return BertBackend(checkpoint, device, dtype)
    if model.backend == "torch":  # ONNX and OpenVINO sessions run where they were made
        model = model if is_ours else copy.deepcopy(model)
        # bf16 is too coarse to impose on a model that we have not checked.
        model.to(device, dtype if dtype == torch.float16 else torch.float32)
    return SentenceTransformerBackend(model)


def _sentence_transformer(name: str) -> Any:
    from sentence_transformers import SentenceTransformer
    from transformers.utils import logging

    with suppress(Exception), ExitStack() as stack:  # any failure may be a file not yet cached
        if logging.is_progress_bar_enabled():
            logging.disable_progress_bar()
            stack.callback(logging.enable_progress_bar)
        return SentenceTransformer(name, device="cpu", local_files_only=True)
    return SentenceTransformer(name, device="cpu")
