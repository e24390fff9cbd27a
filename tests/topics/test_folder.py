"""A model's folder under saves that overlap or are killed, and after tampering."""

import io
import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
import safetensors.numpy

from gpu_topics import LDA, LSA, TFIDF, load
from gpu_topics.topics.storage import ModelFileError
from gpu_topics.topics.storage.folder import read_folder, write_folder
from tests.support.fitted import DOCS, EMBEDDINGS, fit


def save(path, text):
    write_folder(path, {"text": text}, {f"{part}.txt": text.encode() for part in "abc"})


def read(path):
    manifest, files = read_folder(path)
    assert list(files.values()) == [manifest["text"].encode()] * 3
    return manifest["text"]


def test_saves_and_loads_at_once_always_meet_a_whole_model(tmp_path):
    def save_and_read(number):
        save(tmp_path / "model", f"text {number}")
        return [read(tmp_path / "model") for _ in range(10)]

    with ThreadPoolExecutor(4) as pool:
        assert len(list(pool.map(save_and_read, range(24)))) == 24
    assert len(list(tmp_path.rglob("*"))) == 5


@pytest.mark.parametrize("is_first", [True, False])
def test_a_save_removes_what_a_killed_one_left(tmp_path, monkeypatch, is_first):
    """A copy of the folder before each rename is what a kill would have left."""
    folder, copies, rename = tmp_path / "model", [], os.replace

    def copy_and_rename(*arguments):
        copies.append(shutil.copytree(folder, tmp_path / f"killed{len(copies)}"))
        rename(*arguments)

    if not is_first:
        save(folder, "old")
        (folder / "mine-0123456789ab.txt").write_text("mine")
        (folder / f".saving-{'0' * 32}").mkdir()
        (folder / f".saving-{'0' * 32}" / "examples").write_text("secret of release 0.1.0")
    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", copy_and_rename)
        save(folder, "secret")
    assert len(copies) == 4
    for copy in copies:
        assert is_first or read(copy) == "old"
        save(copy, "new")
        contents = [path.read_text() for path in copy.rglob("*")]
        assert "secret" not in str(contents) and len(contents) == 4 + (not is_first)


def test_a_private_model_stays_private(tmp_path):
    save(tmp_path, "old")
    for path in tmp_path.iterdir():
        path.chmod(0o600 if path.name.startswith(("a", "model")) else 0o640)
    write_folder(tmp_path, {}, {f"{part}.txt": b"new" for part in "abd"})
    modes = {path.name[0]: path.stat().st_mode & 0o777 for path in tmp_path.iterdir()}
    assert modes == {"a": 0o600, "b": 0o640, "d": 0o600, "m": 0o600}


def list_changes(part, content):
    yield b"{}"
    if part.endswith(".json"):
        values = json.loads(content)
        for key in values:
            yield from (json.dumps(values | {key: odd}).encode() for odd in (None, [[9]]))
    elif part.endswith(".safetensors"):
        arrays = safetensors.numpy.load(content)
        for name, array in arrays.items():
            odd = [array[1:].copy(), *([array + 999] if array.dtype.kind == "i" else [])]
            yield from (safetensors.numpy.save(arrays | {name: changed}) for changed in odd)
    else:
        table = pq.read_table(io.BytesIO(content))
        tables = [table.slice(1), table.remove_column(0)]
        for at, column in enumerate(table.columns):
            if pa.types.is_integer(column.type):
                tables.append(table.set_column(at, table.field(at).name, pc.add(column, 9999)))
        for changed in tables:
            pq.write_table(changed, sink := io.BytesIO())
            yield sink.getvalue()


@pytest.mark.parametrize("kind", [None, LDA, LSA, TFIDF])
def test_files_that_were_altered_along_with_their_checksums(tmp_path, monkeypatch, kind):
    """Each is refused, or else is harmless."""
    monkeypatch.setattr(os, "fsync", lambda _: None)
    model = kind(device="cpu", verbose=False).fit(DOCS) if kind else fit(DOCS)
    model.save(tmp_path)
    manifest, files = read_folder(tmp_path)
    record = manifest["estimator"]
    cases = [({k: v for k, v in record.items() if k != key}, {}) for key in record]
    cases += [(record | {"arguments": {"unknown": 1}}, {}), ([], {})]
    for part in files if not kind else ["arrays.safetensors", "vocabulary.parquet"]:
        cases += ((record, {part: changed}) for changed in list_changes(part, files[part]))
    refused = 0
    for estimator, changed in cases:
        write_folder(tmp_path, {"estimator": estimator}, files | changed)
        try:
            loaded = load(tmp_path, device="cpu", verbose=False)
        except ModelFileError:
            refused += 1
            continue
        loaded.transform(DOCS[:5], *([] if kind else [EMBEDDINGS[:5]]))
        if kind is not TFIDF:
            assert len(loaded.get_topic_info()) == len(model.get_topic_info())
    assert refused > len(cases) / 2


def test_an_edited_manifest_is_refused_but_a_wrong_argument_is_not_blamed_on_it(tmp_path):
    TFIDF(verbose=False).fit(DOCS).save(tmp_path)
    with pytest.raises(TypeError, match="colour"):
        load(tmp_path, colour=1)
    manifest = json.loads((tmp_path / "model.json").read_text())
    for change in ({"estimator": {}}, {"files": []}, {"format_version": 1, "files": {"a": 1}}):
        (tmp_path / "model.json").write_text(json.dumps(manifest | change))
        with pytest.raises(ModelFileError):
            load(tmp_path)
