"""The public `embed`: a row for each document, from any collection of texts."""

from typing import Any

from gpu_topics.corpus import as_texts, build_corpus
from gpu_topics.embedding.encoder import DEFAULT_MAX_WINDOWS
from gpu_topics.embedding.loading import default_model, load_encoder
from gpu_topics.runtime.device import Array, Device, select_device
from gpu_topics.runtime.errors import spell_argument
from gpu_topics.runtime.progress import log, verbosity


def embed(
    docs: Any,
    model: Any = None,
    *,
    language: str = "auto",
    device: str | Device = "auto",
    max_windows: int = DEFAULT_MAX_WINDOWS,
    verbose: bool = True,
) -> Array:
    """Embeds documents. Identical texts are embedded once.

    Args:
        docs: A sequence or column of strings.
        model: A hub name, a folder, a SentenceTransformer or an object with `encode(texts)`.
        language: Chooses the English or the multilingual model when `model` is None.
        max_windows: A long text is the mean of at most this many of the model's windows.
            With 1, it is truncated as sentence-transformers would.

    Returns:
        Shape (documents, dimension): float32 NumPy on a CPU, float16 CuPy on CUDA. Rows have
        unit length, but those of blank documents are zero.
    """
    corpus = build_corpus(as_texts(docs))
    device = select_device(device)
    with verbosity(verbose), device.active():
        if model is None:
            from gpu_topics.terms import resolve_languages

            model = default_model(resolve_languages(language, corpus.texts))
            log.info(f"Embedding with {model}.")
        vectors, cut = load_encoder(model, device).encode(corpus.texts, max_windows=max_windows)
        warn_about_cut(cut, len(corpus.texts), max_windows)
        if len(vectors) < len(corpus.text_of_row):
            # Blank documents have text -1, which is the added row.
            zeros = device.xp.zeros((1, vectors.shape[1]), vectors.dtype)
            vectors = device.xp.concatenate([vectors, zeros])[device.asarray(corpus.text_of_row)]
        device.end_stage()
    return vectors


def warn_about_cut(cut: int, texts: int, max_windows: int) -> None:
    if cut:
        log.warning(
            f"{cut:,} of {texts:,} distinct texts are longer than "
            f"{spell_argument('max_windows', max_windows)} of the "
            "embedding model's windows, so only their start was embedded. Raise it to read more."
        )
