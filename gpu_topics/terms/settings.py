"""What decides how texts become terms."""

import re
from dataclasses import asdict, dataclass, replace
from numbers import Integral, Real
from typing import Any, Self

from gpu_topics.runtime.errors import ArgumentError, InputError


@dataclass(frozen=True)
class TermSettings:
    """The arguments that scikit-learn's CountVectorizer also has mean the same here.

    Attributes:
        languages: Names from `resolve_languages`. They choose the stop words, the plural rules
            and the segmenters.
        ngram_range: The fewest and the most words in a term.
        min_df: A term is in at least this many documents (int) or this share of them (float).
        max_df: A term is in at most this many documents (int) or this share of them (float).
        max_features: Keep only this many of the most frequent terms.
        stop_words: None for the function words of `languages`, or exactly the words to drop.
        token_pattern: None for our word rules. With a regular expression the words are its
            matches, as in CountVectorizer, and nothing is normalized, segmented or folded.
        lowercase: Whether words are put in lower case.
    """

    languages: tuple[str, ...] = ("english",)
    ngram_range: tuple[int, int] = (1, 1)
    min_df: int | float = 1
    max_df: int | float = 1.0
    max_features: int | None = None
    stop_words: tuple[str, ...] | None = None
    token_pattern: str | None = None
    lowercase: bool = True

    def __post_init__(self) -> None:
        for name in ("languages", "stop_words"):
            if isinstance(getattr(self, name), str):
                raise TypeError(f"{name} must be a list, not the string {getattr(self, name)!r}.")
        if self.token_pattern is not None and re.compile(self.token_pattern).groups > 1:
            raise InputError("token_pattern may have one capturing group at most: use (?:...).")
        # Plain tuples and numbers, so that settings hash, compare and go into JSON.
        plain = {
            "languages": tuple(self.languages),
            "ngram_range": _ngram_range(self.ngram_range),
            "min_df": _count_or_share("min_df", self.min_df),
            "max_df": _count_or_share("max_df", self.max_df),
            "max_features": _max_features(self.max_features),
            "stop_words": None if self.stop_words is None else tuple(sorted(set(self.stop_words))),
            "lowercase": bool(self.lowercase),
        }
        for name, value in plain.items():
            object.__setattr__(self, name, value)

    @property
    def limits_terms(self) -> bool:
        """The types count: 1 is one document, and 1.0 is all of them."""
        return repr((self.min_df, self.max_df, self.max_features)) != "(1, 1.0, None)"

    def unpruned(self) -> Self:
        """These settings with no limit on the vocabulary: for parts that are merged later."""
        return replace(self, min_df=1, max_df=1.0, max_features=None)

    def to_json(self) -> dict[str, Any]:
        return {
            name: list(value) if isinstance(value, tuple) else value
            for name, value in asdict(self).items()
        }

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> Self:
        return cls(**values)


def _ngram_range(value: Any) -> tuple[int, int]:
    match value:
        case [Integral(), Integral()] if 1 <= int(value[0]) <= int(value[1]):
            return int(value[0]), int(value[1])
    raise InputError(
        f"The n-gram range must be (low, high) with 1 <= low <= high, like (1, 2), not {value!r}."
    )


def _count_or_share(name: str, value: Any) -> int | float:
    if isinstance(value, Integral) and int(value) >= 0:
        return int(value)
    if isinstance(value, Real) and 0 <= float(value) <= 1:
        return float(value)
    raise ArgumentError(
        name,
        f"must be a number of documents (an int) or a share of them (a float from 0 to 1), "
        f"not {value!r}.",
    )


def _max_features(value: Any) -> int | None:
    if value is None:
        return None
    if isinstance(value, Integral) and int(value) > 0:
        return int(value)
    raise ArgumentError("max_features", f"must be a positive int or None, not {value!r}.")
