"""CSV and TSV. The separator is the one under which the header reads best."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from typing import Any

from folkmoot.errors import InputError
from folkmoot.tables.grid import TOP, find_header, name_columns, read_grid
from folkmoot.tables.row import Layout, Table
from folkmoot.tables.text import MAX_LINE, line_end

_SEPARATORS = ",;\t|"
# In a file of one column nothing is a separator, so a comma in a cell needs no quotes.
_NO_SEPARATOR = "\x1f"


def read_delimited(
    lines: Iterator[str], name: str, wanted: Sequence[str], *, encoding: str, tabs: bool, quotes: bool
) -> Table:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))
    top = list(islice(lines, TOP))
    quoting = csv.QUOTE_MINIMAL if quotes else csv.QUOTE_NONE
    guesses = []
    for separator in ("\t" if tabs else "") + _SEPARATORS:
        rows = _sample(top, delimiter=separator, quoting=quoting, skipinitialspace=True)
        if found := find_header(rows, wanted):
            guesses.append((found, separator, rows[found.place]))
    if not guesses:
        return Table(Layout("csv", encoding=encoding), (), iter(()))
    found, separator, header = max(guesses, key=lambda guess: guess[0].fit)
    dialect = {
        "delimiter": separator if len(header) > 1 else _NO_SEPARATOR,
        "quoting": quoting,
        "skipinitialspace": _sample(top, delimiter=separator, quoting=quoting)[found.place :][:1] != [header],
    }
    columns = name_columns(header, wanted, name)
    body = _rows(chain(top, lines), found.place + 1, name, dialect)
    title = _sample(top, delimiter=separator, quoting=quoting)[: found.place]
    layout = Layout("csv", tuple(header), encoding, separator, line_end(top[0]))
    return Table(layout, columns, read_grid(body, header, columns, name), title)


def _sample(top: list[str], **dialect: Any) -> list[list[str]]:
    rows: list[list[str]] = []
    with suppress(csv.Error):  # the full reading names the row
        rows.extend(csv.reader(top, **dialect))
    return rows


def _rows(
    lines: Iterable[str], skip: int, name: str, dialect: dict[str, Any]
) -> Iterator[tuple[int, list[str], list[str]]]:
    lines = iter(lines)
    number = sum(1 for _ in islice(csv.reader(lines, **dialect), skip))
    try:
        # Without `strict`, one stray quote would silently swallow the rows after it.
        for cells in csv.reader(lines, strict=True, **dialect):
            number += 1
            if dialect["delimiter"] == "\t" and _holds_rows(cells):
                raise InputError(
                    f"{name}, row {number} has a double quote that joins it to the rows below. If quotes are "
                    "plain text in this file, pass --no-quotes. If the cell really has several lines with "
                    "tabs in them, save the file with commas or as JSON Lines."
                )
            yield number, cells, cells
    except csv.Error:
        raise InputError(
            f"{name}, row {number + 1} has a cell that starts with a double quote and does not end with one. "
            "Mend it or, if quotes are plain text in this file, pass --no-quotes."
        ) from None


def _holds_rows(cells: list[str]) -> bool:
    """Whether each line of this row has the tabs of a whole row, as when two stray quotes pair up."""
    first, *others = "\t".join(cells).split("\n")
    tabs = len(cells) - 1
    lines = [line for line in others if line.strip()]
    whole = first.count("\t") == tabs and all(line.count("\t") == tabs for line in lines)
    return whole and any(not line.startswith("\t") for line in lines)
