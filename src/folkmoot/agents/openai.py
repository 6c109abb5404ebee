"""OpenAI, and any server that speaks its Chat Completions protocol."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from folkmoot.agents.endpoint import Endpoint
from folkmoot.agents.failures import CallError, call_error, embedded_error, empty_reply_error, stop_error
from folkmoot.agents.hosted import HostedAgent
from folkmoot.agents.prices import Tokens, counted
from folkmoot.agents.prompt import Prompt
from folkmoot.agents.remote import Reply
from folkmoot.extras import require
from folkmoot.ranges import POSITIVE_INT

if TYPE_CHECKING:
    from openai.types import CompletionUsage
    from openai.types.chat import ChatCompletion

    from folkmoot.agents.transport import Client

_LIMIT_NAMES = ("max_completion_tokens", "max_tokens")


@dataclass(frozen=True)
class _Dialect:
    """The ways in which compatible servers differ. A server's refusal of a request says what to change."""

    limit_name: str
    reply_format: str | None = "json_schema"
    marks_cache: bool = False

    def after(self, refusal: CallError) -> _Dialect:
        """The dialect to try next, which is this one if the refusal is about something else."""
        said = refusal.detail.lower() if refusal.cause == "bad_request" else ""
        # OpenAI's reasoning models refuse the old name, also behind a proxy; Ollama ignores the new one.
        if self.limit_name == "max_tokens" and "max_completion_tokens" in said:
            return replace(self, limit_name="max_completion_tokens")
        if self.marks_cache and "prompt_cache" in said:
            return replace(self, marks_cache=False)
        if self.reply_format and ("response_format" in said or self.reply_format in said):
            return replace(self, reply_format="json_object" if self.reply_format == "json_schema" else None)
        return self


class OpenAIAgent(HostedAgent):
    """Asks `model` for a vote under a strict JSON Schema. `extra_body` is added to each request.

    A server that refuses a schema, as DeepSeek does, is asked for plain JSON instead.
    """

    vendor_url = "https://api.openai.com/v1"
    vendor_key_env = "OPENAI_API_KEY"

    def __init__(
        self,
        name: str,
        model: str,
        *,
        base_url: str | None = None,
        max_tokens: int = 4096,
        temperature: float | None = None,
        extra_body: Mapping[str, Any] | None = None,
        **options: Any,
    ) -> None:
        POSITIVE_INT.check("max_tokens", max_tokens)
        self.model = model
        self._body = {**({} if temperature is None else {"temperature": temperature}), **(extra_body or {})}
        # A spend cap reserves for `max_tokens`, so it must be the limit that is really sent.
        own_limits = [self._body[key] for key in _LIMIT_NAMES if isinstance(self._body.get(key), int)]
        self.max_tokens: int = max(own_limits, default=max_tokens)
        self._sends_limit = not own_limits
        url = re.sub(r"/chat/completions/?(?=\?|$)", "", base_url or self.vendor_url)
        super().__init__(name, url, [model, self._body], model, **options)
        new_name = self.at_vendor or self.endpoint.host.endswith(".azure.com")
        self._dialect = _Dialect(_LIMIT_NAMES[0 if new_name else 1], marks_cache=self.at_vendor)

    def connect(self, http: Client) -> Any:
        return openai_client(self.endpoint, http).chat.completions

    async def send(self, prompt: Prompt) -> Reply:
        completion = await self._complete(prompt)
        tokens = _tokens(getattr(completion, "usage", None))
        if not getattr(completion, "choices", None):
            return Reply("", tokens, empty_reply_error(completion, "completion"))
        self.cuts_prompts = completion.system_fingerprint == "fp_ollama"
        choice = completion.choices[0]
        if failure := embedded_error(getattr(choice, "error", None) or getattr(completion, "error", None)):
            return Reply("", tokens, failure)
        content = choice.message.content
        text = content if isinstance(content, str) else _parts(content, "text")
        refusal = choice.message.refusal or _parts(content, "refusal")
        return Reply(text, tokens, stop_error(choice.finish_reason, refusal))

    async def _complete(self, prompt: Prompt) -> ChatCompletion:
        """Find the server's dialect on the way. A refused request is not billed, so this is one call."""
        dialect, lasting = self._dialect, True
        while True:
            try:
                completion: ChatCompletion = await self.client.create(**self._request(prompt, dialect))
            except Exception as raised:
                refusal = call_error(raised)
                if (following := dialect.after(refusal)) == dialect:
                    raise
                # One item's schema may be at fault, which says nothing about the next item's.
                dialect, lasting = following, lasting and "invalid schema" not in refusal.detail.lower()
            else:
                if lasting:
                    self._dialect = dialect
                return completion

    def _request(self, prompt: Prompt, dialect: _Dialect) -> dict[str, Any]:
        body: dict[str, Any] = {dialect.limit_name: self.max_tokens} if self._sends_limit else {}
        if dialect.reply_format:
            body["response_format"] = {"type": dialect.reply_format}
        if dialect.reply_format == "json_schema":
            body["response_format"]["json_schema"] = {"name": "vote", "strict": True, "schema": prompt.schema}
        system: object = prompt.system
        if dialect.marks_cache and prompt.worth_caching:
            # Left to choose its own breakpoint, OpenAI may bill a cache write for text that never recurs.
            system = [{"type": "text", "text": system, "prompt_cache_breakpoint": {"mode": "explicit"}}]
            body["prompt_cache_options"] = {"mode": "explicit"}
        messages = [{"role": "system", "content": system}, {"role": "user", "content": prompt.user}]
        return {"model": self.model, "messages": messages, "extra_body": body | self._body}


def openai_client(endpoint: Endpoint, http: Client) -> Any:
    # Any explicit key stops the SDK from looking for one in the environment.
    return require("openai", "openai").AsyncOpenAI(
        api_key="unused",
        base_url=endpoint.base,
        default_query=endpoint.query,
        http_client=http,
        max_retries=0,
    )


def cache_counts(details: object) -> tuple[int | None, int | None]:
    """The tokens read from and written to the cache, from a usage's details of its input."""
    return getattr(details, "cached_tokens", None), getattr(details, "cache_write_tokens", None)


def _tokens(usage: CompletionUsage | None) -> Tokens | None:
    if not usage:
        return None
    cached = cache_counts(usage.prompt_tokens_details)
    return counted(usage.prompt_tokens, usage.completion_tokens, usage.total_tokens, *cached)


def _parts(content: object, kind: str) -> str:
    """Some servers send content as a list of typed parts, among them the model's thinking."""
    parts = content if isinstance(content, list) else []
    return "".join(part[kind] for part in parts if isinstance(part, dict) and part.get("type") == kind)
