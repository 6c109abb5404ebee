"""Any service that takes an item and answers with a vote."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any, ClassVar

from folkmoot.agents.base import is_explicit
from folkmoot.agents.failures import CallError
from folkmoot.agents.hosted import HostedAgent
from folkmoot.agents.prompt import Prompt
from folkmoot.agents.remote import Reply


class HttpAgent(HostedAgent):
    """Posts `{"item": {...}}` to `url`, with `"task"` and `"instructions"` beside it if there are any.

    In a debate it adds `"debate": {"round": 1, "own": VOTE, "others": [VOTE, ...]}`.
    """

    repairs = False
    fixes: ClassVar[Mapping[str, str]] = {
        "auth": "Check the key in the variable that api_key_env names, and api_key_header.",
        "bad_reply": 'Check the address, and have the service answer with {"position": OPTION} as JSON.',
        "bad_request": 'Have the service take a POST of {"item": {...}}.',
        "not_found": "Check the path in url.",
    }

    def __init__(self, name: str, url: str, **options: Any) -> None:
        # The query is left out of the version, because a key in it may be rotated.
        super().__init__(name, url, [url.partition("?")[0]], **options)

    def show(self, prompt: Prompt) -> str:
        instructions = {"instructions": self.instructions} if self.instructions else {}
        debate = {"debate": prompt.debate} if prompt.debate else {}
        task = {"task": prompt.task} if prompt.task else {}
        return json.dumps({**task, "item": prompt.item, **debate, **instructions}, ensure_ascii=False)

    async def send(self, prompt: Prompt) -> Reply:
        headers = {"Content-Type": "application/json"}
        response = await self.client.post(self.endpoint.url, content=self.show(prompt), headers=headers)
        if not is_explicit(response.text, prompt.item["options"]):
            raise CallError("bad_reply", "The reply is not a vote:", response.text or "it is empty.")
        return Reply(response.text)
