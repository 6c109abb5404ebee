"""The HTTP client under every back end and its SDK: one host, bounded replies, failures with a cause."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from contextlib import aclosing
from functools import cache
from typing import Any

import httpx2

from folkmoot.agents.endpoint import Endpoint, origin
from folkmoot.agents.failures import CallError, status_error
from folkmoot.masking import MASK

MAX_REPLY_BYTES = 2_000_000

# SDKs add headers from the environment, which were meant for their vendor and may hold credentials.
_PLAIN_HEADERS = frozenset(
    ["accept", "accept-encoding", "content-length", "content-type", "host", "traceparent", "user-agent"]
)
_PAGE = re.compile(rb"\s*<(?:!doctype html|html)", re.IGNORECASE)
_NEVER_SENT = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError, httpx2.WriteError)
_ssl_context = cache(httpx2.create_ssl_context)


class Client(httpx2.AsyncClient):
    """Sends `endpoint`'s headers, plus those that the protocol needs, and raises `CallError`."""

    def __init__(self, endpoint: Endpoint, protocol_headers: Collection[str] = ()) -> None:
        super().__init__(
            verify=_ssl_context(),
            timeout=httpx2.Timeout(None, connect=10),
            limits=httpx2.Limits(max_connections=None, max_keepalive_connections=128),
            trust_env=not endpoint.local,
        )
        self._endpoint = endpoint
        self._passed = _PLAIN_HEADERS.union(protocol_headers)

    async def send(self, request: httpx2.Request, **_: Any) -> httpx2.Response:
        host = self._endpoint.origin
        if origin(str(request.url)) != origin(str(httpx2.URL(host))):
            raise CallError("redirect", f"The call was to go to another host than {host}.")
        request.headers = httpx2.Headers(_only(request.headers, self._passed))
        request.headers.update(self._endpoint.headers)
        response = None
        try:
            async with aclosing(await super().send(request, stream=True, follow_redirects=False)) as response:
                body = bytearray()
                async for chunk in response.aiter_bytes():
                    body += chunk
                    if len(body) > MAX_REPLY_BYTES:
                        raise CallError("too_large", f"The reply is over {MAX_REPLY_BYTES:,} bytes.")
        except httpx2.RequestError as error:
            lost = CallError("connection", f"The call to {host} failed.", str(error) or repr(error))
            # Once the request has gone out, the model may be at work although no reply arrives.
            lost.after_work = response.is_success if response else not isinstance(error, _NEVER_SENT)
            raise lost from None
        if not response.is_success:
            text = body.decode(errors="replace")
            # A token for one conversation is not among the registered secrets, which are kept for good.
            if len(token := request.headers.get("authorization", "").rpartition(" ")[2]) >= 8:
                text = text.replace(token, MASK)
            raise status_error(response.status_code, response.headers, text)
        if "html" in response.headers.get("content-type", "") or _PAGE.match(body):
            raise CallError("bad_reply", "The server answered with a web page.")
        headers = _only(response.headers, set(response.headers) - {"content-encoding", "content-length"})
        return httpx2.Response(response.status_code, headers=headers, content=bytes(body), request=request)


def _only(headers: Mapping[str, str], names: Collection[str]) -> dict[bytes, bytes]:
    return {name.encode(): value.encode() for name, value in headers.items() if name in names}
