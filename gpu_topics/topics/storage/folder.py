"""Writes a model's files all or nothing, and checks them when they are read.

Each file's name holds its checksum and `model.json` lists the names. So replacing that one file
switches from an old model to a new one, and a crash leaves one of the two whole.
"""

import hashlib
import json
import os
import uuid
from collections.abc import Mapping
from pathlib import Path
from shutil import rmtree
from typing import Any

from gpu_topics.runtime.errors import InputError

FORMAT = "gpu_topics"
FORMAT_VERSION = 2
MANIFEST = "model.json"


class ModelFileError(InputError):
    """A folder does not hold a whole model that this release can read."""


def write_folder(path: Path, manifest: Mapping[str, Any], files: Mapping[str, bytes]) -> None:
    path = path.expanduser().resolve()
    is_new = not path.exists()
    if not is_new and not (path.is_dir() and (is_model(path) or not any(path.iterdir()))):
        raise FileExistsError(f"{path} exists and is not a saved model. Choose another path.")
    replaced = _read_manifest(path).get("files", {}) if is_model(path) else {}
    names = {part: _stored_name(part, content) for part, content in files.items()}
    header = {"format": FORMAT, "format_version": FORMAT_VERSION, "files": names}
    contents = {names[part]: content for part, content in files.items()}
    contents[MANIFEST] = json.dumps({**header, **manifest}, ensure_ascii=False, indent=1).encode()

    staging = (path.parent if is_new else path) / f".saving-{uuid.uuid4().hex}"
    staging.mkdir(parents=True)
    try:
        for name, content in contents.items():
            with open(staging / name, "wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
        if is_new:
            staging.rename(path)
        else:
            for name in contents:  # the manifest is last
                (staging / name).replace(path / name)
    finally:
        rmtree(staging, ignore_errors=True)
    for file_path in path.iterdir():
        if file_path.name in replaced.values() and file_path.name not in contents:
            file_path.unlink()


def read_folder(path: Path) -> tuple[dict[str, Any], dict[str, bytes]]:
    path = path.expanduser()
    if not path.exists():
        raise FileNotFoundError(f"There is no saved model at {path}.")
    manifest = _read_manifest(path)
    if manifest["format_version"] > FORMAT_VERSION:
        raise ModelFileError(
            f"{path} has format version {manifest['format_version']}, and this release reads up "
            f"to {FORMAT_VERSION}. Upgrade gpu_topics."
        )
    files = {}
    for part, name in manifest["files"].items():
        file = path / Path(name).name
        if not file.is_file():
            raise ModelFileError(f"{file} is missing. Copy the whole model folder again.")
        files[part] = file.read_bytes()
        if _stored_name(part, files[part]) != name:
            raise ModelFileError(f"{file} is truncated or damaged. Copy the model folder again.")
    return manifest, files


def _stored_name(part: str, content: bytes) -> str:
    stem, _, suffix = part.partition(".")
    return f"{stem}-{hashlib.sha256(content).hexdigest()[:12]}.{suffix}"


def _read_manifest(path: Path) -> dict[str, Any]:
    if not (path / MANIFEST).is_file():
        raise ModelFileError(f"{path} is not a saved model: it is no folder with a {MANIFEST}.")
    try:
        manifest = json.loads((path / MANIFEST).read_bytes())
    except ValueError as error:
        raise ModelFileError(f"{path / MANIFEST} is truncated or damaged: {error}.") from None
    is_ours = isinstance(manifest, dict) and manifest.get("format") == FORMAT
    if not is_ours or not isinstance(manifest.get("format_version"), int):
        raise ModelFileError(f"{path} is not a model that gpu_topics saved.")
    return manifest


def is_model(path: Path) -> bool:
    try:
        _read_manifest(path)
    except ModelFileError:
        return False
    return True
