"""Finds a model by its name, and makes sure that it is the one that a fit used."""

import sys
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from gpu_topics.embedding.alterations import has_patched_encode
from gpu_topics.embedding.backend import Backend
from gpu_topics.embedding.encoder import Encoder
from gpu_topics.embedding.foreign import WordVectors, find_encode
from gpu_topics.embedding.hub import find_commit
from gpu_topics.embedding.math_threads import one_math_thread
from gpu_topics.embedding.options import DEFAULT_OPTIONS, EncoderOptions, Provenance, Request
from gpu_topics.embedding.stock import ObjectBackend
from gpu_topics.runtime.device import Device, DeviceError
from gpu_topics.runtime.errors import ArgumentError, InputError, spell_argument
from gpu_topics.runtime.progress import log

ENGLISH_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
MODELS_KEPT = 4  # loaded in one process


@dataclass(frozen=True)
class _Named:
    """The key of a loaded model."""

    name: str
    revision: str | None
    trust_remote_code: bool
    request: Request
    stamp: int  # so that a folder which was saved again is read again
    placement: tuple[Any, ...]
    device: Device = field(compare=False)


def default_model(languages: Sequence[str]) -> str:
    from gpu_topics.terms import needs_multilingual_encoder

    return MULTILINGUAL_MODEL if needs_multilingual_encoder(languages) else ENGLISH_MODEL


def load_encoder(
    model: Any,
    device: Device,
    options: EncoderOptions = DEFAULT_OPTIONS,
    fitted: Provenance | None = None,
) -> Encoder:
    """An encoder from a hub name, a folder, a SentenceTransformer or an object; see `find_encode`.

    A name or folder is loaded once per process and device. A SentenceTransformer is copied.

    Args:
        fitted: How earlier vectors were made, which the new ones must compare with.

    Raises:
        InputError: The model is not the one that `fitted` names.
    """
    encoder = model if isinstance(model, Encoder) else _load(model, device, options, fitted)
    identity = encoder.backend.identity
    if fitted and fitted.identity and identity and identity != fitted.identity:
        pinned = f" (revision {fitted.revision})" if fitted.revision else ""
        raise InputError(
            f"{encoder.name or 'This embedding model'} is not the model that the topics were "
            f"fitted with{pinned}: its weights, vocabulary or pooling differ, so its vectors would "
            f"not match them. Name that model with {spell_argument('embedding_model', ...)}, or "
            "fit again."
        )
    if options.truncate_dim and options.truncate_dim > encoder.dimension:
        problem = f"is {options.truncate_dim}, but the model has {encoder.dimension} dimensions."
        raise ArgumentError("truncate_dim", problem)
    return replace(encoder, truncate_dim=options.truncate_dim or encoder.truncate_dim)


def find_origin(model: Any) -> Encoder | None:
    """The stored model that a SentenceTransformer came from, if it has not changed since."""
    origin = getattr(getattr(model, "tokenizer", None), "name_or_path", None)
    if not origin or not hasattr(model, "encode"):
        return None
    config = getattr(getattr(model, "transformers_model", None), "config", None)
    options = EncoderOptions("fp32", revision=getattr(config, "_commit_hash", None))
    try:
        stored = load_encoder(origin, Device(), options)
    except OSError:
        return None
    given = load_encoder(model, Device(), EncoderOptions("fp32"))
    return stored if stored.fingerprint == given.fingerprint else None


def _load(
    model: Any, device: Device, options: EncoderOptions, fitted: Provenance | None
) -> Encoder:
    is_named = isinstance(model, str | Path)
    library = sys.modules.get("sentence_transformers")  # the owner of one has imported it
    is_known = library and isinstance(model, library.SentenceTransformer)
    if not is_named and (not is_known or has_patched_encode(model)):
        find_encode(model)  # which raises for an object of no known kind
        backend = ObjectBackend(model, options.prompt or "")
        backend.identity = model.IDENTITY if isinstance(model, WordVectors) else None
        return Encoder(None, backend, device)
    if problem := device.torch_problem():
        raise DeviceError(
            f"Cannot embed on {device.name}: {problem}. Or pass {spell_argument('device', 'cpu')}."
        )
    from gpu_topics.embedding.choosing import build_from_object, make_request

    request = make_request(options, fitted, device)
    with one_math_thread(), device.active():
        if is_named:
            encoder = _load_by_name(model, request, options, fitted and fitted.revision, device)
        else:
            encoder = Encoder(None, build_from_object(model, request, device, False), device)
    if options.precision not in ("auto", "float", precision := encoder.backend.precision):
        log.warning(
            f"{spell_argument('precision', options.precision)} is not available for this embedding "
            f"model on {device.name}, so it runs in {precision}."
        )
    return encoder


def _load_by_name(
    model: str | Path,
    request: Request,
    options: EncoderOptions,
    pinned: str | None,
    device: Device,
) -> Encoder:
    folder, name, stamp = Path(model).expanduser(), str(model), 0
    revision = options.revision
    if model and folder.is_dir():
        name, revision, pinned = str(folder.resolve()), None, None
        files = (*folder.iterdir(), *folder.glob("*/*.json"))
        stamp = max((file.stat().st_mtime_ns for file in files), default=0)
    placement = device.name, device.xp, device.compute_dtype()
    named = _Named(name, revision, options.trust_remote_code, request, stamp, placement, device)
    if pinned and pinned != find_commit(name, revision):
        # If that commit is out of reach, a later one with the same weights does as well.
        with suppress(OSError):
            return Encoder(name, _load_named(replace(named, revision=pinned)), device)
    return Encoder(name, _load_named(named), device)


@lru_cache(MODELS_KEPT)
def _load_named(named: _Named) -> Backend:
    from gpu_topics.embedding.checkpoint import read_files
    from gpu_topics.embedding.choosing import build_from_object, build_packed

    # sentence-transformers knows more names and layouts, and says what is wrong with a bad one.
    checkpoint = None
    with suppress(Exception):
        checkpoint = read_files(named.name, named.revision, named.request)
    if checkpoint:
        backend = build_packed(checkpoint, named.request, named.device)
    else:
        backend = build_from_object(_open_with_library(named), named.request, named.device, True)
    backend.revision = find_commit(named.name, named.revision)
    return backend


def _open_with_library(named: _Named) -> Any:
    from sentence_transformers import SentenceTransformer
    from transformers.utils import logging

    settings: dict[str, Any] = {"device": "cpu", "revision": named.revision}
    settings["trust_remote_code"] = named.trust_remote_code
    with suppress(Exception), ExitStack() as stack:  # any failure may be a file not yet cached
        if logging.is_progress_bar_enabled():
            logging.disable_progress_bar()
            stack.callback(logging.enable_progress_bar)
        return SentenceTransformer(named.name, local_files_only=True, **settings)
    try:
        return SentenceTransformer(named.name, **settings)
    except Exception as error:  # the hub, the file formats and the models each have their own
        if "trust_remote_code" in str(error) and not named.trust_remote_code:
            raise OSError(
                f"The embedding model {named.name!r} runs code of its own. If you trust its "
                f"authors, allow that with {spell_argument('trust_remote_code', True)}."
            ) from error
        reason = str(error).strip().partition("\n")[0]
        raise OSError(
            f"Cannot load the embedding model {named.name!r} ({type(error).__name__}: {reason}). "
            "Check the name and the network, name a folder with the model, or pass embeddings."
        ) from error
