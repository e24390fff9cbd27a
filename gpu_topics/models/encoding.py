"""How a model comes by its vectors, in the fit and after it, without ever mixing two spaces."""

import copy
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from gpu_topics.corpus import Corpus, as_texts
from gpu_topics.embedding import Encoder, load_encoder, reloadable_name
from gpu_topics.embedding.sources import EncodedVectors, GivenVectors, VectorSource
from gpu_topics.models.core import Core
from gpu_topics.runtime.arguments import check_choice
from gpu_topics.runtime.device import Array, Device


class Encoding(Core):
    """The encoder and its name.

    Attributes:
        encoder_name_: What embedded the documents; None for ready embeddings or an object.
    """

    embedding_model: Any
    max_windows: int
    encoder_name_: str | None = None
    _loaded: tuple[Any, str, Encoder] | None = None  # for which model and device

    @property
    def _has_encoder(self) -> bool:
        return self.embedding_model is not None or self.encoder_name_ is not None

    def _encoder(self, device: Device, purpose: str = "Embedding new text") -> Encoder:
        if not self._has_encoder:
            raise ValueError(
                f"{purpose} needs the embedding model of the fit, and this model does not know "
                "which that was. Name it with embedding_model= (in the constructor, in load or in "
                "set_params), or pass embeddings where the method takes them."
            )
        model = self.encoder_name_ if self.embedding_model is None else self.embedding_model
        if self._loaded is None or self._loaded[0] is not model or self._loaded[1] != device.name:
            self._loaded = model, device.name, load_encoder(model, device)
        return self._loaded[2]

    def _encode(self, texts: Any, device: Device, purpose: str = "Embedding new text") -> Array:
        """Unit vectors on the device for a few texts, such as words or queries."""
        texts = texts if isinstance(texts, pa.Array) else as_texts(texts)
        return self._encoder(device, purpose).encode(texts, max_windows=self.max_windows).vectors

    def _source(self, corpus: Corpus, embeddings: Any, device: Device) -> VectorSource:
        """The vectors of new documents, checked against the fitted dimension."""
        source: VectorSource
        if embeddings is None:
            source = EncodedVectors(self._encoder(device), corpus.texts, self.max_windows)
        else:
            source = GivenVectors(embeddings, corpus.first_row, device)
        check_dimension(source.dimension, self.result_.leaves.centers.shape[1], "the fit's")
        return source

    def save(
        self,
        path: str | Path,
        serialization: str = "safetensors",
        save_embedding_model: Any = True,
        save_ctfidf: bool = True,
        *,
        representative_docs: bool = True,
    ) -> None:
        """Writes the model to a folder, which `load` opens on any device.

        An earlier model there is replaced; any other folder that holds files is refused.

        Args:
            serialization, save_ctfidf: Taken for bertopic's scripts. There is one format, which
                is never a pickle and always has the weights.
            save_embedding_model: The name of the fit's encoder, if the model does not know it.
            representative_docs: False leaves out the only training text that a save holds.
        """
        check_choice("serialization", serialization, ("safetensors", "pickle", "pytorch"))
        model = copy.copy(self)
        if isinstance(save_embedding_model, str):
            model.embedding_model = model.encoder_name_ = save_embedding_model
        elif name := reloadable_name(self.embedding_model):
            model.embedding_model = model.encoder_name_ = name
        Core.save(model, path, representative_docs=representative_docs)

    def _saved_state(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        return {"encoder": self.encoder_name_}, {}

    def _restore_state(self, values: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
        self.encoder_name_ = values["encoder"]


def check_dimension(found: int, expected: int, whose: str) -> None:
    if found != expected:
        raise ValueError(
            f"These embeddings have {found} dimensions, but {whose} have {expected}. "
            "Both must come from the same embedding model."
        )
