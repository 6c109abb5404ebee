"""`folkmoot run`."""

import re
from pathlib import Path
from typing import Annotated, Any

import typer

from folkmoot.cli.command import (
    EncodingOption,
    JsonOption,
    QuotesOption,
    ReviewerOption,
    SheetOption,
    TaskOption,
    add_command,
    person,
)
from folkmoot.cli.config_and_store import Place
from folkmoot.cli.exits import DONE, FAILED
from folkmoot.cli.items import OptionsOption, split_options
from folkmoot.cli.measuring import (
    MarginOption,
    MeasureOption,
    OptionColumnsOption,
    require_offered,
    split_columns,
    split_values,
)
from folkmoot.cli.terminal import complain, print_json, remark
from folkmoot.errors import ConflictError, InputError

_STANDS = "It stands until changed; `unlimited` lifts it."


def register(app: typer.Typer) -> None:
    add_command(app, run)


def _option(metavar: str, help: str, **more: Any) -> Any:
    return typer.Option(metavar=metavar, help=help, **more)


async def run(
    place: Place,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="CSV, TSV, JSON Lines, Parquet or xlsx.")],
    options: OptionsOption = None,
    task: TaskOption = None,
    output: Annotated[Path | None, _option("FILE", "Where the rows go, with their decisions.")] = None,
    max_cost: Annotated[str | None, _option("USD", f"The most that all starts may spend. {_STANDS}")] = None,
    reviews: Annotated[
        str | None, _option("N", f"The most answers to ask people for, in all. {_STANDS}")
    ] = None,
    answers: Annotated[
        Path | None, _option("FILE", "A spreadsheet: its answers are stored, then it gets the next rows.")
    ] = None,
    measure: MeasureOption = None,
    margin: MarginOption = None,
    option_columns: OptionColumnsOption = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show a prompt, the calls and the cost.")
    ] = False,
    limit: Annotated[int | None, _option("N", "Only the first rows, as a pilot.", min=1)] = None,
    final: Annotated[
        bool, typer.Option("--final", help="No more answers will come: decide what the evidence allows.")
    ] = False,
    reveal: Annotated[
        bool,
        typer.Option("--reveal", help="Show the votes of the rows left in review, ending their blindness."),
    ] = False,
    id_column: Annotated[str | None, _option("NAME", "By default `id`, if there is one.")] = None,
    text_column: Annotated[str | None, _option("NAME", "By default `text`.")] = None,
    category_column: Annotated[str | None, _option("NAME", "By default `category`, if there is one.")] = None,
    ignore: Annotated[
        list[str] | None, _option("NAME", "A column that agents must not see. Repeatable.")
    ] = None,
    skip_invalid: Annotated[
        bool, typer.Option("--skip-invalid", help="Mark faulty rows as skipped instead of stopping.")
    ] = False,
    encoding: EncodingOption = None,
    sheet: SheetOption = None,
    quotes: QuotesOption = True,
    name: Annotated[str | None, typer.Option(help="The run's name; by default from the file's path.")] = None,
    concurrency: Annotated[int, _option("N", "Rows in flight.", min=1, max=10_000)] = 32,
    wait: Annotated[float, _option("SECONDS", "How long to wait for an agent that is down.", min=0)] = 600,
    keep_going: Annotated[
        bool, typer.Option("--keep-going", help="Do not wait for a failing agent: judge without it.")
    ] = False,
    reviewer: ReviewerOption = None,
    as_json: JsonOption = False,
) -> None:
    """Decide every row of a file, or measure the mean that people would give its rows.

    Give the same command again to resume, and after each round of answers. Exit 0: every row has its
    votes; 1: the spend cap or a failing agent stopped the run; 2: wrong usage or a faulty file.
    """
    from folkmoot.batch import Run, Sheet, Source
    from folkmoot.batch.output import require_own_output
    from folkmoot.cli.runs import list_faults, show_estimate, show_progress, show_summary
    from folkmoot.config import load_config
    from folkmoot.store.draws import goal_of
    from folkmoot.store.sql import built_in
    from folkmoot.tables import Reading

    _check_paths(file, output, answers, dry_run)
    columns = (id_column, text_column, category_column, ignore or ())
    config = load_config(place.config)
    tasks = config.tasks()
    if task is not None:
        tasks.require(task)
    reading = Reading(encoding, sheet, quotes)
    values, compared = split_values(measure), split_columns(option_columns)
    source = Source(file, split_options(options), *columns, limit, reading, task, tasks, compared)
    if (faults := source.check()) and not skip_invalid:
        list_faults(file, faults)
    if not source.rows and not faults:
        raise InputError(f"{file} has no rows below its header.")
    if values and compared and source.rows and len(values) > len(compared):
        require_offered(values, (item.options or () for item in source))
    async with place.rehearsal() if dry_run else place.council(decides=False) as council:
        limits = {"reviews": _number(reviews, int), "max_cost": _number(max_cost, float)}
        limits |= {"measure": values, "margin": margin}
        name = name or _name(file, place)
        job = Run(council, name, concurrency=concurrency, wait=wait, keep_going=keep_going, **limits)
        store = built_in(council.store, "runs")
        if not (values or await goal_of(store.database, name)):
            config.policy()  # a run that labels rows needs one, and this raises if there is none
        for problem in await job.rule_problems(source):
            remark(problem)
        if dry_run:
            estimate = await job.estimate(source)
            return print_json(estimate) if as_json else show_estimate(estimate)
        assert output
        _refuse_store_files(store.database.name, output, answers)
        await require_own_output(output, file, source.reading, store, job.name)
        paper = Sheet(answers, encoding) if answers else None
        if paper:
            await paper.take_answers(council, reviewer=person(reviewer))
            if paper.left_alone:
                raise ConflictError(paper.left_alone)
        async with show_progress(job, source.rows):
            summary = await job.decide(source, final=final)
        if reveal:
            await job.reveal(actor=person(reviewer))
        source.write(output, job.results(), run=job.name)
        if paper and not paper.write(await job.queue()):
            complain(str(paper.left_alone))
    if as_json:
        print_json({**summary.model_dump(), "skipped": len(faults)})
    else:
        show_summary(summary, len(faults), output, answers, reveal)
    if summary.stopped:
        complain(f"{summary.stopped} All votes so far are kept: the same command goes on from here.")
    raise typer.Exit(FAILED if summary.stopped else DONE)


