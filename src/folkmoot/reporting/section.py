"""One part of a report as plain text, and the ways in which its figures are written."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple


class Section(NamedTuple):
    """Sentences, then a table if it has rows. All of it is plain text, still to be escaped."""

    title: str
    lines: Sequence[str] = ()
    headings: Sequence[str] = ()
    rows: Sequence[Sequence[str]] = ()


def percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"


def some(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def between(low: float, high: float, *, short: bool = False) -> str:
    """An interval, rounded outwards."""
    ends = percent(math.floor(low * 1000 + 1e-9) / 1000), percent(math.ceil(high * 1000 - 1e-9) / 1000)
    return " to ".join(ends) if short else f"between {' and '.join(ends)}"
