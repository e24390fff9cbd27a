"""Checks of constructor arguments, so that a mistake shows before the long work starts."""

from collections.abc import Mapping
from dataclasses import fields
from numbers import Integral, Real
from typing import Any

import numpy as np

from gpu_topics.runtime.errors import ArgumentError, InputError


def check_whole(name: str, value: Any, least: int, *others: Any) -> None:
    """`value` is an integer of at least `least`, or one of `others`."""
    is_whole = isinstance(value, Integral) and not isinstance(value, bool)
    if not (is_whole and value >= least) and value not in others:
        alternatives = "".join(f" or {other!r}" for other in others)
        raise ArgumentError(
            name, f"must be a whole number from {least} up{alternatives}, not {value!r}."
        )


def check_share(name: str, value: Any, *others: Any) -> None:
    """`value` is a number from 0 to 1, or one of `others`."""
    if not (isinstance(value, Real) and 0 <= float(value) <= 1) and value not in others:
        alternatives = "".join(f" or {other!r}" for other in others)
        raise ArgumentError(name, f"must be a number from 0 to 1{alternatives}, not {value!r}.")


def check_confidence(value: Any) -> None:
    if not (isinstance(value, Real) and 0 < float(value) < 1):
        raise ArgumentError("confidence", f"must lie between 0 and 1, like 0.95, not {value!r}.")


def check_choice(name: str, value: Any, choices: tuple[Any, ...]) -> None:
    if value not in choices:
        raise ArgumentError(name, f"must be one of {', '.join(map(repr, choices))}, not {value!r}.")


def seed_from(random_state: int | None) -> int:
    """The seed itself, or a fresh one for None."""
    check_whole("random_state", random_state, 0, None)
    return (
        int(np.random.default_rng().integers(2**31) if random_state is None else random_state)
        % 2**31
    )


def refuse_images(images: Any) -> None:
    if images is not None:
        raise InputError("Images are not supported. Embed them yourself and pass embeddings=.")


def pick_fields(kind: Any, arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Those of `arguments` that the dataclass `kind` has a field for."""
    return {part.name: arguments[part.name] for part in fields(kind) if part.name in arguments}
