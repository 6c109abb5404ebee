"""What CSV files and sheets have in common: a header somewhere near the top, then rows of cells."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from folkmoot.errors import InputError
from folkmoot.tables.row import Row, fold
from folkmoot.tables.strays import refuse_fence

# How many rows are searched for the header.
TOP = 50


class Header(NamedTuple):
    """A guess at the header. Of two guesses, the one with the greater `fit` is the better.

    `place` counts rows from 0, and `names` is how many of the wanted names the row has.
    """

    fit: tuple[int, ...]
    place: int
    names: int


def find_header(top: Sequence[Sequence[str]], wanted: Sequence[str]) -> Header | None:
    """The first line that is not a title. `wanted` are the column names that the caller knows.

    Every line above the header is dropped, so a line is passed over only on good evidence. A row of data
    can hold a cell such as "text", and that alone never makes it the header.
    """
    names = set(map(fold, wanted))
    lines = [_line(place, row, names) for place, row in enumerate(top) if any(map(str.strip, row))]
    while len(lines) > 1 and _is_remark(lines[0], top[lines[0].place][0]):
        del lines[0]
    if not lines:
        return None
    header = widest = lines[0]
    for number, line in enumerate(lines[1:], 1):
        above, below = lines[number - 1], [len(top[later.place]) for later in lines[number + 1 :]]
        after_gap = line.place > above.place + 1
        if line.width > widest.width:
            widest = line
            # In a file of one column, a cell with commas in it is wider than the header.
            heads_a_table = 2 * sum(cells > 1 for cells in below) >= len(below)
            if heads_a_table and _is_title(header, line, after_gap):
                header = line
        elif after_gap and above is widest and not header.names and line.names == line.width == above.width:
            # The line above is the first of its width and this one holds only names, so neither is data.
            header = line
    alike = sum(len(row) == len(top[header.place]) > 1 for row in top[header.place :])
    return Header((header.names > 0, alike, header.names, header.width), header.place, header.names)


class _Line(NamedTuple):
    """A line near the top of a file: how many cells it fills, and how many of them are wanted names."""

    place: int
    width: int
    names: int


def _line(place: int, row: Sequence[str], names: set[str]) -> _Line:
    # The first cell counts even when it is empty, because pandas gives its index no name.
    width = 1 + sum(1 for cell in row[1:] if cell.strip())
    return _Line(place, width, len(names.intersection(fold(cell) for cell in row if len(cell) < 1000)))


def _is_remark(line: _Line, first_cell: str) -> bool:
    """Whether this is a comment, or the line that tells Excel the separator."""
    return line.width == 1 and not line.names and first_cell.startswith(("# ", "sep="))


def _is_title(line: _Line, wider: _Line, after_gap: bool) -> bool:
    """Whether `line` is a title above `wider`, and not a header that leaves some columns unnamed."""
    if line.names:
        return wider.names > line.names
    return line.width * 2 <= wider.width or wider.names > (0 if after_gap else 1)


def name_columns(header: Sequence[str], wanted: Sequence[str], name: str) -> tuple[str, ...]:
    """A distinct key for each column, with the wanted ones in the caller's spelling."""
    spellings = {fold(column): column for column in wanted}
    columns: dict[str, None] = {}
    for number, cell in enumerate(header, 1):
        key = spellings.get(fold(cell), cell.strip())
        if key in columns and key in wanted:
            raise InputError(f"{name} has two columns named {key!r}. Rename one.")
        while not key or key in columns:
            key = f"{key or 'column'} {number}"
        columns[key] = None
    return tuple(columns)


def read_grid(
    rows: Iterable[tuple[int, Sequence[str], Sequence[Any]]],
    header: Sequence[str],
    columns: Sequence[str],
    name: str,
) -> Iterator[tuple[Row, Any]]:
    """Each of `rows` is a number, the cells as text and the cells as they are.

    Empty rows are left out, and so is the header where it comes again, as it does in joined files.
    """
    width = len(columns)
    unnamed = [column for column, cell in zip(columns, header, strict=True) if not cell.strip()]
    repeated = [cell.strip() for cell in header]
    for number, texts, cells in rows:
        values = [text.strip() for text in texts]
        if not any(values) or (width > 1 and values == repeated):
            continue
        if values[0].startswith(("```", "~~~")) and not any(values[1:]):
            refuse_fence(values[0], f"{name}, row {number}")
        if len(values) != width:
            if any(values[width:]):
                raise InputError(
                    f"{name}, row {number} has more cells than the header's {width}. Name the extra "
                    "column or, if a cell holds the separator, put that cell in double quotes."
                )
            values, cells = (values + [""] * width)[:width], cells[:width]
        named = dict(zip(columns, values, strict=True))
        for column in unnamed:
            if not named[column]:
                del named[column]
        yield Row(number, named), cells
