"""Confidences and weights as people and their programs write them."""

import re
import sys
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from folkmoot.errors import InputError
from folkmoot.tables.jsonl import as_text
from folkmoot.tables.row import fold

_NUMBER = re.compile(r"\+?(\d*[.,]?\d+(?:e[-+]?\d{1,3})?)\s?(%?)")
_THOUSANDS = re.compile(r"[1-9]\d{0,2},\d{3}")
# How pandas, R, SQL and Excel write a missing number.
_MISSING = ("", "nan", "na", "n/a", "<na>", "null", "none", "#n/a")


def read_number(values: Mapping[str, Any], column: str, most: float | None = None) -> float | None:
    """The number from 0 to `most` in a row's column, or None if it is missing.

    It may be a percentage or have a decimal comma. 1,500 is refused, since it could be 1.5 or 1500.
    """
    if (text := fold(as_text(values.get(column)))) in _MISSING:
        return None
    if len(text) <= 40 and (found := _NUMBER.fullmatch(text)) and not _THOUSANDS.fullmatch(text):
        number = float(Decimal(found[1].replace(",", ".")).scaleb(-2 if found[2] else 0))
        if number <= (sys.float_info.max if most is None else most):
            return number
    wanted = "0 or more, such as 1.5 or 1500" if most is None else "from 0 to 1, such as 0.8 or 80%"
    raise InputError(f"its {column} is {text[:40]!r}. Give a number {wanted}.")
