"""A model's files, in a folder or on the Hugging Face hub."""

from pathlib import Path


def find_file(name: str, file: str, revision: str | None) -> Path | None:
    """None if the model has no such file. The hub is asked only for what is not cached."""
    if Path(name).is_dir():
        return path if (path := Path(name, file)).is_file() else None
    from huggingface_hub import errors, hf_hub_download, try_to_load_from_cache

    repository = _list_repositories(name)[0]
    if (cached := try_to_load_from_cache(repository, file, revision=revision)) is not None:
        return Path(cached) if isinstance(cached, str) else None  # else known to be absent
    try:
        return Path(hf_hub_download(repository, file, revision=revision))
    except errors.RemoteEntryNotFoundError:
        return None


def find_commit(name: str, revision: str | None) -> str | None:
    """The commit that the cache holds for a model that was just loaded; None for a folder."""
    if Path(name).is_dir():
        return None
    from huggingface_hub import try_to_load_from_cache

    for repository in _list_repositories(name):
        for file in ("modules.json", "config.json"):
            if isinstance(path := try_to_load_from_cache(repository, file, revision=revision), str):
                return Path(path).parent.name  # snapshots/<commit>/<file>
    return None


def _list_repositories(name: str) -> list[str]:
    return [name] if "/" in name else [f"sentence-transformers/{name}", name]
