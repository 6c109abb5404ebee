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
    r"(?:(?:my|our|the|final|new|updated|revised|overall|review|correct|best|recommended|selected|short|"
    r"total)[ _-]?){0,3}"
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
_BRACKETS = re.compile(r"\[\[([^\[\]\n]{1,200})\]\](?!\()")
_RESULT = re.compile(r"\[result\]:? *+([^\n]{1,200})")
_OR = re.compile(r"[$* ]*+(?:or|&)\s")
_NEGATES = re.compile(r"(?:\bnot |\\neq? |[\u2260\xac] ?|[-\u2212])[$*]*+\Z")
_CLOSING_TAG = re.compile(r">\s*+([^<]{1,2000}+)</")
_NEXT_SECTION = re.compile(r"^(?:#|[\w *]{4,40}:[* ]*+$)", re.MULTILINE)
_KEY = re.compile(_QUALIFIERS)


class Labelled(NamedTuple):
    """What follows a label on its line, as it was written. A `loose` label may be about something else.

    `below` holds the lines that come next, which show whether the value is only the first entry of a list.
    """

    value: str
    loose: bool
    below: str = ""

    @property
    def is_short(self) -> bool:
        """A value of up to four words is meant as the answer. A longer one may be a remark."""
        return self.value.count(" ") < 4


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
        """Every labelled value. `folded` is `text` in lower case and with its quotations blanked."""
        for label in self._all:
            end = 0
            while (start := folded.find(label, end)) >= 0:
                end = start + len(label)
                if found := _value(text, folded, start, end):
                    yield Labelled(found[0], label not in self._strict, found[1])
        for pattern in (_BOX, _BRACKETS, _RESULT):
            for box in pattern.finditer(folded):
                if pattern is _RESULT or not introduces_quote(folded, box.start()):
                    doubt = _NEGATES.search(folded, max(box.start() - 10, 0), box.start())
                    doubt = doubt or _OR.match(folded, box.end())
                    value = text[slice(*box.span(box.lastindex or 0))]
                    # "[[A>>B]]" is a verdict, but longer text in double brackets is often a wiki link.
                    yield Labelled(f"{value}?" if doubt else value, pattern is _BRACKETS and len(value) > 4)


def _value(text: str, folded: str, start: int, end: int) -> tuple[str, str] | None:
    """The value of the label between `start` and `end`, and the lines below it. None if it is no label."""
    if tag := _CLOSING_TAG.match(folded, end):
        opening = folded.rfind("<", max(start - 12, 0), start)
        own = opening >= 0 and _KEY.fullmatch(folded, opening + 1, start)
        value, _, below = text[tag.start(1) : tag.end(1)].partition("\n")
        return (value, below) if own and not introduces_quote(folded, opening) else None
    if not (after := _AFTER.match(folded, end)):
        return None
    # The "x" keeps the edge of the window from passing for the start of the text.
    lead_in = folded[:start] if start <= 80 else f"x{folded[start - 80 : start]}"
    if not (before := _BEFORE.search(lead_in)):
        return None
    opens_line = before[0].startswith("\n") or not before.start()
    if not opens_line and (not after["mark"] or introduces_quote(folded, start)):
        return None
    value, _, below = text[after.end() : after.end() + MAX_POSITION + 1].partition("\n")
    # A list that starts under its label may run on for many lines. One that starts beside it has no gaps.
    return value, _NEXT_SECTION.split(below, maxsplit=1)[0] if "\n" in after[0] else below.partition("\n")[0]


labels_for = lru_cache(maxsize=64)(Labels)
