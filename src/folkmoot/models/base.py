"""The limits, types and base class of the shared values, and how words are compared."""

from __future__ import annotations

import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from typing import Annotated, Any, Literal, ParamSpec, Self, TypeVar, cast

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    GetCoreSchemaHandler,
    StringConstraints,
    ValidationError,
)
from pydantic_core import CoreSchema

from folkmoot.errors import InputError

P = ParamSpec("P")
V = TypeVar("V", bound="Value")

MAX_NAME = 256
MAX_TEXT = 2_000_000
MAX_DATA_BYTES = 2_000_000
MAX_DATA_DEPTH = 32
MAX_OPTIONS = 1_000
MAX_POSITION = 2_000
MAX_ROUNDS = 10

Status = Literal["pending", "decided", "review", "resolved", "cancelled", "expired"]
BallotState = Literal["voted", "abstained", "failed", "skipped"]
Recheck = Literal["sample", "second"]
# By its status, the standing of a case that has its decision and is in the queue for one more answer.
RECHECKED = {"decided": "decided_recheck", "resolved": "resolved_recheck"}
Alignment = Literal["aligned", "partial", "conflict"]
DebateEnd = Literal["agreed", "settled", "rounds", "time", "spend", "failed"]

Name = Annotated[str, StringConstraints(min_length=1, max_length=MAX_NAME, pattern=r"^[^\x00-\x1f\x7f]+$")]
Position = Annotated[str, StringConstraints(max_length=MAX_POSITION, pattern=r"\S")]
Text = Annotated[str, StringConstraints(max_length=MAX_TEXT)]
Share = Annotated[float, Field(ge=0, le=1, allow_inf_nan=False)]

_NUMBER = re.compile(r"([-+]?)([1-9]\d{0,2}(?:,\d{3})+|\d+)(?:\.(\d+))?")
_NARROW = {wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF5F)}


def normalise(answer: str) -> str:
    """The form in which open answers are compared: "Paris." is "paris", and "1,200.50" is "1200.5"."""
    # Only full-width forms are folded: NFKC on the whole would turn ten squared into 102.
    text = " ".join(unicodedata.normalize("NFC", answer.translate(_NARROW)).casefold().split())
    text = text.rstrip(".!\u3002").strip("\"'`\u201c\u201d ").rstrip(".") or text
    if number := _NUMBER.fullmatch(text):
        sign, whole, fraction = number.groups("")
        return f"{sign.strip('+')}{whole.replace(',', '')}.{fraction.rstrip('0')}".rstrip(".")
    return text


def category_key(category: str | None) -> str:
    """The form in which categories are compared, so that "Refund" and "refund" are one. None gives ""."""
    return _category_key(category) if category else ""


_category_key = lru_cache(10_000)(normalise)


def _distinct(options: tuple[str, ...]) -> tuple[str, ...]:
    if len(set(options)) < len(options):
        raise ValueError("an option is listed twice; list each once")
    return options


Options = Annotated[
    tuple[Position, ...], Field(min_length=2, max_length=MAX_OPTIONS), AfterValidator(_distinct)
]


# Options as a program may give them. Numbers and booleans are kept as text.
GivenOptions = Iterable[str | float] | Mapping[Any, str]


def as_word(value: Any) -> Any:
    """A number or a boolean, NumPy's included, as the text that JSON has for it. All else is unchanged."""
    if value is None or isinstance(value, str):
        return value
    plain = value.item() if getattr(value, "ndim", None) == 0 else value
    if isinstance(plain, int):
        return str(plain).lower() if isinstance(plain, bool) else str(int(plain))
    return str(value).removesuffix(".0") if isinstance(plain, float) and math.isfinite(plain) else value


def options_and_meanings(options: GivenOptions | None) -> dict[str, Any]:
    """The fields for options that are given as a list, or as a mapping to their meanings."""
    if isinstance(options, (list, tuple, range)) or getattr(options, "ndim", None) == 1:
        words = tuple(cast("Any", options))
        return {"options": words if set(map(type, words)) == {str} else tuple(map(as_word, words))}
    if isinstance(options, Mapping):
        meanings = {as_word(option): meaning for option, meaning in options.items() if meaning}
        return {"options": tuple(map(as_word, options)), "meanings": meanings or None}
    return {"options": options}


class Value(BaseModel):
    """A frozen value that refuses unknown fields and reports bad ones as `InputError`."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    def __init__(self, /, **fields: Any) -> None:
        self._validate(fields)

    def _validate(self, fields: dict[str, Any]) -> None:
        """Fill in a new value. Passing `fields` on as keywords would cost as much as validating them."""
        try:
            self.__pydantic_validator__.validate_python(fields, self_instance=self)
        except ValidationError as error:
            raise InputError.from_validation(error) from None

    @classmethod
    def __get_pydantic_core_schema__(
        cls, source: type[BaseModel], handler: GetCoreSchemaHandler, /
    ) -> CoreSchema:
        """Validate JSON and nested values without `__init__`, so that each error keeps its exact location."""
        schema = handler(source)
        model: Any = handler.resolve_ref_schema(schema)
        while model["type"] != "model":  # each model validator wraps the model's own schema
            model = model["schema"]
        model["custom_init"] = False
        return schema

    def replace(self, **fields: Any) -> Self:
        """A copy with these fields changed. The new values are not validated."""
        given, private = self.__pydantic_fields_set__, self.__pydantic_private__
        if not given.issuperset(fields):
            given = given.union(fields)
        return _assemble(type(self), self.__dict__ | fields, given, private and dict(private))


def unchecked(model: Callable[P, V]) -> Callable[P, V]:
    """A constructor that skips validation, for values that are made for every case from valid parts.

    It takes keywords only, and the model must have no default factory and no private attribute.
    """
    cls = cast("type[V]", model)
    defaults = {name: field.default for name, field in cls.model_fields.items()}
    given = set(defaults)

    def make(**fields: Any) -> V:
        return _assemble(cls, defaults | fields, given, None)

    return cast("Callable[P, V]", make)


_set_fields, _set_given, _set_extra, _set_private = (
    vars(BaseModel)[slot].__set__
    for slot in ("__dict__", "__pydantic_fields_set__", "__pydantic_extra__", "__pydantic_private__")
)


def _assemble(cls: type[V], fields: dict[str, Any], given: set[str], private: dict[str, Any] | None) -> V:
    """What `model_construct` does, in a fifth of the time. Values are frozen, so they can share `given`."""
    value = object.__new__(cls)
    _set_fields(value, fields)
    _set_given(value, given)
    _set_extra(value, None)
    _set_private(value, private)
    return value
