"""Tell a row that was only saved again from one that really changed."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Mapping
from typing import Any, Literal

from folkmoot.models import Item, category_key
from folkmoot.tables import fold

Difference = Literal["spelling", "columns", "content"]

_NUMBER = re.compile(r"([-+]?)(\d+)(?:[.,](\d+))?")
_GROUPED = re.compile(r"[-+]?\d{1,3}(?:(,)\d{3}(?:,\d{3})*\.|(\.)\d{3}(?:\.\d{3})*,)\d+")
# "12.000" is twelve or twelve thousand, so it equals only itself.
_AMBIGUOUS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_ISO_DATE = re.compile(r"(\d{4})[-/](\d\d)[-/](\d\d)(?:[ T]00:00(?::00)?)?")
_LOCAL_DATE = re.compile(r"(\d\d?)[./](\d\d?)[./](\d{4}|\d\d)")
# The row numbers that pandas saves. Rows stored by the first release have them among their data.
_ROW_NUMBERS = re.compile(r"column 1|unnamed: 0.*")


def difference(old: Item, new: Item) -> Difference:
    """The most that differs between a row as it was stored and as it is now.

    "spelling" is nothing, or what saving a file does to numbers, dates and spacing. "columns" is a column
    that was added, removed, renamed or hidden from agents, while all other cells stayed the same.
    """
    if (old.task, old.meanings, set(old.options or ())) != (new.task, new.meanings, set(new.options or ())):
        return "content"
    if set(old.compare or ()) != set(new.compare or ()):
        return "content"
    categories = {category_key(old.category), category_key(new.category)}
    if len(categories - {""}) > 1 or not same_value(old.text, new.text):
        return "content"
    was, now = cells(old), cells(new)
    if not all(same_value(was[column], now[column]) for column in was.keys() & now.keys()):
        return "content"
    seen_before, seen_now = _filled(old.data), _filled(new.data)
    removed = {was[column] for column in seen_before - now.keys() if not _ROW_NUMBERS.fullmatch(column)}
    added = {now[column] for column in seen_now - was.keys()}
    if added and not removed <= added:  # a column may have been renamed and edited
        return "content"
    moved = (seen_before ^ seen_now) & was.keys() & now.keys()
    return "columns" if removed or added or moved or len(categories) > 1 else "spelling"


def cells(item: Item) -> dict[str, str]:
    """The item's data and private data, with names and values in the form in which they are compared."""
    found: dict[str, str] = {}
    for name, value in sorted({**item.data, **(item.private or {})}.items()):
        found[name if fold(name) in found else fold(name)] = plain(value)
    return found


def plain(value: Any) -> str:
    """One spelling for a value, so that "20.00", "20" and 20.0 are equal, as are "TRUE" and true."""
    if isinstance(value, Mapping):
        return repr(sorted((key, plain(inner)) for key, inner in value.items()))
    if isinstance(value, list):
        return repr([plain(inner) for inner in value])
    text = "" if value is None else " ".join(unicodedata.normalize("NFC", str(value)).split())
    if text.lower() in ("true", "false"):
        return text.lower()
    if grouped := _GROUPED.fullmatch(text):
        text = text.replace(grouped[1] or grouped[2], "")
    if (number := _NUMBER.fullmatch(text)) and not _AMBIGUOUS.fullmatch(text):
        sign, whole, fraction = number.groups("")
        return f"{sign.strip('+')}{whole.lstrip('0') or 0}.{fraction.rstrip('0')}".rstrip(".")
    return "-".join(date.groups()) if (date := _ISO_DATE.fullmatch(text)) else text


def same_value(one: Any, other: Any) -> bool:
    if one == other and type(one) is type(other) is str:
        return True
    one, other = plain(one), plain(other)
    return one == other or _same_day(one, other) or _same_day(other, one)


def _same_day(iso: str, local: str) -> bool:
    """A spreadsheet saves 2026-01-31 as 31/01/2026 or 1/31/26, depending on the country."""
    if not ((first := _ISO_DATE.fullmatch(iso)) and (second := _LOCAL_DATE.fullmatch(local))):
        return False
    year, month, day = first.groups()
    return year.endswith(second[3]) and {int(month), int(day)} == {int(second[1]), int(second[2])}


def _filled(data: Mapping[str, Any]) -> set[str]:
    return {fold(name) for name, value in data.items() if plain(value)}
