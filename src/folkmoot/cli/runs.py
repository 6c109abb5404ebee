"""What `folkmoot run` shows: faulty rows, an estimate, progress, and where the run stands."""

from __future__ import annotations

import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from folkmoot.batch.display import rows_in_words, usd
from folkmoot.cli.measuring import show_categories
from folkmoot.cli.terminal import print_table, quote, remark, say
from folkmoot.errors import InputError

if TYPE_CHECKING:
    from folkmoot.batch import Estimate, Run, Summary

_FAULTS_SHOWN = 20
_REFRESH_SECONDS = 0.5


def list_faults(file: Path, faults: dict[int, str]) -> NoReturn:
    for number, fault in islice(faults.items(), _FAULTS_SHOWN):
        remark(f"{file}, row {number}: {fault}")
    raise InputError(
        f"{rows_in_words(len(faults))} cannot be read, so no agent was called. "
        "Mend them, or pass --skip-invalid."
    )


def show_estimate(estimate: Estimate) -> None:
    cap = None if estimate.max_cost is None else max(0.0, estimate.max_cost - estimate.spent)
    if estimate.prompt:
        say("The first prompt:", bold=True)
        quote(estimate.prompt)
        say()
    costs = [(a.name, f"{a.calls:,}", "unknown" if a.cost is None else usd(a.cost)) for a in estimate.agents]
    if costs:
        print_table(("Agent", "Calls", "Cost"), costs)
    unknown = ", besides the unknown" if any(agent.cost is None for agent in estimate.agents) else ""
    say(
        f"{rows_in_words(estimate.rows)}: {estimate.calls:,} calls to make, "
        f"for about {usd(estimate.cost)}{unknown}."
    )
    if estimate.reopened:
        say(
            f"This would withdraw the decisions of {rows_in_words(estimate.reopened)}, because the rows, "
            "their task's words or the agents have changed. They are then judged again, which can take new "
            "answers. An answer stays unless its own row has changed.",
            colour="yellow",
        )
    if estimate.debate_calls:
        more = f"{estimate.debate_calls:,} calls and about {usd(estimate.debate_cost)}"
        say(f"Debates add up to {more}, if the panel disagrees on every row.")
    if estimate.cost:
        say("Retries and models that think before they answer cost more; a pilot with --limit measures it.")
    if cap is not None and unknown:
        say("--max-cost needs every price. Give call_price, or input_price and output_price; 0 means free.")
    elif cap is not None and estimate.cost > cap:
        say(f"That is over --max-cost, which would stop the run after about {cap / estimate.cost:.0%} of it.")


@asynccontextmanager
async def show_progress(run: Run, rows: int) -> AsyncIterator[None]:
    """A bar on standard error in a terminal. Elsewhere, only the pauses are told."""
    import asyncio
    import time

    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

    columns = (BarColumn(), MofNCompleteColumn(), TextColumn("{task.description}"), TimeRemainingColumn())
    bar = Progress(
        *columns,
        console=Console(stderr=True),
        auto_refresh=False,
        transient=True,
        disable=not sys.stderr.isatty(),
    )
    task, began = bar.add_task("", total=rows), time.monotonic()

    async def follow() -> None:
        paused = False
        while True:
            await asyncio.sleep(_REFRESH_SECONDS)
            now = await run.progress()
            if paused != (paused := bool(now.paused)):
                remark(f"Paused, and trying again. {now.paused}" if paused else "Going on.")
            rate = f"{now.heard / (time.monotonic() - began):,.1f} rows/s"
            state = "paused" if paused else "judging" if now.done == rows else rate
            bar.update(task, completed=now.done, description=f"{state}  {usd(now.cost)}", refresh=True)

    follower = asyncio.create_task(follow())
    try:
        with bar:
            yield
    except asyncio.CancelledError:
        remark("Stopped. All votes so far are kept: the same command goes on from here.")
        raise
    finally:
        follower.cancel()


def show_summary(summary: Summary, skipped: int, output: Path, sheet: Path | None, revealed: bool) -> None:
    rows = rows_in_words(summary.rows + skipped)
    counts, cost = {**summary.counts(), "skipped": skipped}, summary.cost_in_words()
    say(f"Wrote {rows} to {output}. Run {summary.name} has cost {cost}.", bold=True)
    for label, count in counts.items():
        if count:
            say(f"{count:>9,}  {label}")
    limits = [] if summary.max_cost is None else [f"--max-cost {summary.max_cost:g}"]
    limits += [] if summary.reviews is None else [f"--reviews {summary.reviews}"]
    if limits:
        say(f"In force until you change it: {' '.join(limits)}.")
    for sentence in summary.remarks():
        say(sentence)
    if summary.measured:
        show_categories(summary.measured)
    if summary.queued:
        how = f"Fill in the answer column of {sheet}" if sheet else "Answer the queue with `folkmoot review`"
        say(f"{how}, then give the same command again.")
    elif summary.measuring and summary.held and not summary.stopped:
        say("To narrow the interval, raise --reviews or lower --margin.")
    elif summary.held and not summary.stopped:
        votes = f"Their votes are in {output}." if revealed else "To see their votes instead, pass --reveal."
        say(f"To answer the held rows, raise --reviews. {votes}")
