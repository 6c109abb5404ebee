"""Review reports in the terminal, and as decision records."""

from __future__ import annotations

from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, BinaryIO

import typer

from folkmoot.cli.terminal import excerpt, quote, say
from folkmoot.errors import ConflictError
from folkmoot.outputs import new_file

if TYPE_CHECKING:
    from folkmoot.deliberation.report import ReviewReport
    from folkmoot.models import Case

RecordOption = Annotated[
    Path | None,
    typer.Option("--record", metavar="FILE", help="Write a Markdown decision record to this new file."),
]


def write_record(file: BinaryIO | None, case: Case) -> None:
    if file is None:
        return
    from folkmoot.deliberation.cases import review_case

    if (report := review_case(case)) is None:
        raise ConflictError("This case shows no votes yet. Wait for them or, if it is blind, add --reveal.")
    file.write(report.markdown().encode())


def open_record(path: Path | None) -> AbstractContextManager[BinaryIO | None]:
    """Open it before the work starts, so that a path that cannot be written costs no calls."""
    return new_file(path) if path else nullcontext()


def show_summary(report: ReviewReport) -> None:
    """The first screen: what is recommended, the best case against it, and what it depends on."""
    from folkmoot.deliberation.report import fate, headline
    from folkmoot.deliberation.words import listed

    say(f"Recommendation: {headline(report)}", bold=True)
    say(f"Why: {report.decision.rationale}")
    for debate in report.debates:
        say(f"Debate: {debate.conclusion}")
    if report.dissent:
        strongest = report.dissent[0]
        say(f"Strongest dissent: {fate(strongest)}", bold=True)
        if strongest.argument:
            quote(excerpt(strongest.argument, 400))
    elif report.consensus.voted:
        say("Strongest dissent: none")
    if report.would_change:
        say("What would change the answer:", bold=True)
    for condition in report.would_change:
        say(f"  - {condition}")
    if report.unsupported:
        cited = [f"{author} ({excerpt(cited[0], 40)})" for author, cited in report.unsupported.items()]
        say(f"Cited, but not in the item: {listed(cited)}", colour="yellow")
