"""Parquet files. Cells keep their types, and a copy keeps the schema of the file that it was read from."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby, islice
from typing import IO, Any, NamedTuple

from folkmoot.errors import InputError
from folkmoot.extras import require
from folkmoot.tables.cells import json_column
from folkmoot.tables.grid import name_columns
from folkmoot.tables.jsonl import as_text
from folkmoot.tables.row import Layout, Row, Table

_BATCH = 5000


class _Place(NamedTuple):
    """Where a row is, so that it can be copied without passing through Python's types."""

    batch: Any
    row: int


def read_parquet(file: IO[bytes], name: str, wanted: Sequence[str]) -> Table:
    with _damage(name) as arrow:
        parquet = require("pyarrow.parquet", "parquet").ParquetFile(file)
    header = tuple(parquet.schema_arrow.names)
    columns = name_columns(header, wanted, name)

    def records() -> Iterator[tuple[Row, Any]]:
        number = 0
        with _damage(name):
            for batch in parquet.iter_batches(_BATCH):
                cells = [
                    json_column(
                        _values(column), single_precision=column.type == arrow.float32(), key=key in wanted
                    )
                    for key, column in zip(columns, batch.columns, strict=True)
                ]
                for place, values in enumerate(zip(*cells, strict=True)):
                    number += 1
                    yield Row(number, dict(zip(columns, values, strict=True))), _Place(batch, place)

    return Table(Layout("parquet", header, schema=parquet.schema_arrow), columns, records())


def write_parquet(
    file: IO[bytes],
    layout: Layout,
    added: Sequence[str],
    rows: Iterable[tuple[Any, Sequence[Any]]],
    numbers: Collection[str],
) -> None:
    """The `added` columns are text but for `numbers`. So are the cells of a file in another format."""
    arrow, parquet = require("pyarrow", "parquet"), require("pyarrow.parquet", "parquet")
    copied = layout.schema is not None and bool(layout.header)
    names = name_columns(layout.header, (), "The input")
    schema = layout.schema if copied else arrow.schema([(name, arrow.string()) for name in names])
    for name in added:
        schema = schema.append(arrow.field(name, arrow.float64() if name in numbers else arrow.string()))
    with parquet.ParquetWriter(file, schema) as writer:
        for _, group in groupby(rows, key=lambda row: id(row[0].batch) if copied else 0):
            while page := list(islice(group, _BATCH)):
                own, more = zip(*page, strict=True)
                if copied:
                    columns = own[0].batch.take([place.row for place in own]).columns
                else:
                    columns = [list(map(as_text, column)) for column in zip(*own, strict=True)]
                writer.write_batch(arrow.record_batch([*columns, *zip(*more, strict=True)], schema=schema))


def _values(column: Any) -> list[Any]:
    """Python's times have no nanoseconds."""
    if getattr(column.type, "unit", None) == "ns":
        arrow, kind = require("pyarrow", "parquet"), column.type
        coarser = arrow.duration("us") if arrow.types.is_duration(kind) else arrow.time64("us")
        column = column.cast(arrow.timestamp("us", kind.tz) if hasattr(kind, "tz") else coarser, safe=False)
    values: list[Any] = column.to_pylist()
    return values


@contextmanager
def _damage(name: str) -> Iterator[Any]:
    arrow = require("pyarrow", "parquet")
    try:
        yield arrow
    except (arrow.ArrowException, OSError):
        raise InputError(f"{name} is a damaged or cut-off Parquet file. Copy or save it again.") from None
