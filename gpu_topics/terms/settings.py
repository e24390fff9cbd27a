"""What decides how texts become terms."""

import re
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from numbers import Integral, Real
from typing import Any, Self

from gpu_topics.runtime.errors import ArgumentError, InputError, spell_argument

WORD_LISTS = ("extra_stop_words", "keep_words", "learned_stop_words", "proper_names")
# Saved only where they are set, so that the settings of a version 1 model read as they did.
OPTIONAL = (*WORD_LISTS, "segment_unspaced", "count_wordless")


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
        extra_stop_words: Words and phrases to drop as well.
        keep_words: Words and phrases that are each one term, whatever the other rules say.
        learned_stop_words: Function words that our own lists lack, from `learn_settings`.
        proper_names: Names that only look like plurals, from `learn_settings`.
        segment_unspaced: Our rules find the words of unspaced scripts, even with `token_pattern`.
        count_wordless: A text with no word counts its symbols, numbers and stop words.
        version: Of the word rules. A saved model keeps the one that it was fitted with.
    """

    languages: tuple[str, ...] = ("english",)
    ngram_range: tuple[int, int] = (1, 1)
    min_df: int | float = 1
    max_df: int | float = 1.0
    max_features: int | None = None
    stop_words: tuple[str, ...] | None = None
    token_pattern: str | None = None
    lowercase: bool = True
    extra_stop_words: tuple[str, ...] = ()
    keep_words: tuple[str, ...] = ()
    learned_stop_words: tuple[str, ...] = ()
    proper_names: tuple[str, ...] = ()
    segment_unspaced: bool = False
    count_wordless: bool = False
    version: int = 2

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
            **{name: _word_list(name, getattr(self, name)) for name in WORD_LISTS},
        }
        for name, value in plain.items():
            object.__setattr__(self, name, value)
        dropped = {entry.lower() for entry in self.extra_stop_words}
        if both := [entry for entry in self.keep_words if entry.lower() in dropped]:
            raise ArgumentError(
                "keep_words",
                f"and {spell_argument('extra_stop_words')} both hold {both[0]!r}. Keep it in one.",
            )

    @property
    def has_current_rules(self) -> bool:
        """Whether our own word rules apply, with those that version 1 lacked."""
        return self.token_pattern is None and self.version > 1

    @property
    def limits_terms(self) -> bool:
        """The types count: 1 is one document, and 1.0 is all of them."""
        limits = repr((self.min_df or 1, self.max_df, self.max_features))
        return limits != "(1, 1.0, None)"

    def unpruned(self) -> Self:
        """These settings with no limit on the vocabulary: for parts that are merged later."""
        return replace(self, min_df=0, max_df=1.0, max_features=None)

    def to_json(self) -> dict[str, Any]:
        values = {
            name: list(value) if isinstance(value, tuple) else value
            for name, value in asdict(self).items()
            if value or name not in OPTIONAL
        }
        if self.version == 1:
            del values["version"]
        return values

    def list_choices(self) -> dict[str, Any]:
        """`to_json` without what the documents decided."""
        chosen = replace(self, learned_stop_words=(), proper_names=())
        return chosen.to_json() | {"languages": None}

    def unite(self, other: Self) -> Self:
        """These settings, with the languages of both and what both have learned."""
        return replace(
            self,
            languages=tuple(dict.fromkeys(self.languages + other.languages)),
            learned_stop_words=self.learned_stop_words + other.learned_stop_words,
            proper_names=self.proper_names + other.proper_names,
        )

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> Self:
        return replace(cls(**values), version=values.get("version", 1))


def _word_list(name: str, value: Any) -> tuple[str, ...]:
    is_list = isinstance(value, Iterable) and not isinstance(value, str | bytes)
    entries = list(value) if is_list else []
    if (value is not None and not is_list) or not all(isinstance(e, str) for e in entries):
        raise TypeError(
            f"{spell_argument(name)} must be a list of words or phrases, not {value!r:.60}."
        )
    return tuple(sorted({" ".join(entry.split()) for entry in entries} - {""}))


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
