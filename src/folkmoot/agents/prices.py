"""What a call cost, in US dollars: by the user's prices, else by the list that genai-prices ships."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from folkmoot.errors import ConfigError
from folkmoot.ranges import NON_NEGATIVE

# What Anthropic and OpenAI charge for writing to a cache, as a multiple of the input price.
_CACHE_WRITE_MULTIPLE = 1.25
_HOUR_CACHE_WRITE_MULTIPLE = 2


class Tokens(NamedTuple):
    """The tokens that a call is billed for.

    `input` includes those that were read from or written to a cache, and `output` includes thinking.
    `cache_write_1h` is the part of `cache_write` that Anthropic keeps for an hour, at a higher price.
    """

    input: int
    output: int
    cache_read: int = 0
    cache_write: int = 0
    cache_write_1h: int = 0


def counted(
    sent: int | None, output: int | None, total: int | None, cache_read: int | None, cache_write: int | None
) -> Tokens | None:
    """The tokens in a server's counts, or None if it gave none.

    Gemini bills thinking as output but reports it only in the total, so the total decides.
    """
    if not sent:
        return None
    read = min(cache_read or 0, sent)
    return Tokens(sent, max(output or 0, (total or 0) - sent), read, min(cache_write or 0, sent - read))


def added(calls: Iterable[Tokens | None]) -> Tokens | None:
    """The sum over the calls that were counted, or None if none was."""
    known = [tokens for tokens in calls if tokens]
    return Tokens(*map(sum, zip(*known, strict=True))) if known else None


@dataclass
class Prices:
    """`call` is for one call, and the other prices are for a million tokens.

    Without a price of its own, a cache read costs as much as other input, and a cache write a quarter more.
    """

    input: float | None = None
    output: float | None = None
    call: float | None = None
    model: str | None = None
    url: str | None = None
    cache_read: float | None = None
    cache_write: float | None = None

    def __post_init__(self) -> None:
        for kind in ("input", "output", "call", "cache_read", "cache_write"):
            NON_NEGATIVE.check_optional(f"{kind}_price", getattr(self, kind))
        if (self.input is None) != (self.output is None):
            raise ConfigError("Give both input_price and output_price, or neither.")
        if self.input is None and (self.cache_read, self.cache_write) != (None, None):
            raise ConfigError("A price for the cache needs input_price and output_price beside it.")
        self.cost(Tokens(1, 1))  # Loads the price list now, not within the first case's deadline.

    def cost(self, tokens: Tokens | None) -> float | None:
        """None when the price or the tokens are unknown."""
        if self.input is None or self.output is None:
            return self._listed(tokens) if self.call is None and tokens else self.call
        read = self.input if self.cache_read is None else self.cache_read
        write = self.input * _CACHE_WRITE_MULTIPLE if self.cache_write is None else self.cache_write
        if tokens is None:
            return None if self.input or self.output or read or write else self.call or 0.0
        per_million = (
            (tokens.input - tokens.cache_read - tokens.cache_write) * self.input
            + tokens.cache_read * read
            + (tokens.cache_write - tokens.cache_write_1h) * write
            + tokens.cache_write_1h * max(write, self.input * _HOUR_CACHE_WRITE_MULTIPLE)
            + tokens.output * self.output
        )
        return per_million / 1e6 + (self.call or 0)

    def _listed(self, tokens: Tokens) -> float | None:
        # The name alone is not enough: another host may charge anything for a model of that name.
        if not (self.model and self.url):
            return None
        from genai_prices import Usage, calc_price

        try:
            usage = Usage(
                input_tokens=tokens.input,
                output_tokens=tokens.output,
                cache_read_tokens=tokens.cache_read,
                cache_write_tokens=tokens.cache_write,
                cache_write_1h_tokens=tokens.cache_write_1h,
            )
            price = calc_price(usage, self.model, provider_api_url=self.url)
        except (LookupError, ValueError):
            return None
        return float(price.total_price)
