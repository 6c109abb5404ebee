"""The typed cells of data frames and Parquet files, as the values that JSON has."""

import math
from collections.abc import Mapping
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any

from folkmoot.errors import InputError
from folkmoot.models import MAX_DATA_DEPTH


def json_cell(value: Any, depth: int = MAX_DATA_DEPTH) -> Any:
    """Every kind of missing value becomes None, and a date its ISO form. Numbers stay numbers."""
    if value is None or type(value) in (str, int, bool):
        return value
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None if math.isnan(value) else str(float(value))
    if type(value).__name__ in ("NAType", "NaTType"):  # of pandas, which need not be installed
        return None
    if isinstance(value, datetime) and value.time() == time() and value.tzinfo is None:
        return date.isoformat(value)
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, Decimal):
        return (
            json_cell(float(value)) if value.is_nan() or Decimal(str(float(value))) == value else str(value)
        )
    if isinstance(value, bytes):
        return f"({len(value):,} bytes)"
    if not depth:
        raise InputError(f"A cell is nested more than {MAX_DATA_DEPTH} deep. Flatten it.")
    if hasattr(value, "tolist"):  # a NumPy scalar or array
        return json_cell(_from_numpy(value), depth - 1)
    if isinstance(value, Mapping):
        return {str(key): json_cell(inner, depth - 1) for key, inner in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        ordered = value if isinstance(value, list | tuple) else sorted(value, key=str)
        return [json_cell(inner, depth - 1) for inner in ordered]
    return str(value)


def json_column(values: list[Any], *, single_precision: bool = False, key: bool = False) -> list[Any]:
    """A column's cells. A `key` such as an id is 7 and not 7.0, which a missing value makes it in pandas."""
    if single_precision:  # or else 0.1 would read as 0.10000000149011612
        import numpy as np

        values = [np.float32(value) if isinstance(value, float) else value for value in values]
    cells = list(map(json_cell, values))
    return [int(c) if isinstance(c, float) and c.is_integer() else c for c in cells] if key else cells


def _from_numpy(value: Any) -> Any:
    kind = getattr(getattr(value, "dtype", None), "kind", "")
    if kind == "f" and not value.ndim:
        return float(str(value))
    return (value.astype(f"{value.dtype.char}8[us]") if kind in ("M", "m") else value).tolist()
