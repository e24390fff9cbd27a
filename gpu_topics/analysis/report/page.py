"""Puts the page, its scripts, Plotly and the content into one file."""

import base64
import hashlib
import html
from importlib.resources import files
from pathlib import Path
from string import Template

from gpu_topics.runtime.atomic import replacing

SCRIPTS = ("model.js", "elements.js", "labels.js", "map.js", "table.js", "details.js", "main.js")


def write_page(path: Path, title: str, content: bytes) -> None:
    """Writes the whole file or nothing."""
    from plotly.offline import get_plotlyjs

    plotly, script = get_plotlyjs(), "\n".join(map(_read, SCRIPTS))
    page = Template(_read("page.html")).substitute(
        title=html.escape(title),
        style=_read("page.css"),
        content=content.decode(),
        plotly=plotly,
        script=script,
        script_hashes=f"{_hash(plotly)} {_hash(script)}",
    )
    with replacing(path) as draft:
        draft.write_bytes(page.encode(errors="replace"))


def _read(name: str) -> str:
    return files("gpu_topics.analysis.report").joinpath("assets", name).read_text("utf-8")


def _hash(script: str) -> str:
    """How a Content-Security-Policy names a script that may run."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}'"
