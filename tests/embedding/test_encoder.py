"""The encoder against sentence-transformers itself."""

import subprocess
import sys

import numpy as np
import pyarrow as pa
import pytest
import torch
from sentence_transformers import SentenceTransformer

from gpu_topics.embedding import EncoderOptions, default_model, embed, load_encoder
from gpu_topics.embedding.encoder import (
    EFFICIENT_TOKENS,
    FIRST_SLAB_BYTES,
    MAX_BATCH_WINDOWS,
    cut_slabs,
    run_batches,
)
from gpu_topics.embedding.loading import ENGLISH_MODEL, MULTILINGUAL_MODEL
from gpu_topics.embedding.packed import PackedBackend
from gpu_topics.embedding.stock import SentenceTransformerBackend
from gpu_topics.runtime.device import Device
from tests.support.tiny_encoder import has_int8, save_tiny_encoder

CPU = Device()
WINDOW = 30  # of the tiny model, without [CLS] and [SEP]
TEXTS = [
    "My card has not arrived yet. Where is it?",
    "rain",
    "",
    "Café owners [SEP] say: covid-19 changed\teverything!",
    "主题模型 finds topics",
    "We prove a lower bound for spanning trees in sparse random graphs. " * 25,
    "snow",
]


def encode(model, texts, device=CPU, precision=None, **options):
    precision = precision or ("fp32" if device.name == "cpu" else "auto")
    encoder = load_encoder(model, device, EncoderOptions(precision))
    vectors, cut = encoder.encode(pa.array(texts, pa.large_string()), **options)
    assert isinstance(vectors, device.xp.ndarray) and vectors.dtype == device.vector_dtype
    return device.to_host(vectors).astype(np.float32), cut


def stock(model, texts):
    if isinstance(model, str):
        model = SentenceTransformer(model, device="cpu")
    return model.encode(texts, normalize_embeddings=True)


def assert_close(vectors, expected, cosine=0.999):
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, atol=2e-3)
    assert (vectors * expected).sum(axis=1).min() >= cosine


def letters(count, seed):
    """One token a word, for the tiny model."""
    return list(np.random.default_rng(seed).choice(list("abcdefghijklmnopqrstuvwxyz"), count))


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    return save_tiny_encoder(tmp_path_factory.mktemp("tiny"))


@pytest.fixture(scope="module")
def unknown(tmp_path_factory):
    """A model that the fast path does not know."""
    return save_tiny_encoder(tmp_path_factory.mktemp("unknown"), pooling="max_tokens")


@pytest.fixture(params=["tiny", "unknown"])
def model(request):
    return request.getfixturevalue(request.param)


def test_first_window_is_what_sentence_transformers_gives(model, tiny, device):
    backend = load_encoder(model, device).backend
    assert isinstance(backend, PackedBackend if model == tiny else SentenceTransformerBackend)
    vectors, cut = encode(model, TEXTS, device, max_windows=1)
    assert_close(vectors, stock(model, TEXTS))
    assert cut == 1


@pytest.mark.parametrize(
    "name", [ENGLISH_MODEL, pytest.param(MULTILINGUAL_MODEL, marks=pytest.mark.slow)]
)
def test_default_models_in_every_precision(name, monkeypatch):
    expected = stock(name, TEXTS)
    assert load_encoder(name, CPU).provenance.precision == "int8" or not has_int8()
    np.testing.assert_allclose(encode(name, TEXTS, max_windows=1)[0], expected, atol=1e-5)

    def cublas_gelu(bias, x, weight, use_gelu):
        return torch.nn.functional.gelu(torch.addmm(bias, x, weight), approximate="tanh")

    assert_close(encode(name, TEXTS[:5], CPU, "bf16")[0], expected[:5])
    assert np.vecdot(encode(name, TEXTS, CPU, "auto", max_windows=1)[0], expected).mean() > 0.997
    monkeypatch.setattr(torch, "_addmm_activation", cublas_gelu)
    assert_close(encode(name, TEXTS[:5], CPU, "fp16")[0], expected[:5])


def test_an_unknown_model_that_overflows_half_precision_runs_in_single(unknown, cuda):
    model = SentenceTransformer(unknown, device="cpu")
    layer = model[0].auto_model.encoder.layer[0]
    for dense in (layer.intermediate.dense, layer.output.dense):
        dense.weight.data *= 1000
    assert_close(encode(model, TEXTS, cuda, max_windows=1)[0], stock(model, TEXTS))


