"""What all language models share: prompts, clean answers and distinct names."""

import re
from collections.abc import Mapping
from typing import Any

from gpu_topics.representation.replies import extract_name, remove_reasoning
from gpu_topics.representation.step import Context, Descriptions, Step
from gpu_topics.runtime.arguments import check_share, check_whole
from gpu_topics.runtime.errors import InputError
from gpu_topics.runtime.progress import log
from gpu_topics.topics.result import Words, is_name

DEFAULT_PROMPT = (
    "These texts are about one topic:\n[DOCUMENTS]\n"
    "Keywords of the topic: [KEYWORDS]\n\n"
    "Name the topic in two to five words, in the language of the texts. Reply with the name only."
)
SLOTS = re.compile(r"\[(KEYWORDS|DOCUMENTS)\]")
DOCUMENT_CHARACTERS = 500  # unless `doc_length` is set


class Namer(Step):
    """Subclasses answer prompts. A topic that gets no answer keeps its words, and so does -1."""

    prompt: str | None
    nr_docs: int
    diversity: float | None
    doc_length: int | None
    tokenizer: Any
    prompts_: list[str]

    def answer(self, prompts: list[str], context: Context) -> list[str | None]:
        raise NotImplementedError

    def check(self) -> None:
        check_whole("nr_docs", self.nr_docs, 1)
        check_share("diversity", self.diversity, None)
        check_whole("doc_length", self.doc_length, 1, None)
        if self.prompt is not None and not SLOTS.search(self.prompt):
            raise InputError(
                "prompt must hold [KEYWORDS] or [DOCUMENTS], or all topics get one name."
            )
        is_named = self.tokenizer in (None, "char", "whitespace", "vectorizer")
        if not is_named and not hasattr(self.tokenizer, "decode"):
            raise InputError(
                'tokenizer must be "char", "whitespace", "vectorizer" or an object with encode '
                f"and decode, not {self.tokenizer!r}."
            )

    def describe(
        self, context: Context, words: Descriptions, known: Mapping[int, Words] | None = None
    ) -> Descriptions:
        """`known` holds earlier descriptions, whose names stay and are not asked for again."""
        kept = {topic: old for topic, old in (known or {}).items() if is_name(old)}
        asked = [topic for topic in words if topic >= 0 and topic not in kept]
        if not asked:
            return words | kept
        texts = context.example_texts(self.nr_docs, self.diversity)
        prompts = [self._fill(words[topic], texts[topic], context) for topic in asked]
        self.prompts_[:] = prompts
        answers = map(self._clean, self.answer(prompts, context))
        names = {topic: name for topic, name in zip(asked, answers, strict=True) if name}
        if len(names) < len(asked):
            log.warning(
                f"{len(asked) - len(names):,} of {len(asked):,} topics got no name from "
                f"{type(self).__name__} and keep their words. To ask about them again, call "
                "update_topics(docs, representation_model=...)."
            )
        taken = {old[0][0].casefold(): topic for topic, old in kept.items()}
        return words | kept | _distinct(names, taken, context.topics.words)

    def _fill(self, words: Words, texts: list[str], context: Context) -> str:
        values = {
            "KEYWORDS": ", ".join(word for word, _ in words),
            "DOCUMENTS": "".join(f"- {self._shorten(text, context)}\n" for text in texts),
        }
        return SLOTS.sub(lambda slot: values[slot[1]], self.prompt or DEFAULT_PROMPT)

    def _shorten(self, text: str, context: Context) -> str:
        length, text = self.doc_length, " ".join(text.split())
        if length is None or self.tokenizer in (None, "char"):
            return text[: length or DOCUMENT_CHARACTERS]
        if self.tokenizer == "whitespace":
            return " ".join(text.split()[:length])
        if self.tokenizer == "vectorizer":
            return " ".join(context.model.tokenize(text)[:length])
        return self.tokenizer.decode(self.tokenizer.encode(text)[:length])

    def _clean(self, answer: str | None) -> str:
        text = remove_reasoning(answer or "")
        return text if self.prompt else extract_name(text)  # a user's prompt may ask for sentences


def _distinct(
    names: dict[int, str], taken: dict[str, int], words: Mapping[int, Words]
) -> Descriptions:
    """Where a name is taken, adds the best word that its owner lacks."""
    result = {}
    for topic, name in names.items():
        if (owner := taken.get(name.casefold())) is not None:
            used = {*dict(words[owner]), *name.casefold().split()}
            marks = [*(word for word, _ in words[topic] if word not in used), f"topic {topic}"]
            options = [f"{name} ({mark})" for mark in marks]
            name = next((new for new in options if new.casefold() not in taken), options[-1])
        taken[name.casefold()] = topic
        result[topic] = [(name, 1.0)]
    return result