def _number(given: str | None, kind: type) -> Any:
    """Anything that is not a number is left for `Run` to accept or refuse."""
    try:
        return None if given is None else kind(given)
    except ValueError:
        return given


def _check_paths(file: Path, output: Path | None, answers: Path | None, dry_run: bool) -> None:
    if output is None and not dry_run:
        raise InputError("Name a file for the results with --output, or see the cost with --dry-run.")
    paths = [path.resolve() for path in (file, output, answers) if path]
    if len(set(paths)) < len(paths):
        raise InputError("The input, --output and --answers must be three different files.")
    if folder := next((path for path in (output, answers) if path and path.is_dir()), None):
        raise InputError(f"{folder} is a folder. Name a file to write.")


def _refuse_store_files(store: str, *paths: Path | None) -> None:
    """SQLite's side files may be empty or absent at the moment, so their content does not protect them."""
    reserved = {Path(store + ending).resolve() for ending in ("", "-wal", "-shm", "-journal")}
    for path in paths:
        if path and path.resolve() in reserved:
            raise ConflictError(f"{path} is part of the store, so it was left as it is. Name another file.")


def _name(file: Path, place: Place) -> str:
    """From the file's place beside the config, so that the run survives a move of the whole folder."""
    import hashlib
    import os

    home = place.config.resolve().parent if place.config else Path.cwd().resolve()
    path = file.resolve()
    where = Path(os.path.relpath(path, home)) if path.drive == home.drive else path
    stem = re.sub(r"\W+", "-", file.stem)[:32].strip("-") or "run"
    return f"{stem}-{hashlib.sha256(os.fsencode(where.as_posix())).hexdigest()[:6]}"
