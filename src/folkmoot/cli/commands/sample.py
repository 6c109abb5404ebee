"""`folkmoot sample`, `outcome` and `agreement`."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from folkmoot.cli.command import (
    CaseId,
    JsonOption,
    NoteOption,
    ReviewerOption,
    SinceOption,
    TaskFilter,
    UntilOption,
    add_command,
    person,
)
from folkmoot.cli.config_and_store import Place
from folkmoot.cli.reports import require_suffix, write_page
from folkmoot.cli.terminal import excerpt, print_json, print_table, say

if TYPE_CHECKING:
    from folkmoot.proof.sample import Sample

SampleId = Annotated[str, typer.Argument(metavar="ID", help="The sample's id.")]

_COLOURS = {"kept": "green", "exceeded": "red", "unproven": "yellow"}
_MOST_LISTED = 50


def register(app: typer.Typer) -> None:
    group = typer.Typer(no_args_is_help=True, help="Prove the error with a random sample.")
    add_command(group, draw)
    add_command(group, show)
    add_command(group, list_samples, "list")
    add_command(group, certificate)
    add_command(group, close)
    app.add_typer(group, name="sample")
    add_command(app, outcome)
    add_command(app, agreement)


async def draw(
    place: Place,
    size: Annotated[int, typer.Option(metavar="N", help="How many cases to draw.")],
    since: SinceOption = None,
    until: UntilOption = None,
    task: TaskFilter = None,
    run: Annotated[str | None, typer.Option(metavar="NAME", help="Draw from this run's rows.")] = None,
    max_error: Annotated[
        float | None, typer.Option(help="The budget to prove; by default the policy's.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Draw cases at random from those decided alone.

    They join the review queue as blind reviews. Their answers change no decision.
    """
    async with place.records() as council:
        drawn = await council.draw_sample(
            size, since=since, until=until, task=task, run=run, max_error=max_error
        )
    if as_json:
        print_json(drawn)
        return
    say(f"Drew sample {drawn.id}: {drawn.size:,} of the {drawn.population:,} cases decided alone.", bold=True)
    say(f"Answer them with `folkmoot review` or in the inbox, then run `folkmoot sample show {drawn.id}`.")


async def show(place: Place, id: SampleId, as_json: JsonOption = False) -> None:
    """Show a sample's result, and the cases to correct."""
    async with place.records() as council:
        _show(await council.sample(id), as_json)


async def close(
    place: Place, id: SampleId, reviewer: ReviewerOption = None, as_json: JsonOption = False
) -> None:
    """Take a sample's unanswered cases out of the queue.

    They count against the sample for good.
    """
    async with place.records() as council:
        _show(await council.close_sample(id, actor=person(reviewer)), as_json)


def show_result(sample: "Sample") -> None:
    from folkmoot.proof import words

    say(f"Sample {sample.id}: {words.headline(sample)}", bold=True, colour=_COLOURS[sample.status])
    say(words.finding(sample))
    for name, fact in words.facts(sample):
        say(f"  {name + ':':17}{fact}")


def _show(sample: "Sample", as_json: bool) -> None:
    if as_json:
        print_json(sample)
        return
    show_result(sample)
    if sample.unconfirmed:
        say("The upper bound counts every unconfirmed case as wrong.")
    if sample.status == "unproven" and sample.budget and sample.answered and not sample.waiting:
        from folkmoot.estimators.exact import sample_size

        error = sample.wrong / max(1, sample.right + sample.wrong)
        size = sample_size(error, sample.budget, sample.confidence, population=sample.population)
        say(
            f"If the error is near {error:.1%}, a fully answered sample of {size:,} would probably settle it."
        )
    if sample.to_correct:
        say()
        say("These answers differ from a decision that still stands. To overrule it:", bold=True)
    for one in sample.to_correct:
        ends_options = "-- " if one.case_id.startswith("-") or one.answer.startswith("-") else ""
        say(f"  folkmoot correct {ends_options}{shlex.join([one.case_id, one.answer])}")


async def list_samples(
    place: Place,
    task: TaskFilter = None,
    limit: Annotated[int, typer.Option(min=1, help="The most samples to list.")] = 20,
    as_json: JsonOption = False,
) -> None:
    """List the samples, newest first."""
    from folkmoot.proof import words

    async with place.records() as council:
        found = await council.samples(task=task, limit=limit)
    if as_json:
        print_json(found)
    elif found:
        print_table([heading.upper() for heading in words.LIST_HEADINGS], map(words.list_row, found))
    else:
        say("No sample has been drawn. Draw one with `folkmoot sample draw --size 200`.")


async def certificate(
    place: Place,
    id: SampleId,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="The page; by default certificate-ID.html."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Write a sample's one-page certificate.

    `folkmoot audit verify EXPORT --certificate FILE` checks it. With --json and no -o, no page is written.
    """
    from folkmoot.proof import words
    from folkmoot.proof.page import certificate_html

    require_suffix(output, ".html", ".htm")
    async with place.records() as council:
        made = await council.certificate(id)
    path = output or Path(f"certificate-{made.sample.id}.html")
    if output or not as_json:
        write_page(path, certificate_html(made))
    if as_json:
        print_json(made)
    else:
        say(f"Wrote {path}. {words.headline(made.sample)} {words.finding(made.sample)}")


async def outcome(
    place: Place,
    id: CaseId,
    truth: Annotated[str, typer.Argument(metavar="TRUTH", help="What the right answer turned out to be.")],
    source: Annotated[
        str, typer.Option(metavar="NAME", help="Where it comes from, for the record.")
    ] = "backend",
    note: NoteOption = "",
    as_json: JsonOption = False,
) -> None:
    """Report the truth that came later.

    The decision stays as it is, and nothing is delivered. Repeating it changes nothing.
    """
    async with place.records() as council:
        case = await council.report_outcome(id, truth, source=source, note=note)
    if as_json:
        print_json(case.for_backend())
    else:
        say(
            f"Recorded the outcome {case.item.match(truth)!r} for case {case.id}. It stays {case.decision!r}."
        )


async def agreement(place: Place, task: TaskFilter = None, as_json: JsonOption = False) -> None:
    """Show how often reviewers agree with each other."""
    async with place.records() as council:
        found = await council.agreement(task=task)
    if as_json:
        print_json(found)
        return
    say(found.statement, colour="red" if found.over_budget else None)
    if found.by_reviewer:
        say()
        people = [
            (name, f"{one.pairs:,}", f"{one.share:.1%}", f"{one.low:.1%} to {one.high:.1%}")
            for name, one in found.by_reviewer.items()
        ]
        print_table(("REVIEWER", "PAIRS", "AGREED", "95% INTERVAL"), people)
    if found.disagreements:
        say()
        cases = [
            (one.case_id, excerpt(one.first or "-"), one.first_by, excerpt(one.second or "-"), one.second_by)
            for one in found.disagreements[:_MOST_LISTED]
        ]
        print_table(("CASE", "FIRST ANSWER", "BY", "SECOND ANSWER", "BY"), cases)
        if len(found.disagreements) > len(cases):
            say(f"These are the latest {len(cases)} of {len(found.disagreements):,}. --json lists them all.")
