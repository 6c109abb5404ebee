"""The one reader for files of rows: CSV, TSV, JSON Lines, Parquet and xlsx."""

from folkmoot.tables.jsonl import as_text
from folkmoot.tables.reader import open_table, read_rows
from folkmoot.tables.row import Layout, Reading, Row, Table, fold

__all__ = ["Layout", "Reading", "Row", "Table", "as_text", "fold", "open_table", "read_rows"]
