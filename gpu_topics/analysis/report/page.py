"""Puts the page, its script and the content into one file."""

import base64
import hashlib
import html
from importlib.resources import files
from pathlib import Path
from string import Template

from gpu_topics.runtime.atomic import replacing

# Joined into one module, in this order: the view and what it selects, then the parts of the page.
SCRIPTS = (
    *("content", "search", "view", "selection", "wording", "elements", "chart", "columns"),
    *("table", "documents", "details", "colors", "labels", "map", "pointer", "findings"),
    *("download", "controls", "main"),
)


def write_page(path: Path, title: str, content: bytes) -> None:
    """Writes the whole file or nothing."""
    script = "\n".join(_read(f"{name}.js") for name in SCRIPTS)
    page = Template(_read("page.html")).substitute(
        title=html.escape(title),
        style=_read("page.css"),
        content=content.decode(),
        script=script,
        script_hash=_hash(script),
    )
    with replacing(path) as draft:
        draft.write_bytes(page.encode(errors="replace"))


def _read(name: str) -> str:
    return files("gpu_topics.analysis.report").joinpath("assets", name).read_text("utf-8")


def _hash(script: str) -> str:
    """How a Content-Security-Policy names a script that may run."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}'"
