"""An item: what is to be decided."""

from __future__ import annotations

import math
import re
import uuid
from collections.abc import Iterable, Mapping
from typing import Any

from pydantic import (
    Field,
    ValidationInfo,
    field_validator,
)
from pydantic_core import PydanticSerializationError, from_json, to_json

from folkmoot.models.base import (
    MAX_DATA_BYTES,
    MAX_DATA_DEPTH,
    GivenOptions,
    Name,
    Options,
    Text,
    Value,
    as_word,
    category_key,
    normalise,
    options_and_meanings,
)


class Item(Value):
    """What is to be decided. Without options of its own or from its task, it asks for an open answer.

    `options` may be a mapping to their meanings, which are then kept in `meanings`. `private` is like
    `data`, but only rules and reviewers see it, never an agent. A case keeps the part of it that rules read.
    `compare` lists the options that are rival answers, whose meanings are their texts. Each agent sees those
    in its own order, under neutral names.
    """

    id: Name = Field(default_factory=lambda: uuid.uuid4().hex)
    text: Text
    options: Options | None = None
    meanings: dict[str, Text] | None = None
    compare: Options | None = None
    task: Name | None = None
    category: Name | None = None
    data: dict[str, Any] = Field(default_factory=dict)
    private: dict[str, Any] | None = None
    urgency: int = Field(default=0, ge=-1000, le=1000)

    def __init__(
        self,
        id: str | int | None = None,
        text: str | None = None,
        options: GivenOptions | None = None,
        category: str | None = None,
        data: Mapping[str, Any] | None = None,
        **more: Any,
    ) -> None:
        more.update(options_and_meanings(options), text=text, category=category)
        if id is not None:
            more["id"] = id if isinstance(id, (str, bool)) else as_word(id)
        if data is not None:
            more["data"] = data
        self._validate(more)

    @field_validator("compare")
    @classmethod
    def _among_options(cls, compare: tuple[str, ...] | None, info: ValidationInfo) -> tuple[str, ...] | None:
        others = set(options := info.data.get("options") or ()) - set(compare or ())
        if compare and not set(compare) <= set(options):
            raise ValueError("list only the item's own options, given as a mapping to their texts")
        if compare and any(re.fullmatch(r"response \d+", normalise(option)) for option in others):
            raise ValueError('agents see the answers as "Response 1" and so on; rename the other options')
        return compare

    @field_validator("data", "private")
    @classmethod
    def _as_stored(cls, data: dict[str, Any] | None) -> dict[str, Any] | None:
        """Agents see the data as JSON gives it back, so a resumed case sees what a fresh one does."""
        if not data:
            return data
        _check_json(data.values(), MAX_DATA_DEPTH)
        try:
            encoded = to_json(data, fallback=_from_numpy)
        except (PydanticSerializationError, TypeError):
            raise ValueError("use only text, numbers, dates, lists and dicts") from None
        if len(encoded) > MAX_DATA_BYTES:
            raise ValueError(f"over {MAX_DATA_BYTES:,} bytes as JSON; send only what the agents need")
        stored: dict[str, Any] = from_json(encoded)
        return stored

    def key(self, position: str) -> str:
        """Two positions on this item are the same when their keys are equal."""
        return position if self.options else normalise(position)

    def match(self, position: str) -> str | None:
        """The option that `position` spells, or None if it spells none or several."""
        if not self.options or position in self.options:
            return position
        wanted = normalise(position)
        found = [option for option in self.options if normalise(option) == wanted]
        return found[0] if len(found) == 1 else None

    def same_as(self, other: Item) -> bool:
        """Whether both ask the same question. The order of options makes no difference."""
        if set(self.options or ()) != set(other.options or ()):
            return False
        if set(self.compare or ()) != set(other.compare or ()):
            return False
        if (self.text, self.task, self.meanings) != (other.text, other.task, other.meanings):
            return False
        if self.private and other.private:  # a stored item has only the private fields that rules read
            shared = self.private.keys() & other.private.keys()
            if not all(_same(self.private[name], other.private[name]) for name in shared):
                return False
        return category_key(self.category) == category_key(other.category) and _same(self.data, other.data)


def _same(one: Any, other: Any) -> bool:
    """Equality as JSON has it, where true is not 1."""
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(_same(one[key], other[key]) for key in one)
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(_same, one, other))
    return bool(one == other) and isinstance(one, bool) == isinstance(other, bool)


def _from_numpy(value: Any) -> Any:
    """The plain number or list in a NumPy scalar or array."""
    if getattr(getattr(value, "dtype", None), "kind", "-") not in "biufU":
        raise TypeError
    _check_json([plain := value.tolist()], MAX_DATA_DEPTH)
    return plain


def _check_json(values: Iterable[object], depth: int) -> None:
    if depth == 0:
        raise ValueError(f"nested more than {MAX_DATA_DEPTH} deep; flatten it")
    for value in values:
        if isinstance(value, dict):
            _check_json(value.values(), depth - 1)
        elif isinstance(value, (list, tuple)):
            _check_json(value, depth - 1)
        elif isinstance(value, float) and not math.isfinite(value):
            raise ValueError("NaN and infinity cannot be stored; use None or text")
