"""An agent that is served over OpenAI's Responses protocol, as Agent Framework's hosting does."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any

from folkmoot.agents.failures import CallError, empty_reply_error, reported_error, stop_error
from folkmoot.agents.hosted import HostedAgent
from folkmoot.agents.openai import cache_counts, openai_client
from folkmoot.agents.prices import counted
from folkmoot.agents.prompt import Prompt
from folkmoot.agents.remote import Reply

if TYPE_CHECKING:
    from openai.types.responses import Response

    from folkmoot.agents.transport import Client

_WAITS = {"mcp_approval_request": "interrupted", "oauth_consent_request": "auth"}


class ResponsesAgent(HostedAgent):
    """Posts to `url`/responses. The vote's form is asked for in the prompt: hosts refuse a schema."""

    def __init__(self, name: str, url: str, *, model: str | None = None, **options: Any) -> None:
        self._body = {"model": model} if model else {}
        url = re.sub(r"(/responses)?/*(?=\?|$)", "", url, count=1)
        super().__init__(name, url, self.behaviour(url.partition("?")[0]), model, **options)

    def behaviour(self, url: str) -> list[object]:
        return [url, self._body]

    def connect(self, http: Client) -> Any:
        return openai_client(self.endpoint, http).responses

    async def send(self, prompt: Prompt) -> Reply:
        response: Response = await self.client.create(input=str(prompt), store=False, **self._body)
        if not getattr(response, "status", None):
            raise empty_reply_error(response, "response")
        tokens = None
        if usage := response.usage:
            cached = cache_counts(usage.input_tokens_details)
            tokens = counted(usage.input_tokens, usage.output_tokens, usage.total_tokens, *cached)
        # Earlier messages are the agent's working, which may name an option that it went on to reject.
        messages = [each.content for each in response.output or () if each.type == "message"]
        parts = messages[-1] if messages else []
        text = "".join(part.text for part in parts if part.type == "output_text")
        refusal = " ".join(part.refusal for part in parts if part.type == "refusal")
        return Reply(text, tokens, stop_error(None, refusal) or _failure(response))


def _failure(response: Response) -> CallError | None:
    kinds = [each.type for each in response.output or ()]
    if waits := next((kind for kind in kinds if kind in _WAITS), None):
        return CallError(_WAITS[waits], f"The agent answered with an {waits}.")
    if response.error:
        return reported_error("The agent failed.", f"{response.error.code}: {response.error.message}")
    if response.status != "completed":
        reason = response.incomplete_details and response.incomplete_details.reason
        return stop_error(reason) or CallError("error", "The agent did not finish:", str(response.status))
    if kinds[-1:] == ["function_call"]:
        return CallError("interrupted", "The agent waits for its caller to run a tool.")
    return None
