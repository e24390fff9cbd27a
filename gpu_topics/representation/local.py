"""Names from a transformers model on this machine."""

import copy
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gpu_topics.arrays import batches
from gpu_topics.device import Device
from gpu_topics.estimators.arguments import check_whole
from gpu_topics.progress import progress_bar
from gpu_topics.representation.naming import Namer
from gpu_topics.representation.step import Context

NAME_TOKENS, ANSWER_TOKENS = 16, 128  # for our prompt, and for a user's
# A pipeline's own arguments, which only shape how it returns its text.
FORMATTING = ("return_full_text", "return_text", "clean_up_tokenization_spaces")


@dataclass
class TextGeneration(Namer):
    """Asks a local language model to name each topic.

    Args:
        model: A hub name, a folder or a transformers pipeline, which stays on its own device.
        prompt: With [KEYWORDS], [DOCUMENTS] or both. It goes into the model's chat template,
            except that a pipeline gets a prompt of yours as it is.
        pipeline_kwargs: For `generate`, such as `max_new_tokens`.
        nr_docs: The most documents in a prompt.
        diversity: From 0 to 1, how much to prefer documents that are unlike each other.
        doc_length: Each document is cut to this many units; by default to 500 characters.
        tokenizer: The unit: "char", "whitespace", "vectorizer" or a tokenizer's tokens.

    Attributes:
        prompts_: The latest prompts.
    """

    model: Any
    prompt: str | None = None
    pipeline_kwargs: Mapping[str, Any] | None = None
    random_state: int = 42
    nr_docs: int = 4
    diversity: float | None = None
    doc_length: int | None = None
    tokenizer: Any = None
    batch_size: int = 8
    prompts_: list[str] = field(default_factory=list, init=False, repr=False, compare=False)

    def check(self) -> None:
        super().check()
        check_whole("batch_size", self.batch_size, 1)
        if not self._is_named and not hasattr(getattr(self.model, "model", None), "generate"):
            raise TypeError(
                "TextGeneration takes a model's name, its folder or a transformers pipeline that "
                f"generates text, not {type(self.model).__name__}."
            )

    def prepare(self) -> None:
        if self._is_named:
            from transformers import AutoConfig

            AutoConfig.from_pretrained(self.model, trust_remote_code=False)

    def answer(self, prompts: list[str], context: Context) -> list[str | None]:
        import torch

        model, tokenizer = self._load(context.device)
        given = {k: v for k, v in (self.pipeline_kwargs or {}).items() if k not in FORMATTING}
        batch_size, truncation = (
            given.pop("batch_size", self.batch_size),
            given.pop("truncation", None),
        )
        options = self._defaults(given) | {"pad_token_id": tokenizer.pad_token_id} | given
        is_chat = bool(tokenizer.chat_template) and (self._is_named or self.prompt is None)
        if is_chat:
            chats = [[{"role": "user", "content": prompt}] for prompt in prompts]
            prompts = tokenizer.apply_chat_template(
                chats, tokenize=False, add_generation_prompt=True
            )
        is_seq2seq = model.config.is_encoder_decoder

        answers: list[str | None] = [None] * len(prompts)
        by_length = sorted(range(len(prompts)), key=lambda at: len(prompts[at]))
        gpus = [model.device] if model.device.type == "cuda" else []
        with torch.random.fork_rng(gpus), progress_bar("Naming topics", len(prompts)) as advance:
            torch.manual_seed(self.random_state)
            for part in batches(len(prompts), batch_size):
                inputs = tokenizer(
                    [prompts[at] for at in by_length[part]],
                    add_special_tokens=not is_chat,
                    padding=True,
                    padding_side="right" if is_seq2seq else "left",
                    truncation=truncation,
                    return_token_type_ids=False,
                    return_tensors="pt",
                ).to(model.device)
                tokens = model.generate(**inputs, **options)
                start = 0 if is_seq2seq else inputs["input_ids"].shape[1]
                firsts = tokens[:: len(tokens) // len(by_length[part]), start:]
                texts = tokenizer.batch_decode(firsts, skip_special_tokens=True)
                for at, text in zip(by_length[part], texts, strict=True):
                    answers[at] = text
                advance(len(texts))
        return answers

    @property
    def _is_named(self) -> bool:
        return isinstance(self.model, str | Path)

    def _defaults(self, given: dict[str, Any]) -> dict[str, Any]:
        if not self._is_named:
            return {"generation_config": self.model.generation_config}
        length = {"max_new_tokens": ANSWER_TOKENS if self.prompt else NAME_TOKENS}
        return {"do_sample": False} | ({} if "max_length" in given else length)

    def _load(self, device: Device) -> tuple[Any, Any]:
        """A named model is loaded for each use, so that it holds no memory during a fit."""
        import transformers

        if self._is_named:
            safely = {"trust_remote_code": False}
            config = transformers.AutoConfig.from_pretrained(self.model, **safely)
            kind: Any = transformers.AutoModelForCausalLM
            if config.is_encoder_decoder:
                kind = transformers.AutoModelForSeq2SeqLM
            dtype = "float32" if device.torch_device == "cpu" else "auto"
            model = kind.from_pretrained(self.model, dtype=dtype, **safely).to(device.torch_device)
            tokenizer: Any = transformers.AutoTokenizer.from_pretrained(self.model, **safely)
        else:
            model, tokenizer = self.model.model, copy.deepcopy(self.model.tokenizer)
        tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
        return model, tokenizer
