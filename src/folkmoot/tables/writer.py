"""Write a table like one that was read: whole or not at all, and with no cell that runs as a formula."""

import csv
import gzip
import io
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from folkmoot.errors import InputError
from folkmoot.outputs import replacing
from folkmoot.tables.jsonl import as_text
from folkmoot.tables.reader import FORMATS, suffix
from folkmoot.tables.row import Form, Layout

_FORMULA = re.compile(r"[\t\r]|\s*[-+=@\uff0d\uff0b\uff1d\uff20]")
_NUMBER = re.compile(r"\s*[-+]\d[\d.,]*(?:[eE][-+]?\d+)?%?\s*")


def layout_for(path: Path, like: Layout) -> Layout:
    """`like`, unless the name of the file asks for another format."""
    ending = suffix(path)
    if FORMATS.get(ending, like.format) != like.format:
        # Without a byte-order mark, Excel misreads all but ASCII.
        encoding = "utf-8-sig" if FORMATS[ending] == "csv" else "utf-8"
        like = Layout(FORMATS[ending], like.header, encoding)
    return replace(like, separator="\t") if ending == ".tsv" else like


def write_table(
    path: Path,
    holds: str,
    layout: Layout,
    added: Sequence[str],
    rows: Iterable[tuple[Any, Sequence[Any]]],
    form: Form | None = None,
    numbers: Collection[str] = (),
) -> None:
    """Each row is its own cells, as `Table.records` has them, and a value for each `added` column.

    For JSON Lines the first is a line or a mapping. `holds` says what the file is, as for `replacing`.
    `numbers` are the added columns that do not hold text, for a format that has types.
    """
    try:
        with replacing(path, holds) as file, ExitStack() as stack:
            if layout.format == "xlsx":
                from folkmoot.tables.xlsx import write_xlsx

                write_xlsx(file, layout.sheet, _grid(layout, added, rows), form, len(layout.title) + 2)
                return
            if layout.format == "parquet":
                from folkmoot.tables.parquet import write_parquet

                write_parquet(file, layout, added, rows, numbers)
                return
            zipped = path.name.lower().endswith(".gz")
            stream = stack.enter_context(gzip.GzipFile("", "wb", 6, file, mtime=0)) if zipped else file
            text = io.TextIOWrapper(stream, layout.encoding, errors="backslashreplace", newline="")
            stack.callback(text.detach)
            if layout.format == "jsonl":
                text.writelines(_line(own, added, more) + layout.newline for own, more in rows)
            else:
                _write_csv(text, layout, _grid(layout, added, rows))
    except OSError as error:
        raise InputError(
            f"{path} cannot be written: {error.strerror}. Check the path, and that no program has it open."
        ) from None


def _grid(
    layout: Layout, added: Sequence[str], rows: Iterable[tuple[Any, Sequence[Any]]]
) -> Iterator[list[Any]]:
    width = len(layout.header)
    yield from map(list, layout.title)
    yield [*layout.header, *added]
    for own, more in rows:
        yield [*own, *[None] * (width - len(own)), *more]


def _write_csv(text: io.TextIOWrapper, layout: Layout, rows: Iterable[list[Any]]) -> None:
    class Lines:
        """The csv module quotes only the line ends that it writes itself, so it is told to write both."""

        def write(self, line: str) -> int:
            return text.write(line[:-2] + layout.newline)

    csv.writer(Lines(), delimiter=layout.separator).writerows([_inert(cell) for cell in row] for row in rows)


def _inert(cell: object) -> object:
    if isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell):
        return f"'{cell}"
    return cell


def _line(own: str | Mapping[str, Any], added: Sequence[str], values: Sequence[Any]) -> str:
    """A line is extended, not parsed and written again, so that its numbers keep all their digits."""
    more = dict(zip(added, values, strict=True))
    if not isinstance(own, str):
        return as_text({**own, **more})
    start = own.strip()[:-1].rstrip()
    return f"{start}{'' if start == '{' else ','}{as_text(more)[1:]}"
