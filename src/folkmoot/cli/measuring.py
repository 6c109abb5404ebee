"""The options with which `folkmoot run` measures a file, and the table of what it found."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated

import typer

from folkmoot.cli.terminal import print_table
from folkmoot.errors import InputError

if TYPE_CHECKING:
    from folkmoot.measuring.goal import Measured

MeasureOption = Annotated[
    str | None,
    typer.Option(
        "--measure",
        metavar="A=1,B=0",
        help="Each option's value. The run then finds the mean that people would give, and labels no row.",
    ),
]
MarginOption = Annotated[
    float | None,
    typer.Option(metavar="X", help="With --measure: stop once the 95% interval is this far either way."),
]
OptionColumnsOption = Annotated[
    str | None,
    typer.Option(
        "--option-columns",
        metavar="A,B",
        help="Columns that hold rival answers. Agents see them in random order, under neutral names.",
    ),
]


def split_values(written: str | None) -> dict[str, float] | None:
    """Pairs such as A=1,B=0, or a JSON object."""
    from folkmoot.tables.options import parse_options

    if written is None:
        return None
    try:
        parts = parse_options(written, "--measure") or []
        pairs = (
            list(parts.items()) if isinstance(parts, dict) else [part.rpartition("=")[::2] for part in parts]
        )
        values = {option.strip(): float(value) for option, value in pairs}
    except (InputError, ValueError):
        values, pairs = {}, []
    if not values or "" in values or len(values) < len(pairs):
        raise InputError(f"--measure gives each option one number, as in A=1,B=0; got {written[:80]!r}.")
    return values


def split_columns(written: str | None) -> list[str]:
    from folkmoot.tables.options import parse_options

    return list(parse_options(written, "--option-columns") or ())


def show_categories(measured: Measured) -> None:
    if measured.categories:
        rows = [
            (name or "(none)", *measured.in_words(part), f"{part.answers:,}", f"{part.rows:,}")
            for name, part in measured.categories.items()
        ]
        print_table(("Category", "Mean", "95% interval", "Answers", "Rows"), rows)


def require_offered(values: Iterable[str], offered: Iterable[Iterable[str]]) -> None:
    """Refuse a value, such as tie=0.5, that no row offers. Adding the option later costs every vote."""
    from folkmoot.models import normalise

    unused = {normalise(option): option for option in values}
    for options in offered:
        for option in options:
            unused.pop(normalise(option), None)
        if not unused:
            return
    name = next(iter(unused.values()))
    raise InputError(
        f"--measure gives {name[:80]!r} a value, but no judge or person could choose it. "
        "List it with the option columns in --options, or leave it out of --measure."
    )
