"""Rows and tables, whatever the format of their file."""

import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

Format = Literal["csv", "jsonl", "parquet", "xlsx"]


def fold(name: str) -> str:
    """The form in which names are compared: letter case, width and spacing make no difference."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split())


class Row(NamedTuple):
    """`number` is the line or row as an editor shows it, counted from 1."""

    number: int
    values: Mapping[str, Any]


@dataclass(frozen=True)
class Reading:
    """What a user can say about a file that cannot be told from the file itself."""

    encoding: str | None = None
    sheet: str | None = None
    quotes: bool = True


@dataclass(frozen=True)
class Layout:
    """All that it takes to write another file like this one. `header` is as it was typed.

    `schema` is the Arrow schema of a Parquet file. `title` has rows to write above the header.
    """

    format: Format
    header: tuple[str, ...] = ()
    encoding: str = "utf-8"
    separator: str = ","
    newline: str = "\n"
    sheet: str = "Sheet1"
    schema: Any = None
    title: Sequence[Sequence[str]] = ()


@dataclass(frozen=True)
class Table:
    """An open file. `records` pairs each row with its cells as the file has them, and runs once.

    `columns` are the keys of each row's values. JSON Lines has no header, so there it is empty.
    `title` has the rows above the header.
    """

    layout: Layout
    columns: tuple[str, ...]
    records: Iterator[tuple[Row, Any]]
    title: Sequence[Sequence[str]] = ()

    def __iter__(self) -> Iterator[Row]:
        return (row for row, _ in self.records)


class Form(NamedTuple):
    """How to set out a workbook that a person fills in.

    `widths` are in characters. `choices` has, for each row below the header, what to offer in `column`,
    which counts from 1.
    """

    widths: Sequence[int]
    column: int
    choices: Sequence[Sequence[str]]
