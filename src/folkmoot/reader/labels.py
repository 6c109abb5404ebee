"""Votes that a reply announces: "Verdict: keep", a heading with the vote below it, a tag, a box, a key."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from folkmoot.models import MAX_POSITION
from folkmoot.reader import english
from folkmoot.reader.markup import fold, introduces_quote

_QUALIFIERS = (
    r"(?:(?:my|our|the|final|new|updated|revised|overall|review|correct|best|recommended|selected|short)"
    r"[ _-]?){0,3}"
)
_BEFORE = re.compile(
    rf"""(?:(?:\A|\n)[\W\d_]*+|[.!;|\x00\u3002][ *_]*+|(?:\b(?:so|thus|therefore|hence)|[,\u2014])[ *_]*+
    |\b(?=my\ |our\ |final\ )){_QUALIFIERS}\Z""",
    re.VERBOSE,
)
_AFTER = re.compile(
    r"""[*_"']{0,3}(?:\ \([^()\n]{1,60}\))?[*_ ]*+
    (?:(?P<mark>(?:is)?:|=|->|[\u2192|]|[-\u2013\u2014](?=\ ))[*_ \t]*+(?:\n\s*+)?|\n(?:[-=]{3,}\n)?\s*+)""",
    re.VERBOSE,
)
_BOX = re.compile(r"\\boxed\{(?:\\\w++\{([^{}]{1,200})\}|((?:[^{}]|\{[^{}]{0,50}\}){1,200}))\}")
_BRACKETS = re.compile(r"\[\[([^\[\]\n]{1,200})\]\]")
_CLOSING_TAG = re.compile(r">\s*+([^<]{1,2000}+)</")
_KEY = re.compile(_QUALIFIERS)


class Labelled(NamedTuple):
    """What follows a label, as it was written. A `loose` one may well be about something else."""

    value: str
    loose: bool


class Labels:
    """The built-in labels and the user's."""

    def __init__(self, more: tuple[str, ...]) -> None:
        self._strict = english.LABELS | set(map(fold, more))
        self._all = sorted(self._strict | english.LOOSE_LABELS)

    def is_loose(self, key: str) -> bool | None:
        """Whether a JSON key is a loose label or a strict one. None when it is no label."""
        key = fold(key).strip()
        for name in (key, key.replace("_", " "), _KEY.sub("", key, count=1)):
            if name in self._strict or name in english.LOOSE_LABELS:
                return name not in self._strict
        return None

    def find(self, text: str, folded: str) -> Iterator[Labelled]:
        """`folded` is `text` in lower case and with its quotations blanked."""
        for label in self._all:
            end = 0
            while (start := folded.find(label, end)) >= 0:
                end = start + len(label)
                if (value := _value(text, folded, start, end)) is not None:
                    yield Labelled(value, label not in self._strict)
        for pattern, loose in ((_BOX, False), (_BRACKETS, True)):
            for box in pattern.finditer(folded):
                if not introduces_quote(folded, box.start()):
                    yield Labelled(text[slice(*box.span(box.lastindex or 0))], loose)


def _value(text: str, folded: str, start: int, end: int) -> str | None:
    if tag := _CLOSING_TAG.match(folded, end):
        opening = folded.rfind("<", max(start - 12, 0), start)
        own = opening >= 0 and _KEY.fullmatch(folded, opening + 1, start)
        return text[tag.start(1) : tag.end(1)] if own and not introduces_quote(folded, opening) else None
    if not (after := _AFTER.match(folded, end)):
        return None
    # The "x" keeps the edge of the window from passing for the start of the text.
    lead_in = folded[:start] if start <= 80 else f"x{folded[start - 80 : start]}"
    if not (before := _BEFORE.search(lead_in)):
        return None
    opens_line = before[0].startswith("\n") or not before.start()
    if not opens_line and (not after["mark"] or introduces_quote(folded, start)):
        return None
    return text[after.end() : after.end() + MAX_POSITION + 1].partition("\n")[0]


labels_for = lru_cache(maxsize=64)(Labels)
