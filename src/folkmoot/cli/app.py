"""The list of commands, and the one place where an error becomes a message and an exit code."""

import atexit
import gc
import sys
from importlib import import_module
from typing import Annotated

import typer

from folkmoot.cli.command import ConfigOption, StoreOption
from folkmoot.cli.config_and_store import Place
from folkmoot.cli.exits import FAILED, USAGE
from folkmoot.cli.terminal import complain
from folkmoot.errors import ConfigError, FolkmootError, InputError

# Modules of folkmoot.cli.commands, in the order of --help.
COMMANDS = (
    "demo",
    "init",
    "check",
    "ask",
    "deliberate",
    "run",
    "learn",
    "qualify",
    "browse",
    "review",
    "answer",
    "retry",
    "withdraw",
    "report",
    "sample",
    "shadow",
    "replay",
    "audit",
    "serve",
    "token",
    "outbox",
    "mcp",
    "worker",
    "store",
)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"folkmoot {version('folkmoot')}")
        raise typer.Exit


def _root(
    context: typer.Context,
    config: ConfigOption = None,
    store: StoreOption = None,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """A panel of AI agents decides what it safely can, and sends the rest to a person.

    Start with `folkmoot demo`, which needs no key.
    """
    context.obj = Place(config, store)


def build() -> typer.Typer:
    # Help is plain because importing Rich would double the time that it takes.
    app = typer.Typer(
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_root)
    for name in COMMANDS:
        import_module(f"folkmoot.cli.commands.{name}").register(app)
    return app


def main() -> None:
    # Imports make objects that stay, and cases make objects that die without cycles. So the collector's
    # usual pace, and its last pass at exit, would only slow a command down.
    gc.set_threshold(250_000)
    atexit.register(gc.freeze)
    try:
        build()(prog_name="folkmoot")
    except (FolkmootError, OSError) as error:
        complain(error)
        sys.exit(USAGE if isinstance(error, InputError) and not isinstance(error, ConfigError) else FAILED)
    except UnicodeError:
        complain("Some text is not UTF-8. Convert the input, or set PYTHONUTF8=1 for the terminal.")
        sys.exit(USAGE)
