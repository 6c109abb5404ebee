"""An address that outcomes are posted to, signed as Standard Webhooks specifies."""

from __future__ import annotations

import hmac
import os
import time
from base64 import b64decode, b64encode
from contextlib import suppress
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

from pydantic_core import to_json

from folkmoot.delivery.destination import Delivery, DeliveryError, Destination
from folkmoot.errors import ConfigError
from folkmoot.extras import require
from folkmoot.masking import register_secret

if TYPE_CHECKING:
    from aiohttp import ClientSession

_SHORTEST_KEY = 24


class Webhook(Destination):
    """Posts each outcome to `url` until the answer is a 2xx status.

    Give the secret, or the name of the environment variable that holds it. While one secret replaces
    another, give both with a space between them.
    """

    def __init__(
        self, name: str, url: str, *, secret: str | None = None, secret_env: str | None = None, **options: Any
    ) -> None:
        super().__init__(name, **options)
        try:
            parts = urlsplit(str(url))
            valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            valid = False
        if not valid or "@" in parts.netloc:
            raise ConfigError(f"Write the url of webhook {name!r} as https://host/path, with no password.")
        if (secret is None) == (secret_env is None):
            raise ConfigError(f'Webhook {name!r} needs one secret. Name its variable: secret_env = "NAME".')
        if secret_env is not None and (secret_env.startswith("whsec_") or not secret_env.isidentifier()):
            raise ConfigError(
                "secret_env must be the name of an environment variable, not the secret itself."
            )
        self._url = str(url)
        self._secret_env = secret_env
        self._keys = [] if secret is None else self._read_keys(secret)
        self._session: ClientSession | None = None

    def prepare(self) -> None:
        require("aiohttp", "webhooks")
        if self._secret_env:
            self._keys = self._read_keys(os.environ.get(self._secret_env, ""))
        parts = urlsplit(self._url)
        direct = parts.hostname in ("localhost", "127.0.0.1", "::1") or proxy_bypass(parts.netloc)
        self._proxy = None if direct else getproxies().get(parts.scheme)

    def _read_keys(self, secrets: str) -> list[bytes]:
        encoded = [secret.removeprefix("whsec_") for secret in secrets.split()]
        for secret in encoded:
            register_secret(secret)
        with suppress(ValueError):
            keys = [b64decode(secret + "=" * (-len(secret) % 4), validate=True) for secret in encoded]
            if keys and min(map(len, keys)) >= _SHORTEST_KEY:
                return keys
        raise ConfigError(
            f"Set {self._secret_env or 'secret'} to the secret of webhook {self.name!r}: whsec_ and then "
            f"{_SHORTEST_KEY} or more bytes in base64. Make one with: echo whsec_$(openssl rand -base64 32)"
        )

    def _headers(self, key: str, body: bytes) -> dict[str, str]:
        sent = int(time.time())
        signed = f"{key}.{sent}.".encode() + body
        signatures = [b64encode(hmac.digest(secret, signed, "sha256")).decode() for secret in self._keys]
        return {
            "content-type": "application/json",
            "user-agent": "folkmoot",
            "webhook-id": key,
            "webhook-timestamp": str(sent),
            "webhook-signature": " ".join(f"v1,{signature}" for signature in signatures),
        }

    async def send(self, delivery: Delivery) -> None:
        import aiohttp  # with httpx2 a delivery costs several times what its case did

        self._session = self._session or aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=self.concurrency),
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(total=self.timeout),
            proxy=self._proxy,
            auto_decompress=False,
        )
        family, data = ("alert", delivery.alert) if delivery.alert else ("case", delivery.case)
        body = to_json({"type": f"{family}.{delivery.outcome}", "timestamp": delivery.at, "data": data})
        headers = self._headers(delivery.key, body)
        try:
            async with self._session.post(
                self._url, data=body, headers=headers, allow_redirects=False
            ) as reply:
                status, wait = reply.status, reply.headers.get("retry-after", "")
                await reply.content.readany()  # a short body, so that the connection can be used again
        except TimeoutError:
            raise DeliveryError(f"No answer within {self.timeout:g} s.") from None
        except aiohttp.ClientConnectorError as error:
            raise DeliveryError(f"Could not connect to {error.host}:{error.port}: {error.os_error}") from None
        except aiohttp.ClientError as error:  # its message may quote the reply, or a key in the url
            raise DeliveryError(f"The call broke off with {type(error).__name__}.") from None
        if status // 100 != 2:
            fix = " Redirects are not followed; give the final url." if status // 100 == 3 else ""
            raise DeliveryError(
                f"The receiver answered {status}.{fix}", float(wait) if wait.isdecimal() else 0
            )

    async def aclose(self) -> None:
        if session := self._session:
            self._session = None
            await session.close()
