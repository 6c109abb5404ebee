"""An agent in an Azure AI Foundry project."""

from __future__ import annotations

import inspect
import re
import threading
from collections.abc import Awaitable, Callable, Mapping
from typing import TYPE_CHECKING, Any, ClassVar, cast

from folkmoot.agents.failures import CallError
from folkmoot.agents.prompt import Prompt
from folkmoot.agents.remote import Reply
from folkmoot.agents.responses import ResponsesAgent
from folkmoot.errors import ConfigError
from folkmoot.extras import require
from folkmoot.threads import in_thread

if TYPE_CHECKING:
    from folkmoot.agents.transport import Client

SCOPE = "https://ai.azure.com/.default"
CREDENTIALS = {
    "azure-cli": "AzureCliCredential",
    "environment": "EnvironmentCredential",
    "managed-identity": "ManagedIdentityCredential",
    "workload-identity": "WorkloadIdentityCredential",
    "default": "DefaultAzureCredential",
}


class FoundryAgent(ResponsesAgent):
    """Calls `agent` in the project at `url`.

    `credential` is an azure-identity credential, sync or async, or a name in `CREDENTIALS`. It has no
    default, so that no identity is used which the user did not choose.
    """

    protocol_headers = ("foundry-features",)
    fixes: ClassVar[Mapping[str, str]] = {
        "auth": "Check the credential, and that its identity has a role on the project that may run agents.",
        "bad_request": "Check that the agent is deployed and serves the Responses protocol.",
        "not_found": "Check the agent's name, and that url is the project's: https://HOST/api/projects/NAME.",
    }

    def __init__(self, name: str, url: str, agent: str, *, credential: Any, **options: Any) -> None:
        self._sdk = require("azure.ai.projects.aio", "foundry")
        require("aiohttp", "foundry")  # the SDK needs it at the first call, but does not depend on it
        if not re.fullmatch(r"\w[\w.-]*", agent):
            raise ConfigError("agent must be the agent's name in the project, such as 'refund-risk'.")
        if options.get("api_key") or options.get("api_key_env"):
            raise ConfigError("A Foundry agent signs in with its credential; remove the API key.")
        self.agent = agent
        self._credential = _named(credential) if isinstance(credential, str) else credential
        self._token = _token_source(self._credential)
        super().__init__(name, url, **options)
        if not (self.endpoint.local or self.endpoint.origin.startswith("https:")):
            raise ConfigError("The project's address must start with https://, since a token is sent to it.")

    def behaviour(self, url: str) -> list[object]:
        return [url, self.agent]

    def connect(self, http: Client) -> Any:
        project = self._sdk.AIProjectClient(self.endpoint.base, self._credential, allow_preview=True)
        return project.get_openai_client(
            agent_name=self.agent, api_key="unused", http_client=http, max_retries=0
        ).responses

    async def send(self, prompt: Prompt) -> Reply:
        try:
            self.endpoint.authorize(await self._token())
        except Exception as error:
            raise CallError("auth", "The credential gave no token.", str(error)) from None
        return await super().send(prompt)


def _named(name: str) -> Any:
    if name not in CREDENTIALS:  # It is not repeated, in case it is a pasted secret.
        raise ConfigError(f"credential must be one of: {', '.join(CREDENTIALS)}.")
    try:
        return getattr(require("azure.identity", "foundry"), CREDENTIALS[name])()
    except ValueError as error:
        raise ConfigError(f"The {name} credential is not set up: {error}") from None


def _token_source(credential: Any) -> Callable[[], Awaitable[str]]:
    """Azure's providers keep a token until it is due to be renewed."""
    fetch = getattr(credential, "get_token_info", None) or getattr(credential, "get_token", None)
    if fetch is None:
        raise ConfigError(f"credential must be an Azure credential, or one of: {', '.join(CREDENTIALS)}.")
    if inspect.iscoroutinefunction(fetch):
        awaited = require("azure.identity.aio", "foundry").get_bearer_token_provider(credential, SCOPE)
        return cast(Callable[[], Awaitable[str]], awaited)
    provide = require("azure.identity", "foundry").get_bearer_token_provider(credential, SCOPE)
    lock = threading.Lock()

    def one_at_a_time() -> str:  # or every case in flight would sign in at once
        with lock:
            return str(provide())

    return lambda: in_thread(one_at_a_time)
