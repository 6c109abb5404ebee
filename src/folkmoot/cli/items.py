"""An item from the command line's arguments."""

import sys
from typing import TYPE_CHECKING, Annotated, Any

import typer

from folkmoot.errors import InputError

if TYPE_CHECKING:
    from folkmoot.models import Item

OptionsOption = Annotated[
    str | None,
    typer.Option(
        "--options", metavar="A,B", help="The answers to choose from: between commas, or a JSON list."
    ),
]
DataOption = Annotated[str | None, typer.Option("--data", metavar="JSON", help="Facts, as a JSON object.")]


def split_options(options: str | None) -> list[str] | dict[str, str] | None:
    from folkmoot.tables.options import parse_options

    choices = parse_options(options, "--options")
    if options is not None and choices is None:
        raise InputError("--options needs two or more answers between commas, such as approve,deny.")
    return choices


def build_item(text: str, options: str | None, data: str | None, **fields: Any) -> "Item":
    """A `text` of "-" is read from standard input."""
    from folkmoot.models import MAX_TEXT, Item
    from folkmoot.tables.jsonl import parse_json

    if text == "-":
        text = sys.stdin.read(MAX_TEXT + 1)
    if not text.strip():
        raise InputError("The text is empty. Say what is to be decided.")
    try:
        facts = None if data is None else parse_json(data)
    except ValueError as error:
        raise InputError(f"--data is not JSON ({error}). Write it like '{{\"amount\": 84}}'.") from None
    return Item(text=text, options=split_options(options), data=facts, **fields)
