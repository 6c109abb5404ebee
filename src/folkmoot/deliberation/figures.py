"""The figures that a text states, each with the thing that it measures.

Two figures are for the same thing when the words that lead up to them and their units are the same. That
misses paraphrases, which is better than reporting contradictions that are not there.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

from folkmoot.deliberation.words import sentences, stems
from folkmoot.models import normalise

_SCALES = {"k": 3, "thousand": 3, "m": 6, "million": 6, "b": 9, "bn": 9, "billion": 9}
_SIGNS = {"dollar": "$", "usd": "$", "euro": "€", "eur": "€", "gbp": "£", "percent": "%"}
_DIGIT = re.compile(r"\d")
_CLAUSE_END = re.compile(r"[,;] |[()\uff0c\u3001]| (?:and|but|while|whereas|so|because|not) ")
_FIGURE = re.compile(
    r"(?<![0-9a-z.,/#-])(?P<sign>[$€£¥] ?)?(?P<number>-?\d{1,18}(?:[.,]\d{1,9}){0,6})(?!\d)"
    r"(?: ?(?P<scale>thousand|million|billion|bn|k|(?(sign)[mb]|k))\b)?(?P<after> ?[%$€£])?"
)
# A bound, a range, a date or a time is not one figure, and an author's confidence is not a fact.
_INEXACT = re.compile(
    r"\d ?(?:[-\u2013/]|to) ?[$€£]?\d|\d:\d|[<>]|confiden|\b(?:sure|certain|over|under|above|below|between"
    r"|than|at least|at most|up to|within|exceeds?|from|if|unless)\b"
)
_LABEL = re.compile(
    r"\b(?:option|plan|phase|step|stage|tier|version|section|clause|rule|page|line|table|round|item|order"
    r"|week|day|year|no\.) #?\d[\d.]{0,12}|^\d{1,2}[.)]|(?:\b(?:in|for|by) |^)(?:19|20)\d\d\b(?=.{0,200}\d)"
)
_APPROXIMATE = frozenset(stems("roughly around approximately nearly almost estimated exactly currently now"))
_RATE = re.compile(r"(?:\bper |\ba |\beach |/)(second|minute|hour|day|week|month|year|user|seat|unit)\b")


class Figure(NamedTuple):
    """A number that a text states, and the thing that it measures."""

    thing: tuple[frozenset[str], str]
    value: Decimal
    sentence: str


def figures(text: str, language: str = "english") -> Iterator[Figure]:
    for sentence in filter(_DIGIT.search, sentences(text)):
        lowered = sentence.casefold()
        # "Option 2" or "in 2023" is no figure, but it tells apart those of its sentence.
        labels = set(_LABEL.findall(lowered))
        for clause in filter(_DIGIT.search, _CLAUSE_END.split(_LABEL.sub(" ", lowered))):
            if not _INEXACT.search(clause):
                for about, unit, value in _in_clause(clause, language):
                    yield Figure((frozenset(about).union(sorted(labels)[:4]), unit), value, sentence)


def _in_clause(clause: str, language: str) -> Iterator[tuple[list[str], str, Decimal]]:
    def content(text: str) -> list[str]:
        return [stem for stem in stems(text, language) if stem not in _APPROXIMATE]

    found = list(_FIGURE.finditer(clause))
    starts = [figure.start() for figure in found[1:]] + [len(clause)]
    ends = [0] + [figure.end() for figure in found]
    for figure, start, end in zip(found, ends, starts, strict=False):
        rest = clause[figure.end() : end]
        before, after = content(clause[start : figure.start()]), content(_RATE.sub(" ", rest))
        unit = (figure["sign"] or figure["after"] or "").strip()
        if not unit and after and stems(rest.split()[0], language):
            unit = after.pop(0)
        about = before[-2:] or after[:2]
        number = normalise(figure["number"]).replace(",", ".")
        unit = _SIGNS.get(unit, unit)
        if number.count(".") < 2 and (about or unit.isalpha()):
            value = Decimal(number).scaleb(_SCALES.get(figure["scale"], 0))
            yield about, "/".join([unit, *_RATE.findall(rest)]), value
