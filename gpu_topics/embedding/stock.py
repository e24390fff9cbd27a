"""Models that run through their own `encode` method."""

import uuid
from collections.abc import Callable
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpu_topics.corpus.chunks import Chunks
from gpu_topics.embedding.backend import Backend, Windows, digest
from gpu_topics.embedding.tokens import bare_copy, encodings_of
from gpu_topics.runtime.errors import InputError

BYTES_PER_TOKEN_OF_TEXT = 3  # an estimate, for sizing batches only
MAX_CHARACTERS_PER_TOKEN = 32  # on average; bounds how much of a huge text is read
NO_LIMIT = 1 << 31  # models without a window state None, infinity or a huge number


class ObjectBackend(Backend):
    """Any object with `encode(list_of_str)`. Its window is unknown, so it gets whole texts."""

    def __init__(self, model: Any) -> None:
        self.model = model
        self._dimension: int | None = None

    @property
    def dimension(self) -> int:
        return self._dimension or self._embed(["text"]).shape[1]

    @cached_property
    def fingerprint(self) -> str:
        return uuid.uuid4().hex  # its weights are out of sight, so nothing stored may match

    def split(self, texts: pa.Array, max_windows: int, chunks: Chunks | None) -> Windows:
        lengths = pc.binary_length(texts).to_numpy() // BYTES_PER_TOKEN_OF_TEXT
        return Windows(np.ones(len(texts), np.int64), lengths, 0, texts)

    def embedder(self, windows: Windows, order: np.ndarray) -> Callable[[slice], Any]:
        return lambda batch: self._embed(windows.content.take(order[batch]).to_pylist())

    def _embed(self, texts: list[str]) -> Any:
        vectors = self._encode(texts)
        if not hasattr(vectors, "shape"):
            vectors = np.asarray(vectors, np.float32)
        shape = tuple(vectors.shape)
        if len(shape) != 2 or shape != (len(texts), self._dimension or shape[1]):
            raise InputError(
                f"The embedding model's encode() gave shape {shape} for {len(texts)} texts. "
                "It must give one row for each text, always of the same width."
            )
        self._dimension = shape[1]
        return vectors

    def _encode(self, texts: list[str]) -> Any:
        return self.model.encode(texts)


class SentenceTransformerBackend(ObjectBackend):
    """Any SentenceTransformer. Long texts are cut into windows between words."""

    def __init__(self, model: Any) -> None:
        super().__init__(model)
        self.prompt = model.prompts.get(model.default_prompt_name) or ""
        tokenizer = getattr(getattr(model, "tokenizer", None), "backend_tokenizer", None)
        self.tokenizer = self.plain_tokenizer = tokenizer and bare_copy(tokenizer)
        self.window: int = min(model.max_seq_length or NO_LIMIT, NO_LIMIT)
        if self.tokenizer:
            self.extra_tokens = max(1, len(self.tokenizer.encode(self.prompt.strip())))
            self.window -= self.extra_tokens
        weight = next(model.parameters(), None)
        self.is_half = weight is not None and weight.element_size() == 2
        if weight is not None:
            self.bytes_per_token = 32 * self.dimension * weight.element_size()

    @cached_property
    def fingerprint(self) -> str:
        model = self.model
        config = getattr(model.transformers_model, "config", None)
        settings = (repr(model), config, self.prompt, self.window, model.truncate_dim)
        tokenizer = self.tokenizer and self.tokenizer.to_str()
        return digest((*settings, tokenizer), model.state_dict().values())

    def split(self, texts: pa.Array, max_windows: int, chunks: Chunks | None) -> Windows:
        if not self.tokenizer or self.window + self.extra_tokens == NO_LIMIT:
            return super().split(texts, max_windows, chunks)
        reach = max_windows * self.window * MAX_CHARACTERS_PER_TOKEN
        heads = pc.utf8_slice_codeunits(texts, 0, reach)
        is_cut = pc.binary_length(heads).to_numpy() < pc.binary_length(texts).to_numpy()
        counts, lengths, pieces = [], [], []
        encodings = encodings_of(heads, self.tokenizer.encode_batch)
        for row, (text, tokens) in enumerate(zip(heads.to_pylist(), encodings, strict=True)):
            starts = self._window_starts(tokens, max_windows)
            is_cut[row] |= len(tokens) - starts[-1] > self.window
            counts.append(len(starts))
            lengths += [min(b - a, self.window) for a, b in pairwise([*starts, len(tokens)])]
            # The last piece runs on, and the model truncates it in its own way.
            bounds = [0, *(tokens.token_to_chars(start)[0] for start in starts[1:]), len(text)]
            pieces += [text[a:b] for a, b in pairwise(bounds)]
        content = pa.array(pieces, pa.large_string())
        return Windows(np.array(counts), np.array(lengths), int(is_cut.sum()), content)

    def _window_starts(self, tokens: Any, max_windows: int) -> list[int]:
        starts = [0]
        while len(starts) < max_windows and (end := starts[-1] + self.window) < len(tokens):
            word_start = tokens.word_to_tokens(tokens.token_to_word(end))[0]
            starts.append(word_start if end - word_start < self.window // 2 else end)
        return starts

    def _encode(self, texts: list[str]) -> Any:
        vectors = self.model.encode(
            texts, batch_size=len(texts), convert_to_tensor=True, show_progress_bar=False
        )
        if self.is_half and not vectors.isfinite().all():  # T5 and Gemma overflow in fp16
            self.model.float()
            self.is_half = False
            return self._encode(texts)
        return vectors
