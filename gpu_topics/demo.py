"""Real text that every install has: the opening prose of scientific libraries' docstrings."""

import re
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pyarrow as pa

LIBRARIES = ("scipy", "numpy", "sklearn", "pandas", "torch")
DOCUMENTS = 3000
PER_LIBRARY = 900
SHORTEST, LONGEST = 12, 70  # words

DOCSTRING = re.compile(
    r'^ *(?:def|class) ([A-Za-z]\w*)[^"]{0,3000}?:\n +r?"""(.*?)"""', re.MULTILINE | re.DOTALL
)
# Headings, argument lists, directives, bullets, examples and formulas.
NOT_PROSE = re.compile(r"---|===|>>>|::|:param|:math:|[\\{}=%]|^\s*(?:[-*] |\w+:$|\w+ : )", re.M)
MARKUP = re.compile(r":[\w:]+:(?=`)|`_+|[`*~]| ?\[\w+\]_|<[^>]*>")
POINTERS = re.compile(r"(?:Read more in|See |For more |For an example|Refer to|Please ).*")
INTERNAL = re.compile(r"_.*|tests?|testing|f2py|distutils|externals|compat|fx|onnx|ao|export")


def demo_documents() -> list[str]:
    """About 3,000 distinct texts, the same on every run with the same library versions."""
    return demo_table()["text"].to_pylist()


def demo_table() -> pa.Table:
    """The texts, each with its `library` and the `name` of what it describes."""
    rng = np.random.default_rng(0)
    rows: list[dict[str, str]] = []
    seen: set[str] = set()
    for library in LIBRARIES:
        found = []
        for name, text in _summaries(library):
            opening = text[:60].lower()  # families of methods share their first sentence
            if opening not in seen:
                seen.add(opening)
                found.append({"library": library, "name": name, "text": text})
        rows += (found[at] for at in rng.permutation(len(found))[:PER_LIBRARY])
    return pa.Table.from_pylist([rows[at] for at in sorted(rng.permutation(len(rows))[:DOCUMENTS])])


def _summaries(library: str) -> Iterator[tuple[str, str]]:
    """From the source files, since importing every module would take far longer."""
    spec = find_spec(library)
    if spec is None or spec.origin is None:
        return
    root = Path(spec.origin).parent
    for path in sorted(root.rglob("*.py")):
        folders = path.relative_to(root).parts[:-1]
        if not any(part != "_core" and INTERNAL.fullmatch(part) for part in folders):
            for name, docstring in DOCSTRING.findall(path.read_text("utf-8", "replace")):
                if text := _opening_prose(docstring):
                    yield name, text


def _opening_prose(docstring: str) -> str | None:
    words: list[str] = []
    for paragraph in re.split(r"\n\s*\n", docstring.strip()):
        if NOT_PROSE.search(paragraph):
            break
        more = POINTERS.sub("", " ".join(MARKUP.sub("", paragraph).split())).split()
        if len(words) + len(more) > LONGEST:
            break
        words += more
    return " ".join(words) if len(words) >= SHORTEST else None
