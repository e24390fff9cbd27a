"""What `Encoder` needs from a model, whichever library runs it."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from gpu_topics.corpus.chunks import Chunks
from gpu_topics.embedding.scripts import find_unknown_scripts

METHOD_VERSION = 1  # raise it when the same model would give other vectors


class Windows(NamedTuple):
    """Texts in pieces that fit the model, in reading order. Every text has at least one."""

    counts: np.ndarray  # windows in each text
    lengths: np.ndarray  # tokens in each window, without special tokens and prompt
    cut: int  # texts that go on after their last window
    content: Any  # the tokens or text, in the backend's own form


class Backend(ABC):
    bytes_per_token = 1 << 14  # of working memory
    extra_tokens = 2  # that the model reads with every window
    plain_tokenizer: Any = None  # of the `tokenizers` library, if the model has one

    @property
    @abstractmethod
    def dimension(self) -> int: ...

    @property
    @abstractmethod
    def fingerprint(self) -> str: ...

    @cached_property
    def unknown_scripts(self) -> str:
        """Those that the model cannot read, as a character class; "" if there is no telling."""
        return find_unknown_scripts(self.plain_tokenizer) if self.plain_tokenizer else ""

    @abstractmethod
    def split(self, texts: pa.Array, max_windows: int, chunks: Chunks | None) -> Windows:
        """Host work only: it runs on other threads while the device is busy."""

    @abstractmethod
    def embedder(self, windows: Windows, order: np.ndarray) -> Callable[[slice], Any]:
        """A function from a slice of `order` to the vectors of those windows."""


def digest(settings: Iterable[Any], tensors: Iterable[Any]) -> str:
    """A hash of settings and torch tensors."""
    import torch

    hashed = hashlib.sha256(repr((METHOD_VERSION, *settings)).encode())
    for tensor in tensors:
        hashed.update(tensor.detach().reshape(-1).view(torch.uint8).cpu().numpy().data)
    return hashed.hexdigest()[:32]
