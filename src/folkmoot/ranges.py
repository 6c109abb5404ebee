"""The ranges that numeric settings must lie in. Every such setting is checked here, by pydantic."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, Generic, TypeVar

from folkmoot.errors import ConfigError

if TYPE_CHECKING:
    from pydantic import TypeAdapter

Number = TypeVar("Number", int, float)


class Range(Generic[Number]):
    """The numbers that a setting accepts. Text, booleans, NaN and infinity are never among them.

    Args:
        kind: `int` for whole numbers, or else `float`.
        wanted: Completes the sentence "`name` must be ..." in the error.
        bounds: pydantic's `gt`, `ge`, `lt` and `le`.
    """

    def __init__(self, kind: type[Number], wanted: str, **bounds: float) -> None:
        self._kind: type[Number] = kind
        self._wanted = wanted
        self._constraints: dict[str, Any] = {"strict": True, "allow_inf_nan": False, **bounds}

    def check(self, name: str, value: Number) -> Number:
        """Return the value, or raise a `ConfigError` that says what the setting `name` must be."""
        try:
            return self._adapter.validate_python(value)
        except ValueError:
            raise ConfigError(f"{name} must be {self._wanted}; got {value!r}.") from None

    def check_optional(self, name: str, value: Number | None) -> Number | None:
        """Like `check`, for a setting that may also be None."""
        return None if value is None else self.check(name, value)

    @cached_property
    def _adapter(self) -> TypeAdapter[Number]:
        from pydantic import Field, TypeAdapter  # on first use, so that `--help` does not wait for it

        constrained: Any = Annotated[self._kind, Field(**self._constraints)]
        return TypeAdapter(constrained)


SHARE = Range(float, "a share from 0 to 1, such as 0.05 for 5%", ge=0, le=1)
OPEN_SHARE = Range(float, "a share above 0 and below 1, such as 0.05 for 5%", gt=0, lt=1)
POSITIVE = Range(float, "a number above 0", gt=0)
NON_NEGATIVE = Range(float, "a number of 0 or more", ge=0)
SECONDS = Range(float, "a number of seconds above 0", gt=0)
POSITIVE_INT = Range(int, "a whole number above 0", gt=0)
NON_NEGATIVE_INT = Range(int, "a whole number of 0 or more", ge=0)
