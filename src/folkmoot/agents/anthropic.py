"""Claude, through Anthropic's Messages protocol."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from folkmoot.agents.failures import CallError, empty_reply_error, stop_error
from folkmoot.agents.hosted import HostedAgent
from folkmoot.agents.prices import Tokens
from folkmoot.agents.prompt import Prompt, vote_schema
from folkmoot.agents.remote import Reply
from folkmoot.extras import require
from folkmoot.ranges import POSITIVE_INT

if TYPE_CHECKING:
    from anthropic.types import Message, Usage

    from folkmoot.agents.transport import Client

# Anthropic compiles each distinct schema at a limited rate, and items may each have options of their own.
_MOST_SCHEMAS = 16


class AnthropicAgent(HostedAgent):
    """Asks `model` for a vote under a JSON Schema. `extra_body` is added to each request."""

    vendor_url = "https://api.anthropic.com"
    vendor_key_env = "ANTHROPIC_API_KEY"
    protocol_headers = ("anthropic-version",)

    def __init__(
        self,
        name: str,
        model: str,
        *,
        base_url: str | None = None,
        max_tokens: int = 4096,
        extra_body: Mapping[str, Any] | None = None,
        **options: Any,
    ) -> None:
        POSITIVE_INT.check("max_tokens", max_tokens)
        self.model = model
        self._body = dict(extra_body or {})
        # A spend cap reserves for `max_tokens`, so it must be the limit that is really sent.
        self.max_tokens: int = self._body.get("max_tokens", max_tokens)
        self._enums: set[int] = set()
        super().__init__(name, base_url or self.vendor_url, [model, self._body], model, **options)

    def connect(self, http: Client) -> Any:
        sdk = require("anthropic", "anthropic")
        # Any explicit key stops the SDK from looking for credentials in the environment and on disk.
        return sdk.AsyncAnthropic(
            api_key="unused",
            base_url=self.endpoint.base,
            default_query=self.endpoint.query,
            http_client=http,
            max_retries=0,
            timeout=http.timeout,
        ).messages

    async def send(self, prompt: Prompt) -> Reply:
        body = dict(self._body)
        reply_format = {"type": "json_schema", "schema": self._schema(prompt)}
        output = {**body.pop("output_config", {}), "format": reply_format}
        system: object = prompt.system
        if prompt.worth_caching:
            marker = body.pop("cache_control", {"type": "ephemeral"})
            system = [{"type": "text", "text": system, "cache_control": marker}]
        message: Message = await self.client.create(
            model=self.model,
            max_tokens=self.max_tokens,
            system=system,
            messages=[{"role": "user", "content": prompt.user}],
            output_config=output,
            extra_body=body,
        )
        if getattr(message, "content", None) is None:
            raise empty_reply_error(message, "message")
        tokens = _tokens(message.usage) if message.usage else None
        stop = message.stop_reason
        if stop in ("end_turn", "stop_sequence"):
            return Reply("".join(block.text for block in message.content if block.type == "text"), tokens)
        if stop == "schema_enforcement_failed":  # Its text must be discarded; an empty one earns the repair.
            return Reply("", tokens)
        failure = stop_error(stop, stop == "refusal" and getattr(message.stop_details, "explanation", None))
        return Reply("", tokens, failure or CallError("bad_reply", f"The model stopped with {stop}."))

    def _schema(self, prompt: Prompt) -> dict[str, Any]:
        """The prompt's schema, or one that lists no options once too many different lists have been sent."""
        enum = hash(tuple(prompt.schema["properties"]["position"].get("enum", ())))
        if len(self._enums) < _MOST_SCHEMAS:
            self._enums.add(enum)
        return prompt.schema if enum in self._enums else vote_schema(None)


def _tokens(usage: Usage) -> Tokens:
    """Anthropic's `input_tokens` leaves out what was read from or written to the cache."""
    read, written = usage.cache_read_input_tokens or 0, usage.cache_creation_input_tokens or 0
    for_an_hour = usage.cache_creation.ephemeral_1h_input_tokens if usage.cache_creation else 0
    return Tokens(usage.input_tokens + read + written, usage.output_tokens, read, written, for_an_hour or 0)
