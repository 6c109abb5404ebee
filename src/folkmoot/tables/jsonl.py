"""JSON Lines: one object on each line."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any

from folkmoot.errors import InputError
from folkmoot.tables.row import Row, fold
from folkmoot.tables.strays import refuse_fence

_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    if len(found) < len(pairs):
        raise ValueError("an object has the same key twice")
    return found


# Python writes a missing number as NaN. Infinity is kept as text, since JSON has no number for it.
_decode = json.JSONDecoder(
    object_pairs_hook=_object, parse_constant=lambda word: None if word == "NaN" else word
).decode


def parse_json(text: str) -> Any:
    """JSON as people's programs write it. Integers keep every digit. A fault is a `ValueError`."""
    try:
        found = _decode(text)
        if _SURROGATE.search(text):
            json.dumps(found, ensure_ascii=False).encode()
    except json.JSONDecodeError as error:
        raise ValueError(f"{error.msg.removesuffix(' at')} at character {error.pos + 1}") from None
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    except UnicodeError:
        raise ValueError("it has half of a surrogate pair, as when an emoji is cut in two") from None
    return found


def as_text(value: object) -> str:
    """A cell as text: "" for a missing value, and JSON for a number, list or object."""
    if isinstance(value, str):
        return value
    return "" if value is None else json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _is_column(value: object) -> bool:
    """Whether this maps row numbers to cells, which is how pandas saves a column by default."""
    return isinstance(value, dict) and bool(value) and all(map(str.isdecimal, value))


def read_jsonl(lines: Iterable[str], name: str, wanted: Sequence[str]) -> Iterator[tuple[Row, str]]:
    spellings = {fold(column): column for column in wanted}

    @lru_cache(1024)
    def spell(key: str) -> str:
        return spellings.get(fold(key), key)

    for number, line in enumerate(lines, 1):
        if line.isspace():
            continue
        if line.lstrip().startswith("["):
            raise InputError(
                f"{name}, line {number} is not a JSON object but a list. Put one object on each line, as "
                "`jq -c '.[]'` does, or pandas with to_json(orient='records', lines=True)."
            )
        try:
            found = parse_json(line)
        except ValueError as error:
            refuse_fence(line, f"{name}, line {number}")
            raise InputError(
                f"{name}, line {number} is not JSON ({error}). Put one whole object on each line."
            ) from None
        if not isinstance(found, dict):
            raise InputError(f"{name}, line {number} is not a JSON object. Put one object on each line.")
        if found and all(map(_is_column, found.values())):
            raise InputError(
                f"{name}, line {number} holds a whole data frame, column by column. Save it with "
                "to_json(orient='records', lines=True), which puts one row on each line."
            )
        values = {spell(key): value for key, value in found.items()} if wanted else found
        if len(values) < len(found):
            raise InputError(f"{name}, line {number} has two keys that differ only in spelling. Rename one.")
        yield Row(number, values), line
