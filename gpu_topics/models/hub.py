"""Saved models on the Hugging Face hub."""

import re
import warnings
from pathlib import Path
from typing import Any

from gpu_topics.runtime.errors import InputError
from gpu_topics.topics.storage.folder import STORED_NAME

HUB_NAME = re.compile(r"(?P<repository>(?P<owner>\w[\w.-]*)/\w[\w.-]*)(@(?P<revision>.+))?", re.A)
MODEL_FILES = ["*.json", "*.safetensors", "*.parquet"]  # ours and bertopic's, and no pickle
CARD = """---
library_name: gpu_topics
tags: [topic-modeling]
---

# A topic model

```python
import gpu_topics

model = gpu_topics.load("{repository}")
```
"""


def find_folder(path: str | Path) -> str | Path:
    """`path`, or the downloaded model if it is a string like "owner/name" and nothing local."""
    name = HUB_NAME.fullmatch(path) if isinstance(path, str) else None
    # A slip in the name of a local model must neither fetch a stranger's nor be sent anywhere.
    if name is None or Path(name["owner"]).exists():
        return path
    from huggingface_hub import errors, snapshot_download

    try:
        return snapshot_download(
            name["repository"], revision=name["revision"], allow_patterns=MODEL_FILES
        )
    except (OSError, errors.HFValidationError) as error:
        raise FileNotFoundError(
            f"There is no saved model at {path}, and the Hugging Face hub gave none of that name "
            f"({type(error).__name__}). For a private one, set HF_TOKEN or run `hf auth login`."
        ) from error


def push_folder(
    folder: Path,
    repository: str,
    token: str | None,
    revision: str | None,
    is_private: bool,
    has_card: bool,
    **commit: Any,
) -> str:
    """Replaces the repository's model in one commit, and returns the address of that."""
    from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi

    api = HfApi(token=token)
    repository = api.create_repo(repository, private=is_private, exist_ok=True).repo_id
    if is_private and not api.model_info(repository).private:
        raise InputError(
            f"{repository} is public already, so nothing was pushed. To publish the model there, "
            "pass private=False."
        )
    if revision and not revision.startswith("refs/pr/"):
        api.create_branch(repository, branch=revision, exist_ok=True)
    files: dict[str, Any] = {file.name: file for file in folder.iterdir()}
    earlier = api.list_repo_files(repository, revision=revision)
    if has_card and "README.md" not in earlier:
        files["README.md"] = CARD.format(repository=repository).encode()
    stale = [name for name in earlier if STORED_NAME.fullmatch(name) and name not in files]
    changes: list[Any] = [CommitOperationDelete(name) for name in stale]
    changes += [CommitOperationAdd(name, content) for name, content in files.items()]
    with warnings.catch_warnings():  # it takes any Parquet file for a misplaced data set
        warnings.filterwarnings("ignore", ".*about to commit a data file")
        return api.create_commit(repository, changes, revision=revision, **commit).commit_url
