"""The base of back ends that are reached over HTTP: their address, credential and connections."""

from __future__ import annotations

import asyncio
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

from folkmoot.agents.endpoint import Endpoint, origin, read_key
from folkmoot.agents.remote import RemoteAgent

if TYPE_CHECKING:
    from folkmoot.agents.transport import Client


class Connections:
    """The clients for one endpoint: one for each event loop, since a connection cannot move between them."""

    def __init__(
        self,
        endpoint: Endpoint,
        protocol_headers: Collection[str],
        connect: Callable[[Client], Any] = lambda http: http,
    ) -> None:
        self.endpoint = endpoint
        self._protocol_headers = protocol_headers
        self._connect = connect
        self._by_loop: dict[asyncio.AbstractEventLoop, tuple[Client, Any]] = {}
        # A missing or slow SDK shows now, not within the first case's deadline. No socket is opened.
        self._open()

    @property
    def client(self) -> Any:
        loop = asyncio.get_running_loop()
        if loop not in self._by_loop:
            self._by_loop = {old: kept for old, kept in self._by_loop.items() if not old.is_closed()}
            self._by_loop[loop] = self._open()
        return self._by_loop[loop][1]

    def _open(self) -> tuple[Client, Any]:
        from folkmoot.agents.transport import Client

        http = Client(self.endpoint, self._protocol_headers)
        return http, self._connect(http)

    async def aclose(self) -> None:
        if opened := self._by_loop.pop(asyncio.get_running_loop(), None):
            await opened[0].aclose()


class HostedAgent(RemoteAgent):
    """A back end with an SDK builds it in `connect`, and finds it as `self.client` in `send`."""

    vendor_url: ClassVar[str] = ""
    vendor_key_env: ClassVar[str] = ""
    """Read only when the address is the vendor's own, so that the key never reaches another server."""
    protocol_headers: ClassVar[tuple[str, ...]] = ()
    """The SDK's headers that the protocol needs; its others are dropped."""

    def __init__(
        self,
        name: str,
        url: str,
        behaviour: Sequence[object],
        model: str | None = None,
        *,
        api_key: str | None = None,
        api_key_env: str | None = None,
        api_key_header: str = "Authorization",
        headers: Mapping[str, str] | None = None,
        **options: Any,
    ) -> None:
        self.at_vendor = _is_vendors(url, self.vendor_url)
        variable = api_key_env or (self.vendor_key_env if self.at_vendor else None)
        if not api_key and variable:
            api_key = read_key(variable)
        self.endpoint = Endpoint(url, api_key, api_key_header, headers)
        super().__init__(name, self.endpoint.origin, behaviour, (model, url), **options)
        self.connections = Connections(self.endpoint, self.protocol_headers, self.connect)

    def connect(self, http: Client) -> Any:
        """The SDK's client, built on `http` with its own retries off. `http` adds the credential."""
        return http

    @property
    def client(self) -> Any:
        return self.connections.client

    async def aclose(self) -> None:
        """Close the connections. The agent can still be used, and then opens new ones."""
        await self.connections.aclose()


def _is_vendors(url: str, vendor_url: str) -> bool:
    """Whether `url` is on the vendor's host, or on a regional one such as eu.api.openai.com."""
    if not vendor_url:
        return False
    scheme, _, host = origin(vendor_url).partition("://")
    return bool(re.match(rf"{scheme}://([a-z]{{2}}\.)?{re.escape(host)}(/|$)", url))
