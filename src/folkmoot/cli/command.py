"""Turn a function into a command, and the options that commands share."""

import inspect
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Any

import typer

from folkmoot.cli.config_and_store import Place
from folkmoot.cli.terminal import only_the_result
from folkmoot.errors import InputError

ConfigOption = Annotated[
    Path | None, typer.Option("--config", metavar="FILE", help="The config; by default folkmoot.toml.")
]
StoreOption = Annotated[
    str | None, typer.Option("--store", metavar="PATH", help="A store to use in place of the config's.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
CaseId = Annotated[str, typer.Argument(metavar="ID", help="The case's id.")]
TaskOption = Annotated[
    str | None,
    typer.Option("--task", metavar="NAME", help="A task in the config, with its options and guidelines."),
]
TaskFilter = Annotated[str | None, typer.Option("--task", metavar="NAME", help="Only this task.")]
SinceOption = Annotated[
    str | None, typer.Option("--since", metavar="DATE", help="From this date or time on, by default in UTC.")
]
UntilOption = Annotated[
    str | None, typer.Option("--until", metavar="DATE", help="To the end of this date, or up to this time.")
]
CategoryFilter = Annotated[str | None, typer.Option("--category", help="Only this category.")]
NoteOption = Annotated[str, typer.Option("--note", help="A note for the record.")]
EncodingOption = Annotated[
    str | None, typer.Option("--encoding", metavar="NAME", help="The file's encoding, if not UTF-8.")
]
SheetOption = Annotated[
    str | None, typer.Option("--sheet", metavar="NAME", help="Which sheet of a workbook.")
]
QuotesOption = Annotated[bool, typer.Option(help="Whether double quotes enclose cells, or are plain text.")]
ReviewerOption = Annotated[
    str | None,
    typer.Option(
        "--reviewer", envvar="FOLKMOOT_REVIEWER", help="Your name in the record; by default your login."
    ),
]


def add_command(app: typer.Typer, function: Callable[..., Any], name: str | None = None) -> None:
    """Add a sync or async function, whose docstring is its help.

    A parameter named `place` becomes --config and --store, which may also come before the command.
    """
    own = dict(inspect.signature(function, eval_str=True).parameters)
    keyword = inspect.Parameter.KEYWORD_ONLY
    added = [inspect.Parameter("_context", keyword, annotation=typer.Context)]
    if placed := own.pop("place", None):
        added.append(inspect.Parameter("config", keyword, default=None, annotation=ConfigOption))
        added.append(inspect.Parameter("store", keyword, default=None, annotation=StoreOption))

    def run(_context: typer.Context, **given: Any) -> None:
        if placed:
            config, store = given.pop("config"), given.pop("store")
            before: Place = _context.obj
            given["place"] = Place(config or before.config, before.store if store is None else store)
        with only_the_result() if given.get("as_json") else nullcontext():
            if inspect.iscoroutine(result := function(**given)):
                import asyncio

                asyncio.run(result)

    parameters = [*own.values(), *added]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    app.command(name or function.__name__, help=inspect.getdoc(function))(run)


def person(reviewer: str | None) -> str:
    """The name under which a step is recorded."""
    import getpass

    try:
        return reviewer or getpass.getuser()
    except (KeyError, OSError):
        raise InputError("This login has no name. Give yours with --reviewer.") from None
