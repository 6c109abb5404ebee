"""A run's queue as a data frame when the run's own frame is not at hand, and the answers in such a frame."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterable, Sequence
from importlib.util import find_spec
from typing import Any

import narwhals.stable.v2 as nw

from folkmoot.batch.answers import Given
from folkmoot.batch.columns import free_names
from folkmoot.batch.frames import Frame, FrameSource, extended
from folkmoot.errors import ConfigError, InputError
from folkmoot.models import Case
from folkmoot.tables import as_text, fold

_TO_FILL_IN = ("case", "answer", "note")
_LIBRARIES = ("pandas", "polars")


def from_cases(cases: Sequence[Case]) -> Any:
    """What the agents were shown of each case, with empty columns to fill in."""
    rows = [_cells(case) for case in cases]
    names = dict.fromkeys(["text", *[name for row in rows for name in row]])
    table = nw.from_dict(
        {name: _one_type([row.get(name) for row in rows]) for name in names}, backend=_library()
    )
    cells: list[list[Any]] = [[case.id for case in cases], [None] * len(cases), [None] * len(cases)]
    added = zip(free_names(_TO_FILL_IN, names), cells, strict=True)
    return extended(table, {name: (column, nw.String()) for name, column in added})


def _cells(case: Case) -> dict[str, Any]:
    item = case.item
    cells = {option: (item.meanings or {}).get(option) for option in item.compare or ()} | dict(item.data)
    own = {"text": item.text, "options": " | ".join(item.options or ()), "category": item.category}
    own = {name: cell for name, cell in own.items() if cell}
    return own | dict(zip(free_names(cells, own), cells.values(), strict=True))


def _one_type(cells: list[Any]) -> list[Any]:
    """A column of mixed or nested values comes as text, which both libraries can hold."""
    kinds = {type(cell) for cell in cells if cell is not None}
    if kinds in ({int}, {float}, {bool}):
        return cells
    convert = float if kinds == {int, float} else as_text
    return [None if cell is None else convert(cell) for cell in cells]


def _library() -> Any:
    """The one that the program has imported, or else one that is installed."""
    for name in sorted(_LIBRARIES, key=lambda name: name not in sys.modules):
        if find_spec(name):
            return name
    raise ConfigError("A data frame needs pandas or Polars. Install one, or use `queue()`.")


def answers_in(native: Any, source: FrameSource | None, column: str | None) -> list[Given]:
    """The rows of a frame that was filled in. Its columns have the names that `source` gave them, if any."""
    case, answer, note = (
        source.added(_TO_FILL_IN) if source else _added_to(nw.from_native(native).collect_schema())
    )
    frame = Frame(native, wanted := [case, column or answer, note])
    if missing := [name for name in wanted[:2] if name not in frame.columns]:
        raise InputError(
            f"The frame has no column {missing[0]!r}. Fill in the frame from `queue_frame()`, and name "
            "another column of answers with column=."
        )
    return [Given(row.number, *[as_text(row.values.get(name)).strip() for name in wanted]) for row in frame]


def _added_to(columns: Iterable[object]) -> list[str]:
    """Of "answer" and "folkmoot_answer", the longer is the one to fill in, and the other the rows' own."""
    names = sorted(map(str, columns), key=len)
    longest = {re.sub("^(folkmoot )+", "", fold(name)): name for name in names}
    return [longest.get(name, name) for name in _TO_FILL_IN]
