"""The forward pass in fp16 on CUDA, with our kernels for LayerNorm and for short attention."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np
import torch
from torch import Tensor

from gpu_topics.corpus.chunks import offsets_of
from gpu_topics.embedding.backend import Windows
from gpu_topics.embedding.bert import FloatBackend
from gpu_topics.embedding.checkpoint import Checkpoint
from gpu_topics.embedding.kernels import HEAD_SIZES, LONGEST, attend_short, normalize_rows
from gpu_topics.runtime.device import CudaDevice


class CudaBackend(FloatBackend):
    def __init__(self, checkpoint: Checkpoint, device: CudaDevice) -> None:
        self.device = device
        super().__init__(checkpoint, device.torch_device, "fp16")
        self.shares_cores = False
        suits = self.width // self.heads in HEAD_SIZES and self.distance_bias is None
        self.longest_short = LONGEST if suits else 0

    def embedder(self, windows: Windows, order: np.ndarray) -> Callable[[slice], Tensor]:
        with self._beside_cupy():
            look_up = self._upload_tokens(windows, order)
        offsets = offsets_of(windows.lengths[order] + self.extra_tokens)
        device_offsets = self.device.asarray(offsets)
        first_short = int((np.diff(offsets) > self.longest_short).sum())  # lengths descend

        def embed(batch: slice) -> Tensor:
            middle = min(max(first_short, batch.start), batch.stop)
            border = int(offsets[middle] - offsets[batch.start])

            def attend(qkv: Tensor, groups: list[Tensor]) -> Tensor:
                if middle == batch.stop:
                    return self._attend_groups(qkv, groups)
                mixed = qkv.new_empty((len(qkv), self.width))
                if long := [group for group in groups if group.shape[1] > self.longest_short]:
                    mixed[:border] = self._attend_groups(qkv[:border], long)
                rest, out = map(self.device.asarray, (qkv[border:], mixed[border:]))
                short = device_offsets[middle : batch.stop + 1]
                attend_short(rest, short, int(offsets[middle]), self.heads, out, self.device)
                return mixed

            with self._beside_cupy():
                return self._forward(look_up(batch), attend)

        return embed

    def _beside_cupy(self) -> AbstractContextManager[Any]:
        """On a stream of the caller's, torch would not wait for our kernels."""
        if not self.words.is_cuda:
            return nullcontext()
        return torch.cuda.stream(torch.cuda.default_stream(self.words.device))

    def _prepare_norm(self, norm: Tensor) -> Any:
        return self.device.asarray(norm)

    def _normalize(self, x: Tensor, norm: Any) -> Tensor:
        normalize_rows(self.device.asarray(x), norm, self.epsilon, self.device)
        return x
