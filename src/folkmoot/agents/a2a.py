"""An agent that speaks the Agent2Agent protocol, over JSON-RPC or HTTP+JSON."""

from __future__ import annotations

import asyncio
import json
import uuid
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, ClassVar

from folkmoot.agents.endpoint import origin
from folkmoot.agents.failures import CallError, reported_error
from folkmoot.agents.hosted import HostedAgent
from folkmoot.agents.polling import poll
from folkmoot.agents.prompt import Prompt
from folkmoot.agents.remote import Reply
from folkmoot.extras import require

if TYPE_CHECKING:
    from folkmoot.agents.transport import Client

_CARD = "/.well-known/agent-card.json"
_BINDINGS = ["JSONRPC", "HTTP+JSON"]
_CAUSES = {"REJECTED": "refusal", "INPUT_REQUIRED": "interrupted", "AUTH_REQUIRED": "auth"}
_SECONDS_TO_CANCEL = 2


class A2AAgent(HostedAgent):
    """`url` is the agent's base address or that of its card. Each vote is a new task."""

    protocol_headers = ("a2a-version",)
    fixes: ClassVar[Mapping[str, str]] = {
        "auth": "Check the key that api_key_env names, and api_key_header, against the agent's card.",
        "bad_request": "Check that the agent takes a text message.",
        "not_found": f"Check that the agent's card is at url{_CARD}, or give the card's own address.",
        "redirect": "Give url the scheme, host and port that the agent is called on, or correct its card.",
    }

    def __init__(self, name: str, url: str, **options: Any) -> None:
        self._sdk = require("a2a.client", "a2a")
        self._types = require("a2a.types", "a2a")
        self._card: Any = None
        self._cancellations: set[asyncio.Task[object]] = set()
        url = url if url.partition("?")[0].endswith(".json") else url.rstrip("/") + _CARD
        super().__init__(name, url, [url.partition("?")[0]], **options)

    async def send(self, prompt: Prompt) -> Reply:
        types, client = self._types, await self._client(self.client)
        parts = [types.Part(text=str(prompt))]
        message = types.Message(message_id=uuid.uuid4().hex, role=types.Role.ROLE_USER, parts=parts)
        try:
            [answer] = [each async for each in client.send_message(types.SendMessageRequest(message=message))]
        except require("a2a.utils.errors", "a2a").InternalError as error:
            raise reported_error("The agent failed.", str(error)) from None
        except CallError:
            self._card = None  # the agent may have moved
            raise
        if answer.HasField("message"):
            return Reply(_content([answer.message]))
        task = await self._finished(client, answer.task)
        state = self._state(task)
        if state == "COMPLETED":
            said = [message for message in task.history if message.role == types.Role.ROLE_AGENT]
            # Agent Framework leaves its reply only in the history, where earlier messages are its working.
            return Reply(_content(task.artifacts) or _content([task.status.message]) or _content(said[-1:]))
        ended = f"The task ended as {state}.", _content([task.status.message])
        return Reply(
            "", None, CallError(_CAUSES[state], *ended) if state in _CAUSES else reported_error(*ended)
        )

    async def _client(self, http: Client) -> Any:
        if self._card is None:
            fields = (await http.get(self.endpoint.url)).json()
            card = require("a2a.client.card_resolver", "a2a").parse_agent_card(fields)
            offered = [each for each in card.supported_interfaces if each.protocol_binding in _BINDINGS]
            if not offered:
                raise CallError("bad_reply", "The agent's card offers neither JSON-RPC nor HTTP+JSON.")
            here = [each for each in offered if origin(each.url) == self.endpoint.origin]
            if not here:
                raise CallError("redirect", "The agent's card names another host:", origin(offered[0].url))
            card.ClearField("supported_interfaces")
            card.supported_interfaces.extend(here)
            self._card = card
        # Without polling a send blocks until the task ends, so there would be no task id to cancel.
        config = self._sdk.ClientConfig(
            streaming=False, polling=True, httpx_client=http, supported_protocol_bindings=_BINDINGS
        )
        return self._sdk.ClientFactory(config).create(self._card)

    async def _finished(self, client: Any, task: Any) -> Any:
        async def fetch() -> Any:
            latest = await client.get_task(self._types.GetTaskRequest(id=task.id))
            return None if self._state(latest) in ("SUBMITTED", "WORKING") else latest

        try:
            return await poll(fetch) if self._state(task) in ("SUBMITTED", "WORKING") else task
        except (asyncio.CancelledError, CallError):
            # Nobody will read the answer. The request goes in the background, to keep the deadline.
            request = client.cancel_task(self._types.CancelTaskRequest(id=task.id))
            cancellation = asyncio.create_task(asyncio.wait_for(request, _SECONDS_TO_CANCEL))
            self._cancellations.add(cancellation)
            cancellation.add_done_callback(self._forget)
            raise

    def _forget(self, cancellation: asyncio.Task[object]) -> None:
        self._cancellations.discard(cancellation)
        if not cancellation.cancelled():
            cancellation.exception()  # an agent need not support it

    def _state(self, task: Any) -> str:
        return str(self._types.TaskState.Name(task.status.state)).removeprefix("TASK_STATE_")

    async def aclose(self) -> None:
        loop = asyncio.get_running_loop()
        if pending := [each for each in self._cancellations if each.get_loop() is loop]:
            await asyncio.wait(pending)
        await super().aclose()


def _content(holders: Iterable[Any]) -> str:
    """The data parts of messages or artifacts as JSON, and their text, which may have come in pieces."""
    from a2a.helpers import get_data_parts, get_text_parts

    blocks = []
    for holder in holders:
        blocks += [json.dumps(data, ensure_ascii=False) for data in get_data_parts(holder.parts)]
        blocks.append("".join(get_text_parts(holder.parts)))
    return "\n\n---\n\n".join(filter(None, blocks))
