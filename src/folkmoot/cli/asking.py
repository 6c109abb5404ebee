"""What `learn` and `qualify` share: their options, a progress bar, and how they end when they are stopped."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

from folkmoot.cli.exits import FAILED
from folkmoot.cli.terminal import complain, remark

MaxCostOption = Annotated[
    float | None, typer.Option("--max-cost", metavar="USD", min=0, help="The most that this start may spend.")
]
DryRunOption = Annotated[bool, typer.Option("--dry-run", help="Show a prompt, the calls and the cost.")]
ConcurrencyOption = Annotated[int, typer.Option(metavar="N", min=1, max=10_000, help="Cases in flight.")]

_RESUME = "The cases so far are kept: the same command goes on from here."


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None]]:
    """A function of (done, total) that draws a bar on standard error, if that is a terminal."""
    import asyncio

    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

    columns = (label, BarColumn(), MofNCompleteColumn(), TimeRemainingColumn())
    with Progress(
        *columns, console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()
    ) as bar:
        task = bar.add_task(label, total=None)
        try:
            yield lambda done, total: bar.update(task, completed=done, total=total)
        except asyncio.CancelledError:
            remark(f"Stopped. {_RESUME}")
            raise


def exit_if_stopped(why: str | None) -> None:
    if why:
        complain(f"{why} {_RESUME}")
        raise typer.Exit(FAILED)


def dollars(amount: float | None) -> str:
    from folkmoot.batch.display import usd

    return "unknown" if amount is None else usd(amount)
