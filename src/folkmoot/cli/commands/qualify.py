"""`folkmoot qualify` and `rejudge`."""

from typing import TYPE_CHECKING, Annotated

import typer

from folkmoot.cli.asking import (
    ConcurrencyOption,
    DryRunOption,
    MaxCostOption,
    dollars,
    exit_if_stopped,
    progress_bar,
)
from folkmoot.cli.command import JsonOption, TaskFilter, add_command
from folkmoot.cli.config_and_store import Place
from folkmoot.cli.terminal import excerpt, print_json, print_table, say

if TYPE_CHECKING:
    from folkmoot.operations.comparison import AgentComparison, TaskComparison, VersionScore

_CHANGES_SHOWN = 10


def register(app: typer.Typer) -> None:
    add_command(app, qualify)
    add_command(app, rejudge)


async def qualify(
    place: Place,
    task: TaskFilter = None,
    limit: Annotated[int, typer.Option(metavar="N", min=1, help="The most cases for each task.")] = 1500,
    max_cost: MaxCostOption = None,
    dry_run: DryRunOption = False,
    concurrency: ConcurrencyOption = 32,
    as_json: JsonOption = False,
) -> None:
    """Try edited agents on cases that people have answered.

    It shows each new version beside the old one, and lets it keep the automation that its votes support.
    To try an edit before it goes live, give a copy of the config with --config.
    """
    async with place.keyless() if dry_run else place.council(create=False) as council:
        with progress_bar("Qualifying") as progress:
            found = await council.qualify(
                task=task,
                limit=limit,
                max_cost=max_cost,
                dry_run=dry_run,
                concurrency=concurrency,
                progress=progress,
            )
    if as_json:
        print_json(found.estimate or found)
    elif found.estimate:
        from folkmoot.cli.runs import show_estimate

        show_estimate(found.estimate)
    elif found.tasks:
        for comparison in found.tasks:
            _show_task(comparison)
        say(f"Calls made now: {found.calls:,}{f', which cost {dollars(found.cost)}' if found.cost else ''}.")
        say("Answered cases are often the harder ones, so live accuracy may be higher for both versions.")
    elif not found.stopped:
        say("There is nothing to compare: no answered case has a vote from another version of these agents.")
    exit_if_stopped(found.stopped)


def _show_task(comparison: "TaskComparison") -> None:
    if comparison.task:
        say(f"Task {comparison.task}", bold=True, colour="cyan")
    rows = [
        (agent.agent, age, *_cells(score))
        for agent in comparison.agents
        for age, score in (("old", agent.old), ("new", agent.new))
        if score
    ]
    print_table(("Agent", "", "Version", "Cases", "Right", "95% interval", "Failed", "Cost"), rows)
    for agent in comparison.agents:
        _show_changes(agent)
    before, after = comparison.share_before, comparison.share_after
    if before is not None and after is not None:
        say(f"Expected share decided alone, before spot checks: {before:.0%} old, {after:.0%} new.")
    say()


def _cells(score: "VersionScore") -> tuple[str, ...]:
    interval = f"{score.low:.1%} to {score.high:.1%}"
    return (
        score.version,
        f"{score.cases:,}",
        f"{score.accuracy:.1%}",
        interval,
        f"{score.failed:,}",
        dollars(score.cost),
    )


def _show_changes(agent: "AgentComparison") -> None:
    if not agent.old:
        return
    outcomes = [change.outcome for change in agent.changed]
    say()
    say(
        f"{agent.agent} changed {len(outcomes):,} of its votes: {outcomes.count('fixed'):,} became right, "
        f"and {outcomes.count('broke'):,} became wrong."
    )
    shown = sorted(agent.changed, key=lambda change: change.outcome != "broke")[:_CHANGES_SHOWN]
    if shown:
        rows = [(c.case_id, *[excerpt(one or "-", 30) for one in (c.old, c.new, c.answer)]) for c in shown]
        print_table(("Case", "Old vote", "New vote", "Answer"), rows)
    if len(shown) < len(outcomes):
        say("--json lists them all.")


async def rejudge(
    place: Place,
    task: TaskFilter = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only count them.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Decide the waiting reviews that the policy now covers.

    No agent is called. Guarded and claimed cases stay, and so does a random share as spot checks.
    """
    async with place.keyless() as council:
        done = await council.rejudge(task=task, dry_run=dry_run)
    if as_json:
        print_json(done)
    elif done.decided or done.checks:
        verb = "would be" if dry_run else "were"
        say(
            f"Of {done.waiting:,} waiting reviews, {done.decided:,} {verb} decided, "
            f"and {done.checks:,} {verb} kept as spot checks."
        )
    elif done.waiting:
        say(f"Waiting reviews: {done.waiting:,}. The policy can decide none of them now.")
        say(
            "Spot checks, samples, and guarded or claimed cases wait for a person however sure the policy is."
        )
    else:
        say("No reviews are waiting.")
