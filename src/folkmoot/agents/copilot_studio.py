"""A Copilot Studio agent, or any other bot on Direct Line 3.0."""

from __future__ import annotations

import re
import time
import uuid
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar
from urllib.parse import parse_qs, quote, urlsplit

from folkmoot.agents.base import is_explicit
from folkmoot.agents.endpoint import Endpoint, origin
from folkmoot.agents.failures import CallError, reported_cause, reported_error
from folkmoot.agents.framework import as_text
from folkmoot.agents.hosted import Connections, HostedAgent
from folkmoot.agents.polling import poll
from folkmoot.agents.prompt import Prompt
from folkmoot.agents.remote import Reply
from folkmoot.errors import ConfigError
from folkmoot.ranges import NON_NEGATIVE
from folkmoot.reader import read_vote

_GLOBAL = "https://directline.botframework.com"
_MICROSOFTS = re.compile(r"https://([a-z0-9-]+\.)*directline\.botframework\.(com|azure\.us)")
_SIGN_IN = ("application/vnd.microsoft.card.oauth", "application/vnd.microsoft.card.signin")
_ERROR = re.compile(r"error code: ?\w.*conversation id:", re.IGNORECASE | re.DOTALL)
# Copilot Studio's notices are a few lines. A longer text is the agent's own, and may quote the item.
_LONGEST_NOTICE = 600


class CopilotStudioAgent(HostedAgent):
    """Starts one conversation for each vote, with a Direct Line secret as its key or a `token_url`.

    `url` is Direct Line's regional address; a token endpoint's host is asked for it. The protocol has no
    end-of-reply mark, so a reply that states no vote is final after `patience` seconds of silence.
    """

    repairs = False
    fixes: ClassVar[Mapping[str, str]] = {
        "auth": "Check the Direct Line secret or token_url, and that the agent needs no user to sign in.",
        "billing": "Add Copilot Studio capacity to the environment.",
        "not_found": "Check token_url and the region in url, and that the agent is published.",
        "redirect": "If that is your Direct Line address, give it as url.",
        "unavailable": "Check that the agent is published and answers in its test pane, or retry later.",
    }

    def __init__(
        self,
        name: str,
        *,
        token_url: str | None = None,
        url: str | None = None,
        patience: float = 30,
        **options: Any,
    ) -> None:
        if not (token_url or options.get("api_key") or options.get("api_key_env")):
            raise ConfigError(
                "Give the agent's token endpoint as token_url, or its Direct Line secret with api_key_env."
            )
        self._by_token = bool(token_url)
        self._patience = NON_NEGATIVE.check("patience", patience)
        address = token_url or _with_path(url or _GLOBAL)
        super().__init__(name, address, [address.partition("?")[0]], **options)
        self._line = _line(url) if token_url and url else None

    async def send(self, prompt: Prompt) -> Reply:
        line, headers = self.connections, {}
        if self._by_token:
            line = self._line = self._line or _line(await self._region())
            token = (await self.client.get(self.endpoint.url)).json()["token"]
            headers = {"Authorization": f"Bearer {token}"}
        http, url = line.client, f"{line.endpoint.url}/conversations"
        conversation = (await http.post(url, headers=headers)).json()["conversationId"]
        url += f"/{quote(conversation, safe='')}/activities"
        sent = {"type": "message", "from": {"id": f"dl_{uuid.uuid4().hex}"}, "textFormat": "plain"}
        sent["text"] = str(prompt)
        posted = await http.post(url, json=sent, headers=headers)
        sent["id"] = "" if posted.status_code == 204 else posted.json()["id"]
        turn = _Turn(sent, lambda text: self._states_vote(text, prompt.item["options"]))
        watermark: dict[str, str] = {}

        async def fetch() -> Reply | None:
            page = (await http.get(url, params=watermark, headers=headers)).json()
            if page.get("watermark") is not None:
                watermark["watermark"] = page["watermark"]
            return turn.hear(page["activities"], self._patience)

        return await poll(fetch)

    def _states_vote(self, text: str, options: Sequence[str] | None) -> bool:
        return is_explicit(text, options) and read_vote(text, options, vocabulary=self.vocabulary) is not None

    async def _region(self) -> str:
        version = parse_qs(urlsplit(self.endpoint.url).query).get("api-version", ["2022-03-01-preview"])
        settings = f"{self.endpoint.origin}/powervirtualagents/regionalchannelsettings"
        found = await self.client.get(settings, params={"api-version": version[0]})
        url = str(found.json()["channelUrlsById"]["directline"])
        if origin(url) != self.endpoint.origin and not _MICROSOFTS.fullmatch(origin(url)):
            raise CallError("redirect", "The token endpoint names an unknown host:", origin(url))
        return url

    async def aclose(self) -> None:
        await super().aclose()
        if self._line:
            await self._line.aclose()


def _with_path(url: str) -> str:
    url = url.rstrip("/")
    return url if url.endswith("/directline") else f"{url}/v3/directline"


def _is_error_notice(text: str) -> bool:
    """Limits and filters are reported as ordinary messages, with or without an error code."""
    return bool(_ERROR.search(text[:2000]) or (len(text) <= _LONGEST_NOTICE and reported_cause(text)))


def _line(url: str) -> Connections:
    """Each call carries its conversation's token; the token endpoint's own key stays there."""
    return Connections(Endpoint(_with_path(url)), ["authorization"])


class _Turn:
    """Picks the agent's answer to one message out of a conversation's activities."""

    def __init__(self, sent: Mapping[str, Any], is_vote: Callable[[str], bool]) -> None:
        self._sent = sent
        self._is_vote = is_vote
        self._echoed = False
        self._last = ""
        self._heard_at = 0.0

    def hear(self, activities: list[dict[str, Any]], patience: float) -> Reply | None:
        stated, over = [], False
        for activity in activities:
            if any(card.get("contentType") in _SIGN_IN for card in activity.get("attachments") or ()):
                return Reply("", None, CallError("auth", "The agent asks a user to sign in."))
            if not self._answers(activity):
                continue
            self._heard_at = time.monotonic()
            over = (
                over or activity.get("type") == "endOfConversation" or activity.get("name") == "turn.complete"
            )
            if activity.get("type") != "message":
                continue
            texts = [text for text in (activity.get("text"), as_text(activity.get("value"))) if text]
            votes = [text for text in texts if self._is_vote(text)]
            if not votes and texts and _is_error_notice(texts[0]):
                return Reply("", None, reported_error("The agent failed.", texts[0]))
            stated += votes
            self._last = texts[0] if texts else self._last
            over = over or activity.get("inputHint") == "expectingInput"
        if stated:
            return Reply("\n\n---\n\n".join(stated))
        if over or (self._last and time.monotonic() - self._heard_at >= patience):
            return Reply(self._last)
        return None

    def _answers(self, activity: Mapping[str, Any]) -> bool:
        """False of our own message's echo, and of a greeting, which answers the conversation's start."""
        sent, sender = self._sent, (activity.get("from") or {}).get("id")
        if (
            sender == sent["from"]["id"]
            or activity.get("id") == sent["id"]
            or activity.get("text") == sent["text"]
        ):
            self._echoed = True
            return False
        return (
            bool(activity["replyToId"] == sent["id"])
            if activity.get("replyToId") and sent["id"]
            else self._echoed
        )
