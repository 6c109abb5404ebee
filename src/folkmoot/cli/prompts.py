"""Questions to the person at the terminal."""

import signal
import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager

import typer

from folkmoot.cli.terminal import escape
from folkmoot.errors import InputError


@contextmanager
def _interruptible() -> Iterator[None]:
    """asyncio holds Ctrl-C back until the next await, which never comes while a prompt waits."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)


def read_key(keys: Collection[str]) -> str:
    """Wait for one of these lower-case keys."""
    with _interruptible():
        while (key := typer.getchar().lower()) not in keys:
            pass
    return key


def read_line(label: str, start: str = "") -> str:
    """Read a line, of which `start` has been typed already."""
    with _interruptible():
        rest = typer.prompt(escape(label), default="", show_default=False, prompt_suffix=f": {start}")
    return f"{start}{rest}".strip()


def confirm(question: str) -> None:
    """Stop the command unless the person says yes."""
    if not sys.stdin.isatty():
        raise InputError(f"{question} There is no terminal to ask on; add --yes to go ahead.")
    with _interruptible():
        typer.confirm(escape(question), abort=True, err=True)
