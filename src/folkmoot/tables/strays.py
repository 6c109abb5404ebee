"""Lines that people leave in a table, and that would pass for rows: code fences and totals."""

import re
from collections.abc import Collection

from folkmoot.errors import InputError

_FENCE = re.compile(r"(?:```+|~~~+) ?[\w+-]*")
_TOTAL = re.compile(
    r"(?:grand |sub[- ]?)?(?:totals?|totaal|totale|sum|summe|gesamt(?:summe)?|合计|总计|合計) ?:?",
    re.IGNORECASE,
)
# A figure may have a unit or a currency's code beside it, but no longer word.
_WORD = re.compile(r"[^\W\d_]{4}")


def refuse_fence(line: str, where: str) -> None:
    """A chat's own words often follow the closing fence, so it is not enough to skip the fences."""
    if _FENCE.fullmatch(line.strip()):
        raise InputError(
            f"{where} is a Markdown code fence ({line.strip()[:20]}). Delete the fences and all that is "
            "outside them."
        )


def is_total(name: str, cells: Collection[object]) -> bool:
    """Whether a row is called "Total", or the like, and has only figures in its other cells."""
    if not _TOTAL.fullmatch(name):
        return False
    others = " ".join(text for cell in cells if cell is not None and (text := str(cell).strip()) != name)
    return any(map(str.isdigit, others)) and not _WORD.search(others)
