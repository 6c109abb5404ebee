"""`folkmoot learn`."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from folkmoot.cli.asking import (
    ConcurrencyOption,
    DryRunOption,
    MaxCostOption,
    dollars,
    exit_if_stopped,
    progress_bar,
)
from folkmoot.cli.command import (
    EncodingOption,
    JsonOption,
    QuotesOption,
    SheetOption,
    TaskOption,
    add_command,
)
from folkmoot.cli.config_and_store import Place
from folkmoot.cli.items import OptionsOption, split_options
from folkmoot.cli.terminal import print_json, print_table, remark, say
from folkmoot.errors import InputError

if TYPE_CHECKING:
    from folkmoot.batch import Source
    from folkmoot.facade.council import Council
    from folkmoot.models import Item
    from folkmoot.operations.asking import Lesson
    from folkmoot.policies.protocol import Policy
    from folkmoot.tasks import Tasks

# The rows of each task are asked about in these steps, until one adds less than `_LEAST_GAIN` to the share
# that can be decided alone.
_STEPS = (250, 500, 1_000, 2_000, 4_000)
_LEAST_GAIN = 0.02
# While nothing can be decided alone, the steps go on until the budget allows this many errors in the rows.
_ERRORS_FOR_A_PROOF = 20
_BUDGETS = (0.01, 0.02, 0.05, 0.1, 0.15)
_FAULTS_SHOWN = 20

# By task and then by error budget, the share of the cases that could be decided alone.
_Forecast = dict[str | None, dict[float, float]]


def register(app: typer.Typer) -> None:
    add_command(app, learn)


def _column(help: str) -> Any:
    return typer.Option(metavar="NAME", help=help)


async def learn(
    place: Place,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="CSV, TSV, JSON Lines or xlsx.")],
    label_column: Annotated[str, _column("The right answers. No agent sees them.")],
    options: OptionsOption = None,
    task: TaskOption = None,
    max_cost: MaxCostOption = None,
    dry_run: DryRunOption = False,
    limit: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help="Random rows for each task; by default as many as help."),
    ] = None,
    id_column: Annotated[str | None, _column("By default `id`, if there is one.")] = None,
    text_column: Annotated[str | None, _column("By default `text`.")] = None,
    category_column: Annotated[str | None, _column("By default `category`, if there is one.")] = None,
    ignore: Annotated[list[str] | None, _column("A column that agents must not see. Repeatable.")] = None,
    skip_invalid: Annotated[
        bool, typer.Option("--skip-invalid", help="Leave out faulty rows instead of stopping.")
    ] = False,
    encoding: EncodingOption = None,
    sheet: SheetOption = None,
    quotes: QuotesOption = True,
    concurrency: ConcurrencyOption = 32,
    as_json: JsonOption = False,
) -> None:
    """Start from a file of cases that are already labelled.

    Give the same command again to resume. Exit 1: the spend cap or a failing agent stopped it.
    """
    from folkmoot.batch import Source
    from folkmoot.cli.labelled_file import with_stable_ids
    from folkmoot.cli.runs import show_estimate
    from folkmoot.config import load_config
    from folkmoot.store.sql import built_in
    from folkmoot.tables import Reading, fold

    tasks = load_config(place.config).tasks()
    if task is not None:
        tasks.require(task)
    if fold(label_column) in map(fold, (id_column or "id", text_column or "text")):
        raise InputError(
            f"Agents see the column {label_column!r}, so it cannot hold the labels. Name another."
        )
    hidden = [name for name in ignore or () if fold(name) != fold(label_column)]
    columns = (id_column, text_column, category_column, [*hidden, label_column])
    reading = Reading(encoding, sheet, quotes)
    source = Source(file, split_options(options), *columns, None, reading, task=task, tasks=tasks)
    pairs = _read(source, label_column, tasks, skip_invalid)
    async with place.rehearsal() if dry_run else place.council() as council:
        pairs = list(with_stable_ids(pairs, await built_in(council.store, "this command").runs.secret()))
        if dry_run:
            plan = await council.learn(pairs, limit=limit or _STEPS[-1], max_cost=max_cost, dry_run=True)
            assert plan.estimate
            if as_json:
                print_json(plan.estimate)
                return
            show_estimate(plan.estimate)
            if not limit and plan.estimate.rows > _STEPS[1]:
                say("That is the most: it stops once more rows no longer raise the share decided alone.")
            return
        lesson, forecast = await _in_steps(
            council, pairs, (limit,) if limit else _STEPS, max_cost, concurrency
        )
    if as_json:
        shares = [
            {"task": name, "max_error": budget, "share": share}
            for name, by_budget in forecast.items()
            for budget, share in by_budget.items()
        ]
        print_json({**lesson.model_dump(exclude={"estimate"}), "forecast": shares})
    else:
        _show(lesson, forecast, chosen=bool(limit))
    exit_if_stopped(lesson.stopped)


def _read(source: "Source", column: str, tasks: "Tasks", skip_invalid: bool) -> list[tuple["Item", str]]:
    from folkmoot.cli.labelled_file import take_labels
    from folkmoot.cli.runs import list_faults

    if (faults := source.check()) and not skip_invalid:
        list_faults(source.path, faults)
    pairs, unlabelled, mislabelled = take_labels(source, column, tasks)
    if mislabelled and not skip_invalid:
        for fault in mislabelled[:_FAULTS_SHOWN]:
            remark(f"{source.path}: {fault}")
        raise InputError(
            f"The label is not an option in {len(mislabelled):,} of the rows, so no agent was called. "
            "Mend them, or pass --skip-invalid."
        )
    if not pairs:
        raise InputError(f"{source.path} has no usable row with a label in the column {column!r}.")
    if left_out := unlabelled + len(faults) + len(mislabelled):
        remark(f"Rows left out because they are faulty or have no label: {left_out:,}.")
    if not any(item.options or item.task for item, _ in pairs):
        if tasks:
            raise InputError(
                f"Say what these rows ask: give --options, or --task with one of {', '.join(tasks)}."
            )
        remark("With no --options, the agents are asked for open answers.")
    return pairs


async def _in_steps(
    council: "Council",
    pairs: list[tuple["Item", str]],
    steps: tuple[int, ...],
    max_cost: float | None,
    concurrency: int,
) -> tuple["Lesson", _Forecast]:
    """Learn from more and more rows of each task, for as long as that helps."""
    from folkmoot.operations.asking import Lesson

    found = await council.learn(pairs, dry_run=True)
    total = Lesson(given=found.given, known=found.known, corrected=found.corrected)
    forecast: _Forecast = {}
    for task in dict.fromkeys(item.task for item, _ in pairs):
        rows = [pair for pair in pairs if pair[0].task == task]
        policy = await _policy(council, task)
        share: float | None = None
        labels = Counter(label.casefold() for _, label in rows)
        needed = _examples_needed(policy, labels)
        for step in steps:
            if total.stopped:
                break
            left = None if max_cost is None else max(0.0, max_cost - total.cost)
            with progress_bar("Learning") as progress:
                lesson = await council.learn(
                    rows, limit=step, max_cost=left, concurrency=concurrency, progress=progress
                )
            total = total.replace(
                learned=total.learned + lesson.learned,
                calls=total.calls + lesson.calls,
                cost=total.cost + lesson.cost,
                stopped=lesson.stopped,
            )
            if total.stopped or lesson.known + lesson.learned >= len(rows) or step == steps[-1]:
                break
            before, share = share, await _share_at(council, rows, step)
            # A limit for a rare option can keep the share flat for several steps, until its examples are in.
            held_back = share < 1 - _LEAST_GAIN and any(
                labels[option] * step / len(rows) < count for option, count in needed.items()
            )
            if not held_back and not _more_may_help(before, share, step, getattr(policy, "max_error", 1.0)):
                break
        for option, count in needed.items():
            if labels[option] < count:
                remark(
                    f"The limit for {option!r} takes {count:,} examples to prove, and the file has "
                    f"{labels[option]:,}. Fewer cases may be decided alone until reviews supply the rest."
                )
        forecast[task] = await _forecast(policy, task)
    return total, forecast


def _examples_needed(policy: "Policy", labels: Counter[str]) -> dict[str, int]:
    """For each of these labels that has a limit of its own, the examples that it takes to prove the limit."""
    from folkmoot.policies.budget.limits import Budget
    from folkmoot.policies.budget.policy import ErrorBudget

    if not isinstance(policy, ErrorBudget):
        return {}
    budget = Budget(policy.max_error, policy.confidence, policy.min_recall, policy.min_precision)
    limits = sorted(budget.option_limits, key=budget.examples_to_prove)  # an option's strictest comes last
    return {
        one.option.casefold(): budget.examples_to_prove(one)
        for one in limits
        if one.option.casefold() in labels
    }


def _more_may_help(before: float | None, share: float, rows: int, budget: float) -> bool:
    if before is None or share - before >= _LEAST_GAIN:
        return True
    return not share and rows * budget < _ERRORS_FOR_A_PROOF


async def _share_at(council: "Council", rows: list[tuple["Item", str]], step: int) -> float:
    """The share decided alone after this step. It is saved, so that a later start stops at the same step."""
    from hashlib import sha256

    from folkmoot.operations.refitted import expected_share, refitted

    task = rows[0][0].task
    policy = await _policy(council, task)
    subject = repr((getattr(policy, "key", None), sorted([item.id for item, _ in rows])))
    key = f"learn/{sha256(subject.encode()).hexdigest()[:16]}/{step}"
    if saved := await council.store.load_snapshot(key):
        return float(saved[1])
    share = await expected_share(await refitted(policy), task) or 0.0
    await council.store.save_snapshot(key, await council.last_seq(), repr(share).encode())
    return share


async def _policy(council: "Council", task: str | None) -> "Policy":
    from folkmoot.operations.base import runtime_of

    return (await runtime_of(council)).runner.judge.policy_for(task)


async def _forecast(policy: "Policy", task: str | None) -> dict[float, float]:
    from folkmoot.operations.refitted import expected_share, refitted

    fitted = await refitted(policy)
    budgets = sorted({*_BUDGETS, getattr(policy, "max_error", _BUDGETS[0])})
    shares = {budget: await expected_share(fitted, task, budget) for budget in budgets}
    return {budget: share for budget, share in shares.items() if share is not None}


def _show(lesson: "Lesson", forecast: _Forecast, *, chosen: bool) -> None:
    cost = f", which cost {dollars(lesson.cost)}" if lesson.cost else ""
    say(
        f"Learned from {lesson.learned:,} of {lesson.given:,} rows in {lesson.calls:,} calls{cost}.",
        bold=True,
    )
    if lesson.known:
        say(f"Known already: {lesson.known:,}. Of those, with a corrected label: {lesson.corrected:,}.")
    if lesson.learned + lesson.known < lesson.given and not (lesson.stopped or chosen):
        say("More rows would add little, so the rest were left. To take more, give --limit.")
    if not any(forecast.values()):
        say("This policy makes no forecast of the share that it decides alone. The error-budget policy does.")
        return
    for task, shares in forecast.items():
        if shares:
            say()
            heading = f"Decided alone in {task}" if task else "Decided alone"
            print_table(("Error budget", heading), [(f"{b * 100:g}%", f"{s:.0%}") for b, s in shares.items()])
    say()
    say("These shares hold if live cases are like this file, and are before spot checks.")
    say("Spot checks are frequent until blind answers on live cases agree with the history.")
