"""The public `embed`: a row for each document, from any collection of texts."""

from typing import Any

from gpu_topics.corpus import as_texts, build_corpus
from gpu_topics.embedding.encoder import DEFAULT_MAX_WINDOWS
from gpu_topics.embedding.loading import default_model, load_encoder
from gpu_topics.embedding.options import EncoderOptions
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
    precision: str = "auto",
    prompt: str | None = None,
    revision: str | None = None,
    truncate_dim: int | None = None,
    trust_remote_code: bool = False,
    verbose: bool = True,
) -> Array:
    """Embeds documents. Identical texts are embedded once.

    Args:
        docs: A sequence or column of strings.
        model: A hub name, a folder, a SentenceTransformer or an object with `encode(texts)`.
        language: Chooses the English or the multilingual model when `model` is None.
        max_windows: A long text is the mean of at most this many of the model's windows.
            With 1, it is truncated as sentence-transformers would.
        precision: "auto" is int8 on a CPU where that is fast and accurate, and else "float": the
            device's fastest floating-point type. "int8", "fp32", "bf16" and "fp16" name one.
        prompt: Text to put before each window, such as "query: " for E5. By default the model's
            own default, clustering or document prompt, if it has one; "" for none.
        revision: A branch, tag or commit of a model on the hub.
        truncate_dim: Keep only so many first dimensions, for a model that was trained for it.
        trust_remote_code: Let a model run the Python code that comes with it.

    Returns:
        Shape (documents, dimension): float32 NumPy on a CPU, float16 CuPy on CUDA. Rows have
        unit length, but those of blank documents are zero.
    """
    options = EncoderOptions(precision, prompt, revision, truncate_dim, trust_remote_code)
    corpus = build_corpus(as_texts(docs))
    device = select_device(device)
    with verbosity(verbose), device.active():
        if model is None:
            from gpu_topics.terms import resolve_languages

            model = default_model(resolve_languages(language, corpus.texts))
            log.info(f"Embedding with {model}.")
        encoder = load_encoder(model, device, options)
        vectors, cut = encoder.encode(corpus.texts, max_windows=max_windows)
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