def test_long_texts_are_pooled_by_tokens_up_to_the_cap(model, device):
    sizes = [WINDOW, WINDOW + 1, 2 * WINDOW + 10, 3 * WINDOW, 3 * WINDOW + 1, 40_000]
    documents = [letters(size, size) for size in sizes]
    reference, expected = SentenceTransformer(model, device="cpu"), []
    for words in documents:
        pieces = [words[at : at + WINDOW] for at in range(0, len(words), WINDOW)][:3]
        total = [len(piece) for piece in pieces] @ stock(reference, list(map(" ".join, pieces)))
        expected.append(total / np.linalg.norm(total))
    texts = list(map(" ".join, documents))
    vectors, cut = encode(model, texts, device, max_windows=3)
    assert_close(vectors, np.array(expected))
    assert cut == 2
    np.testing.assert_allclose(encode(model, texts, max_windows=3)[0], expected, atol=1e-5)


def test_vectors_ignore_batch_mates_and_slabs(model):
    texts = [" ".join(letters(seed % 70, seed)) for seed in range(0, 240, 3)]
    together, _ = encode(model, texts)
    in_slabs, _ = encode(model, texts, Device(max_memory=500_000))
    np.testing.assert_allclose(in_slabs, together, atol=1e-5)
    for row in (0, 5, 23):
        np.testing.assert_allclose(encode(model, [texts[row]])[0][0], together[row], atol=1e-5)
    assert encode(model, [])[0].shape == (0, 32)


@pytest.mark.parametrize(
    ("pooling", "prompt", "backend"),
    [
        ("cls_token", "", PackedBackend),
        ("mean_tokens", "query: ", PackedBackend),
        ("mean_tokens", "q", SentenceTransformerBackend),
    ],
)
def test_objects_keep_their_settings_and_stay_untouched(tmp_path, device, pooling, prompt, backend):
    folder = save_tiny_encoder(tmp_path, pooling=pooling)
    model = SentenceTransformer(folder, device="cpu", prompts={"p": prompt})
    model.default_prompt_name, model.max_seq_length = "p", 20
    model.train()
    before = {name: tensor.clone() for name, tensor in model.state_dict().items()}
    encoder = load_encoder(model, device)
    assert isinstance(encoder.backend, backend) and encoder.name is None
    vectors, exact = (
        encode(model, TEXTS, device, max_windows=1),
        encode(model, TEXTS, max_windows=1),
    )
    assert model.training
    torch.testing.assert_close(dict(model.state_dict()), before, rtol=0, atol=0)
    assert_close(vectors[0], stock(model, TEXTS))
    np.testing.assert_allclose(exact[0], stock(model, TEXTS), atol=1e-5)


def test_a_model_saved_by_sentence_transformers_takes_the_fast_path(tiny, tmp_path, capfd):
    SentenceTransformer(tiny, device="cpu").save(str(tmp_path), create_model_card=False)
    capfd.readouterr()
    assert isinstance(load_encoder(tmp_path, CPU).backend, PackedBackend)
    assert capfd.readouterr().err == ""
    np.testing.assert_allclose(encode(tmp_path, TEXTS)[0], encode(tiny, TEXTS)[0], atol=1e-6)


@pytest.mark.parametrize("pooling", ["mean_tokens", "max_tokens"])
def test_fingerprint_follows_weights_and_settings(tmp_path, pooling):
    def fingerprint(folder, **options):
        save_tiny_encoder(tmp_path / folder, pooling=pooling, **options)
        return load_encoder(tmp_path / folder, CPU).fingerprint

    first = fingerprint("a")
    assert first == fingerprint("b")
    assert len({first, fingerprint("a", seed=1), fingerprint("c", window=24)}) == 3


def test_a_name_is_loaded_once(tiny):
    encoder = load_encoder(tiny, CPU)
    assert (encoder.name, encoder.dimension) == (tiny, 32)
    assert load_encoder(tiny, Device(max_memory=1 << 20)).backend is encoder.backend


class Lengths:
    """Embeds a text as (1, its length), and has room for only so many at once."""

    def __init__(self, room=10**9):
        self.room, self.batches = room, []

    def encode(self, texts):
        if len(texts) > self.room:
            raise torch.OutOfMemoryError("CUDA out of memory.")
        self.batches.append(texts)
        return [[1, len(text)] for text in texts]


