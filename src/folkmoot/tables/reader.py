"""Open a file, gzipped or not, and hand it to the reader of its format."""

import codecs
import gzip
import io
import os
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

from folkmoot.errors import InputError
from folkmoot.tables.delimited import read_delimited
from folkmoot.tables.jsonl import read_jsonl
from folkmoot.tables.row import Format, Layout, Reading, Row, Table
from folkmoot.tables.strays import refuse_fence
from folkmoot.tables.text import line_end, read_lines

_GZIP, _ZIP, _PARQUET = b"\x1f\x8b", b"PK\x03\x04", b"PAR1\x15"
# Files that are not read, by their first bytes.
_OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an old or encrypted workbook. Save it as .xlsx with no password",
    _PARQUET: "a gzipped Parquet file. Unpack it",
    b"SQLite format 3\0": "a SQLite database. Export its rows as CSV or JSON Lines",
    _ZIP: "a gzipped workbook or zip archive. Unpack it",
}
_MARKS = {codecs.BOM_UTF8: "utf-8-sig", codecs.BOM_UTF16_LE: "utf-16", codecs.BOM_UTF16_BE: "utf-16"}
FORMATS: dict[str, Format] = {
    ".csv": "csv",
    ".tsv": "csv",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".parquet": "parquet",
    ".xlsx": "xlsx",
}


def read_rows(
    path: str | os.PathLike[str], columns: Sequence[str] = (), reading: Reading | None = None
) -> Iterator[Row]:
    """Stream the rows of a file. See `open_table`."""
    with open_table(path, columns, reading) as table:
        yield from table


@contextmanager
def open_table(
    path: str | os.PathLike[str], columns: Sequence[str] = (), reading: Reading | None = None
) -> Iterator[Table]:
    """Open a CSV, TSV, JSON Lines, Parquet or xlsx file. Any fault is an `InputError` that names the file.

    `columns` are the names that the caller knows, beginning with one that it requires. They are found in any
    letter case and come back in the caller's spelling. They tell the header from a title above it, and a
    workbook's table from its other sheets.
    Cells of CSV and xlsx files are text without the spaces around it, and "" when empty.
    """
    with _faults(path):
        file = Path(path).open("rb")  # noqa: SIM115 (the caller's own errors must not pass for this file's)
    with file:
        with _faults(path):
            table = _read(file, Path(path), columns, reading or Reading())
        yield replace(table, records=_guarded(table.records, path))


def suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _read(file: io.BufferedReader, path: Path, columns: Sequence[str], reading: Reading) -> Table:
    name = str(path)
    if file.peek(4).startswith(_ZIP):
        from folkmoot.tables.xlsx import read_xlsx

        return read_xlsx(file, name, columns, reading.sheet)
    if file.peek(5).startswith(_PARQUET):
        from folkmoot.tables.parquet import read_parquet

        return read_parquet(file, name, columns)
    stream = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(_GZIP) else file
    start = stream.peek(16)
    if other := next((words for mark, words in _OTHER_FORMATS.items() if start.startswith(mark)), None):
        raise InputError(f"{name} is {other}.")
    encoding = next((e for mark, e in _MARKS.items() if start.startswith(mark)), reading.encoding or "utf-8")
    try:
        text = io.TextIOWrapper(stream, encoding, errors="surrogateescape", newline="")
    except LookupError:
        raise InputError(f"{encoding!r} is not an encoding. Give one such as utf-8 or cp1252.") from None
    lines = read_lines(text, name)
    top = []
    for line in lines:
        top.append(line)
        if not line.isspace():
            break
    first, lines = "".join(top[-1:]), chain(top, lines)
    refuse_fence(first, f"{name}, line {len(top)}")
    looks = "jsonl" if first.lstrip().startswith(("{", "[")) else "csv"
    if FORMATS.get(suffix(path), looks) == "jsonl":
        layout = Layout("jsonl", encoding=encoding, newline=line_end(first))
        return Table(layout, (), read_jsonl(lines, name, columns))
    tabs = suffix(path) == ".tsv"
    return read_delimited(lines, name, columns, encoding=encoding, tabs=tabs, quotes=reading.quotes)


def _guarded(records: Iterator[tuple[Row, Any]], path: object) -> Iterator[tuple[Row, Any]]:
    with _faults(path):
        yield from records


@contextmanager
def _faults(path: object) -> Iterator[None]:
    try:
        yield
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise InputError(f"{path} is a damaged or cut-off gzip file. Copy or compress it again.") from None
    except UnicodeError:
        raise InputError(f"{path} is cut off or in another encoding. Name that with --encoding.") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check the path.") from None
