"""Chooses the code and the precision that run a model on a device."""

import copy
from typing import Any, cast

import numpy as np
import pyarrow as pa

from gpu_topics.embedding.alterations import is_altered
from gpu_topics.embedding.backend import Backend
from gpu_topics.embedding.bert import FLOAT_TYPES, FloatBackend
from gpu_topics.embedding.checkpoint import Checkpoint, read_object
from gpu_topics.embedding.cuda import CudaBackend
from gpu_topics.embedding.encoder import Encoder
from gpu_topics.embedding.int8 import Int8Backend, can_quantize
from gpu_topics.embedding.options import EncoderOptions, Provenance, Request
from gpu_topics.embedding.stock import SentenceTransformerBackend
from gpu_topics.runtime.device import CudaDevice, Device

NARROWEST_INT8 = 128  # the products of narrower models take too little of the time
# The cosine that int8 may lose, as a share of the cosine distance between unrelated texts. Some
# models put all texts close together, and for them a small loss is a large one.
INT8_TOLERANCE = 0.005
PROBES = (
    "The train to the airport was cancelled again.",
    "How do I sort a list of dates in Python?",
    "Central banks raised interest rates by 0.5%, and shares fell sharply.",
    "great pizza, slow service",
    "We prove that every planar graph has a small separator.",
    "Der Arzt empfiehlt viel Ruhe. 今天的比赛非常精彩。",
)


def make_request(options: EncoderOptions, fitted: Provenance | None, device: Device) -> Request:
    """What the user leaves open follows the fit, as far as this device is made for it."""
    if fitted is None:
        return Request(options.precision, options.prompt, True)
    precision = options.precision
    if precision == "auto":
        native = () if device.kind == "cuda" else ("int8", "fp32", _name_float(device))
        precision = fitted.precision if fitted.precision in native else "float"
    return Request(precision, fitted.prompt if options.prompt is None else options.prompt, False)


def build_packed(checkpoint: Checkpoint, request: Request, device: Device) -> Backend:
    precision, is_cuda = request.precision, device.kind == "cuda"
    if precision in ("auto", "int8") and not is_cuda and can_quantize(checkpoint.weights):
        if precision == "int8":
            return Int8Backend(checkpoint)
        is_wide = checkpoint.weights.words.shape[1] >= NARROWEST_INT8
        if is_wide and _is_accurate(backend := Int8Backend(checkpoint), checkpoint):
            return backend
    if precision not in FLOAT_TYPES:
        precision = _name_float(device, takes_bf16=checkpoint.weights.family == "bert")
    if is_cuda and precision == "fp16":
        return CudaBackend(checkpoint, cast(CudaDevice, device))
    return FloatBackend(checkpoint, device.torch_device, precision)


def build_from_object(model: Any, request: Request, device: Device, is_ours: bool) -> Backend:
    """From a SentenceTransformer. One that is not ours is left as it is."""
    is_stock = model.backend == "torch" and not is_altered(model)
    if is_stock and (checkpoint := read_object(model, request)):
        return build_packed(checkpoint, request, device)
    if model.backend == "torch" and not is_ours:  # ONNX and OpenVINO sessions cannot be copied
        model = copy.deepcopy(model)
    backend = SentenceTransformerBackend(model, request)
    backend.is_opaque = not (is_stock or is_ours)
    # A hook may hold tensors of its own, so such a model stays where it is, as sessions do.
    if model.backend == "torch" and not backend.is_opaque:
        is_named = request.precision in FLOAT_TYPES
        precision = request.precision if is_named else _name_float(device, takes_bf16=False)
        is_transformer = model.transformers_model is not None
        backend.shares_cores = is_stock and is_transformer and device.kind == "cpu"
        backend.move(device.torch_device, precision, FLOAT_TYPES[precision])
    return backend


def _name_float(device: Device, takes_bf16: bool = True) -> str:
    """bf16 is too coarse to impose on a kind of model that we have not checked in it."""
    name = next(name for name, kind in FLOAT_TYPES.items() if kind == device.compute_dtype())
    return "fp32" if name == "bf16" and not takes_bf16 else name


def _is_accurate(backend: Backend, checkpoint: Checkpoint) -> bool:
    reference = FloatBackend(checkpoint, "cpu", "fp32", copy=False)
    texts = pa.array(PROBES, pa.large_string())
    found, exact = (Encoder(None, b, Device()).encode(texts).vectors for b in (backend, reference))
    spread = 1 - (exact @ exact.T)[np.triu_indices(len(exact), 1)].mean()
    return bool(1 - np.vecdot(found, exact).mean() < INT8_TOLERANCE * spread)
