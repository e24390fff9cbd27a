"""A model embeds new text as its fit did, or says why it cannot."""

import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
from huggingface_hub import constants
from sentence_transformers import SentenceTransformer

import gpu_topics
from gpu_topics import BERTopic
from gpu_topics.cli import main
from gpu_topics.embedding import Encoder, Provenance
from gpu_topics.runtime.device import Device
from gpu_topics.runtime.errors import InputError
from tests.support.tiny_encoder import has_int8, save_tiny_encoder

THEMES = ["card bank money loan", "rain snow wind storm", "goal match team coach"]
DOCS = [
    " ".join(np.random.default_rng(row).choice(THEMES[row % 3].split(), 6)) for row in range(90)
]
REFUSAL = "not the model that the topics were fitted with"


def fit(encoder, **arguments):
    return BERTopic(embedding_model=encoder, device="cpu", verbose=False, **arguments).fit(DOCS)


def reload(model, folder, **arguments):
    model.save(folder / "saved")
    return gpu_topics.load(folder / "saved", **{"device": "cpu"} | arguments)


def assert_same_answers(model, other):
    found, expected = model.transform(DOCS), other.transform(DOCS)
    assert found[0] == expected[0]
    np.testing.assert_array_equal(found[1], expected[1])


@pytest.fixture
def used(monkeypatch):
    """The provenance of each encoder that embeds, and the width of its vectors."""
    seen, encode_parts = [], Encoder.encode_parts

    def watch(self, *arguments):
        seen.append((self.provenance, self.dimension))
        return encode_parts(self, *arguments)

    monkeypatch.setattr(Encoder, "encode_parts", watch)
    return seen


@pytest.mark.parametrize("change", [{"seed": 1}, {"pooling": "cls_token"}])
def test_a_changed_folder_is_refused_and_a_copy_of_the_old_one_is_taken(tmp_path, change):
    folder = save_tiny_encoder(tmp_path / "encoder")
    shutil.copytree(folder, tmp_path / "backup")
    model = fit(folder)
    save_tiny_encoder(folder, **change)
    for stale in (reload(model, tmp_path), pickle.loads(pickle.dumps(model))):
        for use in (stale.transform, stale.partial_fit):
            with pytest.raises(InputError, match=REFUSAL):
                use(DOCS)
    assert_same_answers(reload(model, tmp_path, embedding_model=tmp_path / "backup"), model)
    with pytest.raises(InputError, match="a changed one, so their topics cannot be compared"):
        BERTopic(embedding_model=folder, device="cpu").fit(DOCS, previous=model)
    with pytest.raises(InputError, match="cannot be compared"):
        BERTopic.merge_models([model, fit(folder)])


@pytest.mark.parametrize("pooling", ["mean_tokens", "max_tokens"])
def test_a_hub_model_is_loaded_at_the_revision_of_the_fit(tmp_path, monkeypatch, pooling):
    name, old, new = f"tests/{pooling}", "a" * 40, "b" * 40
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    repository = tmp_path / "hub" / f"models--tests--{pooling}"
    (repository / "refs").mkdir(parents=True)

    def publish(commit, seed):
        save_tiny_encoder(repository / "snapshots" / commit, seed=seed, pooling=pooling)
        (repository / "refs/main").write_text(commit)
        gpu_topics.embedding.loading._load_named.cache_clear()  # as in a later process

    publish(old, 0)
    model = fit(name)
    assert model.encoder_provenance_.revision == old
    publish(new, 1)
    assert_same_answers(reload(model, tmp_path), model)
    assert fit(name).encoder_provenance_.revision == new
    assert fit(name, revision=old).encoder_provenance_ == model.encoder_provenance_

    shutil.rmtree(repository / "snapshots" / old)
    publish(new, 1)
    with pytest.raises(InputError, match=f"{REFUSAL} \\(revision {old}\\)"):
        reload(model, tmp_path).transform(DOCS)
    publish(new, 0)  # a commit that left the weights alone
    assert_same_answers(reload(model, tmp_path), model)