def test_running_out_of_memory_halves_the_batch(device):
    texts = [str(10**6 + number * 10**5) for number in range(100)]
    cramped = Lengths(room=30)
    vectors, _ = encode(cramped, texts, device)
    assert list(map(len, cramped.batches)) == [25] * 4
    np.testing.assert_allclose(vectors[:, 1] / vectors[:, 0], list(map(len, texts)), rtol=2e-3)
    with pytest.raises(torch.OutOfMemoryError):
        encode(Lengths(room=0), texts, device)


def test_batches_fit_the_budget_and_large_ones_have_one_size():
    sizes = np.repeat([900, 200, 199, 50, 49, 3], [1, 500, 500, 10, 10, 100_000])
    batches = [batch for batch, _ in run_batches(lambda batch: None, sizes, 200_000)]
    assert [batch.start for batch in batches[1:]] == [batch.stop for batch in batches[:-1]]
    assert batches[-1].stop == len(sizes)
    for batch in batches:
        assert sizes[batch].sum() <= 200_000 and len(sizes[batch]) <= MAX_BATCH_WINDOWS
        assert sizes[batch][sizes[batch] != sizes[batch][-1]].sum() <= EFFICIENT_TOKENS


def test_embed_gives_a_row_for_each_input(device):
    model = Lengths()
    vectors = embed(["abc", None, "a", " ", "abc"], model, device=device)
    assert isinstance(vectors, device.xp.ndarray) and vectors.dtype == device.vector_dtype
    assert sorted(text for batch in model.batches for text in batch) == ["a", "abc"]
    expected = np.array([[1, 3], [0, 0], [5**0.5] * 2, [0, 0], [1, 3]]) / 10**0.5
    np.testing.assert_allclose(device.to_host(vectors), expected, atol=1e-3)
    assert device.to_host(embed([None, ""], model, device=device)).tolist() == [[0, 0], [0, 0]]


def test_embed_says_how_many_texts_passed_the_cap(tiny, caplog):
    embed([TEXTS[5], "short", TEXTS[5]], tiny, device="cpu", verbose=False)
    assert "1 of 2 distinct texts" in caplog.text and "max_windows=8" in caplog.text


def test_the_default_model_follows_the_language():
    assert default_model(["english"]) == ENGLISH_MODEL
    assert default_model(["english", "chinese"]) == MULTILINGUAL_MODEL
    assert_close(embed(TEXTS[:2], device="cpu"), encode(ENGLISH_MODEL, TEXTS[:2])[0], 0.995)


def test_bad_models_and_arguments_get_clear_errors(tiny, tmp_path):
    class Gives:
        def __init__(self, vectors):
            self.encode = lambda texts: np.array(vectors)

    for missing in (tmp_path, tmp_path / "absent"):
        with pytest.raises(OSError, match=r"Cannot load the embedding model .* folder"):
            load_encoder(missing, CPU)
    with pytest.raises(TypeError, match="not int"):
        load_encoder(3, CPU)
    with pytest.raises(ValueError, match="max_windows"):
        encode(tiny, TEXTS, max_windows=0)
    with pytest.raises(ValueError, match=r"shape \(1, 2\) for 2 texts"):
        encode(Gives([[1.0, 2.0]]), ["a", "b"])
    with pytest.raises(ValueError, match="NaN"):
        encode(Gives([[1.0, np.nan]]), ["a"])


def test_heavy_libraries_are_imported_only_when_needed(tiny):
    script = f"""
import sys
from gpu_topics.embedding import embed
assert "torch" not in sys.modules
embed(["some text"], {tiny!r}, device="cpu")
assert "transformers" not in sys.modules
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")


def test_slabs_cover_their_part_and_only_the_first_are_small():
    costs = np.arange(101) * FIRST_SLAB_BYTES // 2
    size = 8 * FIRST_SLAB_BYTES
    assert [slab.stop for slab in cut_slabs(costs, slice(0, 50), size)] == [2, 6, 14, 30, 46, 50]
    assert list(cut_slabs(costs, slice(80, 100), size)) == [slice(80, 96), slice(96, 100)]
    assert list(cut_slabs(costs, slice(3, 5), 1)) == [slice(3, 4), slice(4, 5)]
