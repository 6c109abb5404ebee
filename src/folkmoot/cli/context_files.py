"""Context files: they go to the agents whole, as the item's data, or not at all."""

from collections.abc import Sequence
from os.path import isfile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from folkmoot.errors import InputError
from folkmoot.text_files import read_text

if TYPE_CHECKING:
    from folkmoot.models import Item

ContextOption = Annotated[
    list[Path] | None,
    typer.Option("--context", metavar="FILE...", help="UTF-8 text files that the question is about."),
]


def sort_arguments(arguments: Sequence[str], context: Sequence[Path]) -> tuple[str, list[Path]]:
    """The question, and the files. In `--context a.md b.md`, the parser takes b.md for an argument."""
    texts = [argument for argument in arguments if not (context and isfile(argument))]
    if len(texts) != 1:
        problem = f"{len(texts)} arguments are not files: {', '.join(repr(text[:40]) for text in texts[:4])}"
        fix = "Put the question in quotes, and check the paths after --context."
        raise InputError(
            f"{problem}. {fix}" if texts else "The question is missing. Say what is to be decided."
        )
    return texts[0], [*context, *(Path(argument) for argument in arguments if argument != texts[0])]


def with_context(item: "Item", files: Sequence[Path]) -> "Item":
    from folkmoot.models import MAX_DATA_BYTES, Item

    if not files:
        return item
    if "context" in item.data:
        raise InputError('--data has a key "context", which is where --context goes. Rename it.')
    context, room = {}, MAX_DATA_BYTES
    for path in dict.fromkeys(files):
        text = read_text(path, room)
        if (room := room - len(text.encode())) < 0:
            raise InputError(
                f"With {path} the context is over {MAX_DATA_BYTES:,} bytes. "
                "It is never cut: give fewer or shorter files."
            )
        context[path.as_posix()] = text
    return Item(**{**vars(item), "data": {**item.data, "context": context}})
