"""How a rule finds a field and compares its value. A value that allows no sure answer raises `Unclear`."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Iterator
from decimal import Decimal
from functools import lru_cache
from typing import Any

from folkmoot.models import normalise

Condition = Callable[[Any], bool]

_TRUTH = dict.fromkeys(("true", "yes", "y", "t", "on", "1"), True) | dict.fromkeys(
    ("false", "no", "n", "f", "off", "0"), False
)
# What programs and spreadsheets write in place of a value that they lack or failed to compute.
_PLACEHOLDER = re.compile(r"nan|null|undefined|<na>|#?n/a|#(?:div/0|name|null|num|ref|value)[!?]?")
# For each decimal mark, the numbers written with it. Groups are of three digits, or of two as in India.
_NUMBERS = {
    mark: re.compile(
        rf"(?P<sign>[-+]?)(?P<whole>\d*|[1-9]\d{{0,2}}(?:[{group}' ]\d{{2,3}})*[{group}' ]\d{{3}})"
        rf"(?:[{mark}](?P<fraction>\d*))?(?P<power>[eE][-+]?\d{{1,3}})?"
    )
    for mark, group in (".,", ",.")
}
_NUMBER_SIGNS = str.maketrans("\u2212\u2019\u00a0\u2009\u202f", "-'   ")
# Letters and signs that look like plain Latin ones: Turkish, Cyrillic, Greek, quotes and dashes.
_LOOKALIKES = dict(
    zip(
        "\u0131\u0430\u0435\u043e\u0440\u0441\u0443\u0445\u0456\u0458\u0455\u03b1\u03bf"
        "\u2018\u2019\u02bc\u201c\u201d\u2010\u2012\u2013\u2014\u2212",
        "iaeopcyxijsao'''\"\"-----",
        strict=True,
    )
)
# Hangul fillers and the empty Braille cell show nothing, although Unicode files them as visible.
_BLANKS = "\u115f\u1160\u2800"


class Unclear(Exception):
    """A field cannot be compared. The message completes "The field ...", and never quotes the value."""


@lru_cache(10_000)
def _plain_character(character: str) -> str:
    if character.isspace():
        return " "
    if character in _BLANKS or unicodedata.category(character) in ("Cc", "Cf", "Me", "Mn"):
        return ""
    return _LOOKALIKES.get(character, character)


def fold(text: str) -> str:
    """Text without its letter case, accents, invisible characters, styled letters and runs of spaces."""
    if not (text.isascii() and text.isprintable()):
        text = unicodedata.normalize("NFKD", text).casefold()
        text = text.translate({ord(character): _plain_character(character) for character in set(text)})
        text = unicodedata.normalize("NFC", text)
    return " ".join(text.lower().split())


def find(value: Any, path: str) -> Iterator[Any]:
    """Every value at a folded, dotted path. "Amount" and "amount" both count, as does a key "order.total"."""
    if isinstance(value, dict):
        for key, member in value.items():
            name = fold(key)
            if name == path:
                yield member
            elif path.startswith(f"{name}."):
                yield from find(member, path[len(name) + 1 :])
    elif not is_missing(value):
        raise Unclear("is inside a value that has no named fields")


def is_missing(value: Any) -> bool:
    return value is None or (isinstance(value, str) and not fold(value))


def _readings(value: Any, marks: str) -> set[Decimal]:
    """The numbers that a value may stand for: "12.000" is 12 or 12000, depending on who wrote it."""
    if isinstance(value, int | float) and not isinstance(value, bool):
        found = {Decimal(str(value))}
    else:
        text = value.translate(_NUMBER_SIGNS).strip() if isinstance(value, str) else ""
        found = {
            Decimal("{sign}0{0}.{fraction}{power}".format(re.sub(r"\D", "", m["whole"]), **m.groupdict("")))
            for mark in marks
            if (m := _NUMBERS[mark].fullmatch(text)) and (m["whole"] or m["fraction"])
        }
    if not found or not all(number.is_finite() for number in found):
        raise Unclear("is not a plain number")
    return found


def on_number(test: Callable[[Decimal], bool], decimal: str | None) -> Condition:
    """A condition that holds or fails only if it does so for every reading of the number."""

    def condition(value: Any) -> bool:
        results = set(map(test, _readings(value, decimal or ".,")))
        if len(results) > 1:
            raise Unclear(
                'is ambiguous: its "." or "," may mark decimals or thousands. '
                'Say which marks decimals with decimal="." or decimal="," on the rule'
            )
        return results.pop()

    return condition


def _word(value: Any) -> str:
    if isinstance(value, list | dict):
        raise Unclear("holds several values")
    return normalise(fold(str(value))).replace(" ", "")


def _require_value(text: str) -> None:
    if _PLACEHOLDER.fullmatch(text):
        raise Unclear("holds a placeholder for a missing value")


def equal_to(wanted: str | float | bool, decimal: str | None) -> Condition:
    if not isinstance(wanted, str | bool):
        return on_number(Decimal(str(wanted)).__eq__, decimal)
    word = _word(wanted)

    def condition(value: Any) -> bool:
        given = _word(value)
        if given == word:
            return True
        _require_value(given)
        if word in _TRUTH and given in _TRUTH:
            return _TRUTH[word] == _TRUTH[given]
        if isinstance(wanted, bool):
            raise Unclear("is neither true nor false")
        return False

    return condition


def containing(phrase: str) -> Condition:
    """Spaces and punctuation between the words make no difference. A space at an end marks a word's edge."""
    words = re.split(r" |(?<=\w)[-_](?=\w)", fold(phrase))
    start, end = r"(?<!\w)" * phrase[0].isspace(), r"(?!\w)" * phrase[-1].isspace()
    pattern = re.compile(start + r"[\W_]{0,8}".join(map(re.escape, words)) + end)

    def condition(value: Any) -> bool:
        text = fold(" ".join(_texts(value)))
        # The second search joins a word that was hyphenated at the end of a line.
        if pattern.search(text) or pattern.search(text.replace("- ", "")):
            return True
        _require_value(text)
        return False

    return condition


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list | tuple):
        for member in value.items() if isinstance(value, dict) else value:
            yield from _texts(member)
    else:
        yield str(value)
