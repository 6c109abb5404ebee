"""Where an agent is called, and the credential that goes there and nowhere else."""

from __future__ import annotations

import os
from collections.abc import Mapping
from urllib.parse import parse_qsl, urlsplit

from folkmoot.errors import ConfigError
from folkmoot.masking import is_secret_key, register_secret


def origin(url: str) -> str:
    """The scheme, host and port, which are safe to show."""
    parts = urlsplit(url)
    default_port = ":443" if parts.scheme == "https" else ":80"
    return f"{parts.scheme}://{parts.netloc.lower().removesuffix(default_port)}"


class Endpoint:
    """A checked address, with the headers to send to it.

    An SDK appends its own path, so it is given `base` and `query` (such as Azure's api-version) apart.
    """

    def __init__(
        self,
        url: str,
        key: str | None = None,
        key_header: str = "Authorization",
        headers: Mapping[str, str] | None = None,
    ) -> None:
        try:
            parts = urlsplit(url)
            valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            valid = False
        if not valid or not url.isprintable():
            raise ConfigError("The agent's address is not valid. Write it as https://host/path.")
        if "@" in parts.netloc:
            raise ConfigError("The agent's address holds a credential. Give that with api_key_env.")
        self.url = url
        self.base = url.partition("?")[0].rstrip("/")
        self.query = dict(parse_qsl(parts.query, keep_blank_values=True))
        self.origin = origin(url)
        self.host = parts.hostname or ""
        self.local = self.host in ("localhost", "127.0.0.1", "::1")
        self.headers = dict(headers or {})
        for name, value in (*self.headers.items(), *parse_qsl(parts.query)):
            if is_secret_key(name) or name in ("code", "key", "sig"):
                register_secret(value)
                register_secret(value.rpartition(" ")[2])
        self._key_header = key_header
        if key:
            self.authorize(key)
        for name, value in self.headers.items():
            if not ((name + value).isascii() and (name + value).isprintable()):
                raise ConfigError(
                    f"The {name!r} header has a line break or a non-ASCII character; retype it."
                )

    def authorize(self, key: str) -> None:
        """Send this key from now on."""
        register_secret(key)
        self.headers[self._key_header] = (
            f"Bearer {key}" if self._key_header.lower() == "authorization" else key
        )


def read_key(variable: str) -> str:
    if key := os.environ.get(variable, "").strip():
        return key
    # A key pasted in place of its variable's name must not be repeated in the message.
    if not (variable.isidentifier() and (variable.isupper() or len(variable) < 20)):
        raise ConfigError("api_key_env must be the name of a set environment variable, not the key itself.")
    raise ConfigError(f"The environment variable {variable} is not set. Set it to the agent's API key.")
