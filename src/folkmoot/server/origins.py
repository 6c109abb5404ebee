"""The addresses at which browsers reach the service."""

from __future__ import annotations

from ipaddress import ip_address
from urllib.parse import urlsplit

from folkmoot.errors import InputError


def origin_of(url: str) -> str:
    """The address as a browser would send it in `Origin`."""
    try:
        parts = urlsplit(url.strip())
        host, port = (parts.hostname or "").encode("idna").decode(), parts.port
        extra = parts.path.strip("/") or parts.query or parts.fragment or parts.username
        if extra or not host or parts.scheme not in ("http", "https"):
            raise ValueError
    except ValueError:
        raise InputError(
            f"Give an address such as https://review.example.com, with no path; got {url!r}."
        ) from None
    origin = f"{parts.scheme}://{f'[{host}]' if ':' in host else host}"
    return origin if port in (None, 443 if parts.scheme == "https" else 80) else f"{origin}:{port}"


def sign_in_link(origin: str, code: str) -> str:
    """A browser never sends the part after #, so the code reaches no log, proxy or link preview."""
    return f"{origin}/sign-in#{code}"


class Site:
    """`url` is the public address, if there is one."""

    def __init__(self, host: str, port: int, url: str | None = None) -> None:
        host = {"": "127.0.0.1", "0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
        self.origin = origin_of(url or f"http://{f'[{host}]' if ':' in host else host}:{port}")
        self.secure = self.origin.startswith("https:")
        # Cookies ignore ports, so two services on one machine need two names.
        self.cookie = "__Host-folkmoot" if self.secure else f"folkmoot-{port}"
        self._names = {"localhost", urlsplit(self.origin).hostname}

    def has_host(self, host: str) -> bool:
        """Another site can point its own name at this machine, but cannot be served from a bare address."""
        try:
            name = urlsplit(f"//{host}").hostname
            return name in self._names or bool(ip_address(name or ""))
        except ValueError:
            return False

    def has_origin(self, origin: str, host: str) -> bool:
        return origin in (self.origin, f"http://{host}")