def test_a_refit_uses_an_objects_current_weights(tmp_path):
    encoder = SentenceTransformer(save_tiny_encoder(tmp_path / "encoder"), device="cpu")
    model = fit(encoder, work_dir=tmp_path / "work")
    centers, answers = model.topic_embeddings_, model.transform(DOCS)
    encoder[0].auto_model.embeddings.word_embeddings.weight.data *= -1
    np.testing.assert_array_equal(model.transform(DOCS)[1], answers[1])
    with pytest.raises(InputError, match=REFUSAL):
        reload(model, tmp_path, embedding_model=encoder).transform(DOCS)
    model.fit(DOCS)
    np.testing.assert_array_equal(model.topic_embeddings_, fit(encoder).topic_embeddings_)
    assert not np.allclose(model.topic_embeddings_[-1], centers[-1], atol=0.01)


@pytest.mark.skipif(not has_int8(), reason="int8 needs AVX2")
def test_a_saved_model_keeps_its_precision_prompt_and_width(tmp_path, used):
    folder = save_tiny_encoder(tmp_path / "encoder", width=128)
    model = fit(folder, prompt="query: ", truncate_dim=48)
    assert model.encoder_provenance_[2:4] == ("int8", "query: ")
    assert_same_answers(reload(model, tmp_path), model)
    assert used[-2:] == [(model.encoder_provenance_, 48)] * 2
    reload(model, tmp_path, precision="fp32").transform(DOCS)
    assert used[-1][0].precision == "fp32"
    reload(fit(folder, precision="fp32"), tmp_path, precision="auto").transform(DOCS)
    assert used[-1][0].precision == "fp32"


def test_a_model_moves_between_devices(tmp_path, cuda, caplog):
    model = fit(save_tiny_encoder(tmp_path / "encoder", width=128))
    assert reload(model, tmp_path, device=cuda).transform(DOCS[:9])[0] == model.topics_[:9]
    assert "not available" not in caplog.text


def test_version_1_and_ready_embeddings_stay_in_floats_with_no_task_prompt(tmp_path, used):
    folder = save_tiny_encoder(tmp_path / "encoder", width=128)
    Path(folder, "config_sentence_transformers.json").write_text('{"prompts": {"document": "d: "}}')
    vectors = SentenceTransformer(folder, device="cpu").encode(DOCS)
    BERTopic(embedding_model=folder, device="cpu").fit(DOCS, vectors).transform(DOCS)

    old = gpu_topics.load(Path(__file__).parents[1] / "data/model_v1", device="cpu")
    assert old.encoder_provenance_ == Provenance()
    old.set_params(embedding_model=folder, truncate_dim=old.topic_embeddings_.shape[1])
    old.transform(DOCS)
    floats = "bf16" if Device().compute_dtype().itemsize == 2 else "fp32"
    assert {provenance[2:4] for provenance, _ in used} == {(floats, "")}


def test_a_file_cannot_allow_remote_code(tmp_path, monkeypatch):
    model = fit(save_tiny_encoder(tmp_path / "encoder"), trust_remote_code=True)
    assert not reload(model, tmp_path).trust_remote_code
    monkeypatch.setattr("gpu_topics.models.saving.LOCAL_ARGUMENTS", ())
    model.save(tmp_path / "crafted")
    monkeypatch.undo()
    assert not gpu_topics.load(tmp_path / "crafted").trust_remote_code


def test_the_command_line_takes_the_encoders_options(tmp_path, monkeypatch, capsys, caplog):
    monkeypatch.chdir(tmp_path)
    Path("docs.txt").write_text("\n".join(DOCS))
    folder = save_tiny_encoder("encoder")
    options = ["--embedding-model", folder, "--prompt", "q: ", "--truncate-dim", "8"]
    options += ["--precision", "fp32", "--device", "cpu", "--trust-remote-code"]
    assert not main(["embed", "docs.txt", "--out", "docs.npy", *options])
    assert "--prompt 'q: ' --truncate-dim 8" in caplog.text
    expected = SentenceTransformer(folder, device="cpu", truncate_dim=8).encode(
        DOCS, prompt="q: ", normalize_embeddings=True
    )
    np.testing.assert_allclose(np.load("docs.npy"), expected, atol=1e-5)

    assert not main(["fit", "docs.txt", "--out", "run", "--no-work-dir", *options])
    assert gpu_topics.load("run/model").encoder_provenance_[2:4] == ("fp32", "q: ")
    shutil.copytree(folder, "backup")
    save_tiny_encoder(folder, seed=1)
    apply = ["transform", "run", "docs.txt", "--out", "again.csv"]
    assert main(apply) and REFUSAL in " ".join(capsys.readouterr().err.split())
    assert not main([*apply, "--embedding-model", "backup"])
