"""Every request passes here: who is calling, from where, with how large a body.

The API takes only bearer tokens and the pages only cookies, so no other site can drive the API through a
browser. Whatever is not named as public needs one or the other, before its body is read.
"""

from __future__ import annotations

import asyncio
import hmac
from hashlib import sha256
from urllib.parse import urlencode

from starlette.requests import ClientDisconnect, HTTPConnection
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from folkmoot.server.api.cases import submit_body
from folkmoot.server.errors import Refusal, refusal
from folkmoot.server.inbox.render import error_page
from folkmoot.server.service import Service, ServiceCall

MAX_BODY = 4 * 2**20
MAX_PAGE_BODY = 256 * 2**10

_BODY_SECONDS = 60
_WAITS = {b"": True, b"wait=false": False}
_PUBLIC = ("/sign-in", "/openapi.json")
_POLICY = (
    b"default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    b"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_NOSNIFF = (b"x-content-type-options", b"nosniff")
_API_HEADERS = [_NOSNIFF, (b"cache-control", b"no-store")]
_STATIC_HEADERS = [_NOSNIFF, (b"cache-control", b"max-age=86400")]
_PAGE_HEADERS = [
    *_API_HEADERS,
    (b"content-security-policy", _POLICY),
    (b"referrer-policy", b"same-origin"),
    (b"cross-origin-opener-policy", b"same-origin"),
]


class RequestMiddleware:
    def __init__(self, app: ASGIApp, service: Service) -> None:
        self._app = app
        self._service = service

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        path = scope["path"]
        api = path.startswith("/v1/")
        added = _API_HEADERS if api else _STATIC_HEADERS if path.startswith("/static/") else _PAGE_HEADERS
        started = False

        async def send_with_headers(message: Message) -> None:
            nonlocal started
            if not started:
                started = True
                message["headers"] = [*message["headers"], *added]
            await send(message)

        try:
            await (self._api if api else self._page)(scope, receive, send_with_headers)
        except ClientDisconnect:
            pass
        except Exception as error:
            refused = refusal(error)
            if not started:  # if it has, the server cuts the response off, so that it cannot pass for whole
                page = not api and scope["method"] == "GET"
                response = _page_refusal(refused, scope) if page else refused.response()
                await response(scope, receive, send_with_headers)

    async def _api(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = dict(scope["headers"])
        scheme, _, token = headers.get(b"authorization", b"").decode("latin-1").partition(" ")
        token = token.strip()
        caller = await self._service.access.caller("token", token) if scheme.lower() == "bearer" else None
        if caller is None:
            message = "Send `Authorization: Bearer TOKEN` with a token from `folkmoot token create`."
            raise Refusal(401, message, {"WWW-Authenticate": "Bearer"})
        call = ServiceCall(self._service, caller, "token", token)
        body = await _read(receive, headers, MAX_BODY)
        if scope["path"] == "/v1/cases" and scope["method"] == "POST" and scope["query_string"] in _WAITS:
            # The commonest requests skip the router, whose work rivals that of the case itself.
            response = await submit_body(call.require("submitter"), body, _WAITS[scope["query_string"]])
            await response(scope, receive, send)
        else:
            # Routes match the path as it was sent, so that an id can hold a slash.
            scope.update(call=call, path=scope["raw_path"].decode("latin-1"))
            await self._route(scope, body, receive, send)

    async def _page(self, scope: Scope, receive: Receive, send: Send) -> None:
        site, request = self._service.site, HTTPConnection(scope)
        host, path = request.headers.get("host", ""), scope["path"]
        reading = scope["method"] in ("GET", "HEAD")
        if not site.has_host(host):
            raise Refusal(421, "The inbox is not served under this name. Give it to `folkmoot serve --url`.")
        if not reading and not site.has_origin(request.headers.get("origin", ""), host):
            raise Refusal(403, "This came from another site. Behind a proxy, use `folkmoot serve --url`.")
        if path not in _PUBLIC and not path.startswith("/static/"):
            session = request.cookies.get(site.cookie, "")
            caller = await self._service.access.caller("session", session) if session else None
            if caller is None:
                raise Refusal(401, "Your session has ended. Sign in again.")
            scope["call"] = ServiceCall(self._service, caller, "session", session)
            scope["csrf"] = csrf = sha256(f"csrf {session}".encode()).hexdigest()
            sent = request.headers.get("x-csrf-token", "")
            if not reading and not hmac.compare_digest(sent.encode(), csrf.encode()):
                raise Refusal(403, "This page belongs to an earlier session. Reload it.")
        try:
            async with asyncio.timeout(_BODY_SECONDS):  # signing in is open to anyone
                body = await _read(receive, dict(scope["headers"]), MAX_PAGE_BODY)
        except TimeoutError:
            raise Refusal(408, f"The body took over {_BODY_SECONDS} s to arrive. Send it again.") from None
        await self._route(scope, body, receive, send)

    async def _route(self, scope: Scope, body: bytes, receive: Receive, send: Send) -> None:
        """Hand on a request whose body has been read. Every body is JSON, whatever it is labelled."""
        unread = [{"type": "http.request", "body": body}]

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        others = [header for header in scope["headers"] if header[0] != b"content-type"]
        scope["headers"] = [*others, (b"content-type", b"application/json")]
        await self._app(scope, replay, send)


async def _read(receive: Receive, headers: dict[bytes, bytes], limit: int) -> bytes:
    parts: list[bytes] = []
    size = 0
    if int(headers.get(b"content-length", 0)) <= limit:
        while size <= limit:
            message = await receive()
            if message["type"] != "http.request":
                raise ClientDisconnect
            parts.append(message["body"])
            size += len(parts[-1])
            if size <= limit and not message["more_body"]:
                return b"".join(parts)
    raise Refusal(413, f"The body is over {limit:,} bytes. Send only what the agents need.")


def _page_refusal(refused: Refusal, scope: Scope) -> Response:
    if refused.status != 401:
        return error_page(scope, refused)
    wanted = f"{scope['path']}?{scope['query_string'].decode('latin-1')}".rstrip("?")
    return RedirectResponse("/sign-in" if wanted == "/" else f"/sign-in?{urlencode({'to': wanted})}", 303)
