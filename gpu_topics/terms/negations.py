"""Negations, from the lists in `negations.toml`."""

import tomllib
from functools import cache
from importlib.resources import files


@cache
def _read_lists() -> dict[str, dict[str, str]]:
    return tomllib.loads(files(__package__).joinpath("negations.toml").read_text(encoding="utf-8"))


def _list_words(languages: tuple[str, ...], place: str) -> frozenset[str]:
    lists = (_read_lists().get(name, {}) for name in ("english", "chinese", *languages))
    return frozenset(word for places in lists for word in places.get(place, "").split())


def list_negations(languages: tuple[str, ...]) -> frozenset[str]:
    """In lower case, with those of English and Chinese. Forms in "n't" are not listed."""
    return _list_words(languages, "before") | _list_words(languages, "after")
