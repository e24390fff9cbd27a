"""Names from an OpenAI-compatible endpoint that the user names."""

import json
import random
import threading
import time
import urllib.request
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Self
from urllib.parse import urlsplit

from gpu_topics.representation.naming import Namer
from gpu_topics.representation.step import Context, Unsaved
from gpu_topics.runtime.arguments import check_whole
from gpu_topics.runtime.errors import ArgumentError, InputError
from gpu_topics.runtime.progress import log, progress_bar

FIRST_WAIT, LONGEST_WAIT = 1.0, 60.0  # seconds
FAILURES_IN_A_ROW = 8  # topics; after that the endpoint counts as down
WORTH_RETRYING = (408, 409, 429)  # and all from 500 up
LOOPBACK = ("localhost", "127.0.0.1", "::1")


@dataclass
class OpenAI(Namer):
    """Asks a chat model to name each topic, which sends it keywords and a few documents.

    It is left out of saves and pickles. See `TextGeneration` for the other arguments.

    Args:
        client: An `openai.OpenAI` or `openai.AzureOpenAI` object. Give this or `base_url`.
        generator_kwargs: Further fields of each request, such as `temperature`.
        delay_in_seconds: Send one request at a time, each after this pause.
        exponential_backoff: Has no effect: failed requests always back off. See `retries`.
        base_url: Like "http://localhost:8000/v1".
        api_key: For `base_url`. It is never read from the environment.
        timeout: Seconds to wait for one answer.
        retries: Further tries after a time-out, a lost connection, a rate limit or a server error.
        concurrency: Requests in flight at once.
    """

    client: Any = field(default=None, repr=False)
    model: str = "gpt-4o-mini"
    prompt: str | None = None
    system_prompt: str | None = None
    generator_kwargs: Mapping[str, Any] | None = field(default=None, repr=False)
    delay_in_seconds: float | None = None
    exponential_backoff: bool = True
    nr_docs: int = 4
    diversity: float | None = None
    doc_length: int | None = None
    tokenizer: Any = None
    _: KW_ONLY
    chat: bool = field(default=True, repr=False)
    base_url: str | None = field(default=None, repr=False)
    api_key: str | None = field(default=None, repr=False)
    timeout: float = 60
    retries: int = 4
    concurrency: int = 8
    prompts_: list[str] = field(default_factory=list, init=False, repr=False, compare=False)

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return Unsaved, ()

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), prompts_=[])
        return twin

    def __deepcopy__(self, memo: Any) -> Self:
        return self.__copy__()  # a client holds locks and connections

    def check(self) -> None:
        super().check()
        check_whole("retries", self.retries, 0)
        check_whole("concurrency", self.concurrency, 1)
        if not self.timeout > 0:
            raise ArgumentError(
                "timeout", f"must be a positive number of seconds, not {self.timeout!r}."
            )
        if not self.chat:
            raise InputError("Only chat completions are supported: leave chat out.")
        if (self.client is None) == (self.base_url is None):
            raise InputError(
                "OpenAI sends keywords and documents to an endpoint, so name exactly one: "
                'OpenAI(base_url="https://api.openai.com/v1", api_key=...) or OpenAI(client).'
            )
        if self.base_url is None:
            if not hasattr(self.client, "chat") or "Async" in type(self.client).__name__:
                raise TypeError(
                    "client must be like openai.OpenAI(). Give an address as base_url=."
                )
        elif urlsplit(self.base_url).scheme not in ("http", "https"):
            raise InputError("base_url must start with http:// or https://.")

    def answer(self, prompts: list[str], context: Context) -> list[str | None]:
        stopped = threading.Event()
        problems: set[str] = set()
        recent: list[str] = []

        def ask(prompt: str) -> str | None:
            try:
                answer = self._ask_patiently(prompt, stopped)
            except Exception as error:  # each client has classes of its own
                # Not its text, in which servers repeat the key.
                problem = f"HTTP {status}" if (status := _status(error)) else type(error).__name__
                problems.add(problem)
                recent.append(problem)
                if len(recent) >= FAILURES_IN_A_ROW:
                    stopped.set()
                return None
            recent.clear()
            return answer

        answers = []
        workers = 1 if self.delay_in_seconds else self.concurrency
        with (
            ThreadPoolExecutor(workers) as pool,
            progress_bar("Naming topics", len(prompts)) as advance,
        ):
            try:
                for answer in pool.map(ask, prompts):
                    answers.append(answer)
                    advance(1)
            finally:
                stopped.set()
        if problems:
            log.warning(
                f"Requests for topic names failed: {', '.join(sorted(problems))}. "
                f"Check the address, the key and the model's name ({self.model})."
            )
        return answers

    def _ask_patiently(self, prompt: str, stopped: threading.Event) -> str | None:
        wait = 0.0
        for attempt in range(self.retries + 1):
            if stopped.wait(wait):
                break
            time.sleep(self.delay_in_seconds or 0)
            try:
                return self._ask(prompt)
            except Exception as error:
                status = _status(error) or 500
                if attempt == self.retries or (status < 500 and status not in WORTH_RETRYING):
                    raise
                backoff = FIRST_WAIT * 2**attempt * random.uniform(1, 1.5)
                wait = min(max(backoff, _retry_after(error)), LONGEST_WAIT)
        return None

    def _ask(self, prompt: str) -> str:
        roles = {"system": self.system_prompt, "user": prompt}
        messages = [{"role": role, "content": text} for role, text in roles.items() if text]
        body = {"model": self.model, "messages": messages, **(self.generator_kwargs or {})}
        if self.base_url is None:
            client = self.client
            if hasattr(client, "with_options"):
                client = client.with_options(timeout=self.timeout, max_retries=0)
            return str(client.chat.completions.create(**body).choices[0].message.content or "")
        address = urlsplit(self.base_url)
        url = address._replace(path=f"{address.path.rstrip('/')}/chat/completions").geturl()
        headers = {"Content-Type": "application/json", "User-Agent": "gpu_topics"}
        request = urllib.request.Request(url, json.dumps(body).encode(), headers)
        if self.api_key:
            request.add_unredirected_header("Authorization", f"Bearer {self.api_key.strip()}")
        # Text for a server on this machine must not travel through a proxy.
        proxies = urllib.request.ProxyHandler({} if address.hostname in LOOPBACK else None)
        with urllib.request.build_opener(proxies).open(request, timeout=self.timeout) as response:
            return str(json.load(response)["choices"][0]["message"]["content"] or "")


def _status(error: Exception) -> int | None:
    return getattr(error, "status_code", None) or getattr(error, "status", None)


def _retry_after(error: Exception) -> float:
    headers = getattr(getattr(error, "response", error), "headers", {})
    seconds = headers.get("Retry-After") or ""
    return int(seconds) if seconds.isdecimal() else 0
