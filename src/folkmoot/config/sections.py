"""A TOML table as a call: its keys are checked against the signature of what it builds."""

from __future__ import annotations

import difflib
import inspect
import pkgutil
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, get_args, get_origin

from pydantic import ConfigDict, TypeAdapter, ValidationError
from pydantic_core import to_json

from folkmoot.errors import ConfigError, InputError
from folkmoot.masking import is_secret_key


@dataclass(frozen=True)
class Table:
    """A checked table. `place` names the file and the table, for messages."""

    place: str
    factory: Callable[..., Any]
    values: Mapping[str, Any]

    def without_key(self) -> Table:
        if "api_key_env" in self.values or getattr(self.factory, "vendor_key_env", None):
            return replace(self, values={**self.values, "api_key": "none"})
        return self

    def build(self) -> Any:
        try:
            return self.factory(**self.values)
        except InputError as error:
            raise ConfigError(f"{self.place}: {error}") from error.__cause__


def read_kind(place: str, kinds: Mapping[str, str], values: Mapping[str, Any], folder: Path) -> Table:
    """A table whose `kind` picks what it builds."""
    kind = values.get("kind")
    if not isinstance(kind, str):
        raise ConfigError(f"{place}: add kind, as one of: {', '.join(kinds)}.")
    if kind not in kinds:
        raise ConfigError(f"{place}: unknown kind {kind!r}. {_hint(kind, kinds)}")
    rest = {key: value for key, value in values.items() if key != "kind"}
    return read_table(place, kinds[kind], rest, folder)


def read_table(place: str, target: str, values: Mapping[str, Any], folder: Path) -> Table:
    """A table that builds `target`, a "module:name". A parameter named `folder` gets the config's folder."""
    factory = pkgutil.resolve_name(target)
    parameters = _parameters(factory)
    settable = {name: parameters[name] for name in parameters if name not in ("folder", "api_key", "secret")}
    headers = values.get("headers")
    for key in (*values, *(headers if isinstance(headers, dict) else ())):
        if (
            is_secret_key(key)
            and key not in settable
            and not difflib.get_close_matches(key, settable, 1, 0.85)
        ):
            variable = "secret_env" if "secret_env" in settable else "api_key_env"
            raise ConfigError(
                f"{place}: {key!r} would keep a secret in the file. "
                f'Put it in an environment variable, and name that with {variable} = "NAME".'
            )
    check_values(place, values, {name: parameter.annotation for name, parameter in settable.items()})
    for name, parameter in settable.items():
        if parameter.default is parameter.empty and name not in values:
            raise ConfigError(f"{place}: the key {name!r} is missing; add it.")
    return Table(place, factory, {**values, "folder": folder} if "folder" in parameters else values)


def check_values(place: str, values: Mapping[str, Any], types: Mapping[str, Any]) -> None:
    for key, value in values.items():
        if key not in types:
            raise ConfigError(f"{place}: unknown key {key!r}. {_hint(key, types)}")
        try:
            # As JSON, so that a list passes for a tuple while "3" and true do not pass for numbers.
            _adapter(types[key]).validate_json(to_json(value), strict=True)
        except ValidationError as error:
            problem = error.errors()[0]["msg"].replace("an object", "a table")
            raise ConfigError(f"{place}: {key}: {problem}.") from None


@cache
def _adapter(annotation: Any) -> TypeAdapter[Any]:
    if annotation is inspect.Parameter.empty:
        annotation = Any
    elif get_origin(annotation) in (Iterable, Collection):  # pydantic would check these only when iterated.
        annotation = list.__class_getitem__(get_args(annotation))
    return TypeAdapter(annotation, config=ConfigDict(arbitrary_types_allowed=True))


def _parameters(factory: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    """The factory's parameters, with the keyword-only ones that `**options` hands on to a base class."""
    found: dict[str, inspect.Parameter] = {}
    for owner in getattr(factory, "__mro__", [factory]):
        parameters = inspect.signature(owner, eval_str=True).parameters.values()
        for parameter in parameters:
            own = owner is factory and parameter.kind is parameter.POSITIONAL_OR_KEYWORD
            if own or parameter.kind is parameter.KEYWORD_ONLY:
                found.setdefault(parameter.name, parameter)
        if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters):
            break
    return found


def _hint(word: str, known: Collection[str]) -> str:
    if close := difflib.get_close_matches(word.lower(), known, 1, 0.7):
        return f"Did you mean {close[0]!r}?"
    return f"Use one of: {', '.join(known)}."
