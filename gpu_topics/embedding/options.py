"""What a user can ask of an encoder, and what a fitted model remembers of its own."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from gpu_topics.runtime.arguments import check_choice, check_whole
from gpu_topics.runtime.errors import ArgumentError

PRECISIONS = ("auto", "int8", "float", "fp32", "bf16", "fp16")
TASK_PROMPTS = ("clustering", "Clustering", "document", "passage")  # names, the fittest first


@dataclass(frozen=True)
class EncoderOptions:
    """The arguments of the same names in `embed` and `BERTopic`."""

    precision: str = "auto"
    prompt: str | None = None
    revision: str | None = None
    truncate_dim: int | None = None
    trust_remote_code: bool = False

    def __post_init__(self) -> None:
        check_choice("precision", self.precision, PRECISIONS)
        check_whole("truncate_dim", self.truncate_dim, 1, None)
        for name, kind, wanted in (
            ("prompt", str | None, "text"),
            ("revision", str | None, "a branch, tag or commit, as text"),
            ("trust_remote_code", bool, "True or False"),
        ):
            if not isinstance(value := getattr(self, name), kind):
                raise ArgumentError(name, f"must be {wanted}, not {value!r}")


DEFAULT_OPTIONS = EncoderOptions()


class Provenance(NamedTuple):
    """How a fit's vectors were made.

    The defaults are what sentence-transformers does. They stand for embeddings that the user made,
    and for models saved in format version 1.
    """

    identity: str | None = None  # see `Backend.identity`
    revision: str | None = None  # the hub's commit
    precision: str = "float"
    prompt: str | None = None  # None for the encoder's default one
    sparse_width: int | None = None  # the columns of the user's embeddings, if those were sparse


class Request(NamedTuple):
    """What decides how a model's files or object become a backend."""

    precision: str
    prompt: str | None
    takes_task_prompt: bool

    def choose_prompt(self, prompts: Mapping[str, Any], default_name: str | None) -> str:
        """`prompts` and `default_name` are the model's own."""
        if self.prompt is not None:
            return self.prompt
        names = (default_name, *TASK_PROMPTS) if self.takes_task_prompt else (default_name,)
        return next((prompts[name] for name in names if name and prompts.get(name)), "")
