"""`folkmoot demo`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from folkmoot.cli.command import JsonOption, add_command
from folkmoot.cli.commands.sample import show_result
from folkmoot.cli.commands.serve import PORT, PortOption, serve_demo
from folkmoot.cli.option_limits import MinPrecisionOption, MinRecallOption, read_limits
from folkmoot.cli.reports import HtmlOption, require_suffix, show_sections, write_report
from folkmoot.cli.terminal import print_json, say
from folkmoot.cli.views import show_case

if TYPE_CHECKING:
    from folkmoot.facade.council import Council
    from folkmoot.proof.sample import Sample
    from folkmoot.reporting.report import Report
    from folkmoot.reporting.words import Section

_OPTIONS = ("approve", "deny")
# The policy spends most of its budget, and it takes a large sample to tell such an error from the limit.
_SAMPLE_SIZE = 1000


def register(app: typer.Typer) -> None:
    add_command(app, demo)


def demo(
    cases: Annotated[int, typer.Option(min=1, max=100_000, help="How many requests to generate.")] = 4000,
    max_error: Annotated[float, typer.Option(help="The error budget.")] = 0.05,
    min_recall: MinRecallOption = None,
    min_precision: MinPrecisionOption = None,
    seed: Annotated[int, typer.Option(help="Another number gives other requests.")] = 0,
    html: HtmlOption = None,
    serve: Annotated[bool, typer.Option("--serve", help="Open the review inbox on it instead.")] = False,
    port: PortOption = PORT,
    as_json: JsonOption = False,
) -> None:
    """See the whole loop on simulated refunds.

    It needs no key or network, and leaves no files.
    """
    import asyncio

    from folkmoot.policies.budget.policy import ErrorBudget
    from folkmoot.replay.refunds import refund_council

    require_suffix(html, ".html", ".htm")
    policy = ErrorBudget(
        max_error,
        min_recall=read_limits("--min-recall", min_recall, _OPTIONS),
        min_precision=read_limits("--min-precision", min_precision, _OPTIONS),
    )
    council = refund_council(policy, seed=seed)
    if serve:
        serve_demo(council, cases, seed, port)
        return
    if not as_json:
        say(f"A simulation: {cases:,} generated refunds, three rule-based agents, a simulated reviewer.")
        say(f"The error budget: at most {max_error * 100:g}% of the cases decided alone may be wrong.")
        say()
    asyncio.run(_show(council, max_error, cases, seed, html, as_json))


async def _show(
    council: "Council", max_error: float, cases: int, seed: int, html: Path | None, as_json: bool
) -> None:
    from folkmoot.policies.budget.policy import ErrorBudget
    from folkmoot.replay import simulate
    from folkmoot.replay.refunds import refund_council, refund_requests
    from folkmoot.reporting.words import sections
    from folkmoot.store import audit
    from folkmoot.store.sql import SqlStore

    async with council:
        score = await simulate(council, refund_requests(cases, seed))
        decided = await council.cases("decided", limit=1)
        resolved = await council.cases("resolved", limit=20)
        sample = await _prove(council, cases, seed) if score.decided else None
        report = await council.report()
        assert isinstance(council.store, SqlStore)
        certificate = await council.certificate(sample.id) if sample else None
        record = audit.verify(council.store.database, certificate=certificate)
    if html:
        write_report(html, "folkmoot report on simulated refunds", report)
    if as_json:
        print_json(
            {
                "simulated": True,
                **score.model_dump(),
                "report": report,
                "certificate": certificate,
                "audit": record,
            }
        )
        return
    doubtful = [case for case in resolved if case.verdict and case.verdict.reason != "spot_check"]
    for heading, examples in (
        ("The panel decides what it can", decided),
        ("A person gets the rest", doubtful),
    ):
        for case in examples[:1]:
            say(heading, bold=True, colour="cyan")
            show_case(case)
            say()
    show_sections([_falling_review(report), sections(report)[1]])
    async with refund_council(ErrorBudget(max_error, learn_text=False), seed=seed) as votes_only:
        without_text = await simulate(votes_only, refund_requests(cases, seed))
    say()
    say("It also learns from the requests themselves", bold=True, colour="cyan")
    say(f"People answered {score.reviewed:,} cases. By the votes alone, it takes {without_text.reviewed:,}.")
    if sample:
        say()
        say("A random sample checks the error", bold=True, colour="cyan")
        show_result(sample)
    if score.wrong_share is not None:
        say(f"Only a simulation knows the true error: {score.wrong_share:.1%} ({score.wrong:,} cases).")
    say()
    covers = ", with the sample's certificate," if sample else ""
    say(f"The record of {record.events:,} events{covers} {'verifies' if record.ok else 'is broken'}.")
    say("To use your own agents, run `folkmoot init`.")


async def _prove(council: "Council", cases: int, seed: int) -> "Sample":
    """Draw a sample of the cases decided alone, and have the simulated reviewer answer it."""
    import asyncio

    from folkmoot.replay.refunds import refund_requests
    from folkmoot.replay.simulation import REVIEWER

    truths = {item.id: truth for item, truth in refund_requests(cases, seed)}
    drawn = await council.draw_sample(_SAMPLE_SIZE)
    await asyncio.gather(*[council.resolve(id, truths[id], reviewer=REVIEWER) for id in drawn.case_ids])
    return await council.sample(drawn.id)


def _falling_review(report: "Report") -> "Section":
    """Each row takes twice the cases of the one before, because most of the learning comes early."""
    from folkmoot.reporting.words import Section

    rows = []
    first = last = alone = 0
    for period in report.periods:
        last, alone = last + period.cases, alone + period.decided_alone
        if last > first and (last >= 2 * first or last == report.cases):
            reviewed = 1 - alone / (last - first)
            rows.append((f"{first + 1:,}-{last:,}", f"{reviewed:4.0%} {'#' * round(40 * reviewed)}"))
            first, alone = last, 0
    return Section("Review falls as trust is earned", (), ("Cases", "Sent to a person"), rows)
