import os
from pathlib import Path

import pytest

from gpu_topics import BERTopic, load
from gpu_topics.cli import jobs, main
from gpu_topics.embedding import Encoder
from tests.support.themes import themed_documents
from tests.support.tiny_encoder import save_tiny_encoder

DOCS = themed_documents(120, range(3)).docs
FIT = "fit docs.txt --embedding-model encoder --device cpu"


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(jobs, "default_work_dir", lambda: tmp_path / "cache")
    monkeypatch.setattr("gpu_topics.cli.runs.write_report", lambda *_: None)
    Path("docs.txt").write_text("\n".join(DOCS))
    save_tiny_encoder("encoder")
    return tmp_path / "cache"


def interrupt(*arguments, **options):
    raise KeyboardInterrupt


def test_the_same_command_resumes_from_a_folder_outside_the_results(cache, monkeypatch, caplog):
    expected = BERTopic(embedding_model="encoder", device="cpu").fit(DOCS).topics_
    with monkeypatch.context() as patch:
        patch.setattr("gpu_topics.clustering.discovery.umap_layout", interrupt)
        assert main(f"{FIT} --out run".split()) == 130
    assert str(cache) in caplog.text and not Path("run").exists()
    [shard] = cache.iterdir()
    (cache / "other.shard").touch()
    for file in cache.iterdir():
        os.utime(file, (0, 0))
    monkeypatch.setattr(Encoder, "_embed_slab", pytest.fail)
    assert main(f"{FIT} --out run".split()) == 0
    assert "Reused the embeddings of 120 of 120" in caplog.text
    assert load("run/model").topics_ == expected
    assert list(cache.iterdir()) == [shard] and not list(Path("run").rglob("*.shard"))
    assert str(cache) not in Path("run/model/model.json").read_text()


def test_the_folder_can_be_chosen_or_done_without(cache, caplog, capsys):
    assert main(f"{FIT} --out a --no-work-dir".split()) == 0
    assert main(f"{FIT} --out b --work-dir mine".split()) == 0
    assert not cache.exists() and len(list(Path("mine").iterdir())) == 1
    cache.touch()
    assert main(f"{FIT} --out c".split()) == 0
    assert "a rerun will start over" in caplog.text
    assert main(f"{FIT} --out d --work-dir cache".split()) == 1
    assert "choose another --work-dir" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--devices 0", "all or a number"),
        ("--devices all --scheduler there", "not both"),
        ("--devices all --model lda", "does not apply with --model lda"),
        ("--work-dir mine --embeddings ready.npy", "does not apply with --embeddings"),
    ],
)
def test_options_that_conflict_are_refused(options, message, capsys):
    assert main(f"{FIT} --out run {options}".split()) == 1
    assert message in capsys.readouterr().err
