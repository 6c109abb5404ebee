"""`folkmoot deliberate`."""

from pathlib import Path
from typing import Annotated

import typer

from folkmoot.cli.command import (
    EncodingOption,
    JsonOption,
    QuotesOption,
    SheetOption,
    TaskOption,
    add_command,
)
from folkmoot.cli.config_and_store import Place
from folkmoot.cli.decision_records import RecordOption, open_record, show_summary
from folkmoot.cli.items import OptionsOption, split_options
from folkmoot.cli.terminal import print_json, quote, remark, say
from folkmoot.errors import InputError

_MOST_SHOWN = 10


def register(app: typer.Typer) -> None:
    add_command(app, deliberate)


def deliberate(
    place: Place,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Analyses, as CSV, TSV, JSON Lines or xlsx.")],
    task: TaskOption = None,
    options: OptionsOption = None,
    problem: Annotated[str | None, typer.Option(help="Which problem, if the file has several.")] = None,
    consensus: Annotated[float, typer.Option(min=0, max=1, help="The share that makes a consensus.")] = 0.6,
    language: Annotated[str, typer.Option(help="The language of words in the Latin script.")] = "english",
    three_valued: Annotated[
        bool, typer.Option("--three-valued", help="Tally keep, refuse and abstain by argument quality.")
    ] = False,
    lead: Annotated[str | None, typer.Option(help="The author whose vote is advice in a deadlock.")] = None,
    record: RecordOption = None,
    encoding: EncodingOption = None,
    sheet: SheetOption = None,
    quotes: QuotesOption = True,
    as_json: JsonOption = False,
) -> None:
    """Find the conflicts and consensus in written analyses.

    Each row has an author and a position, and may have confidence, text, reasoning, caveats, weight, quality
    and problem. With no position column, one of --options, or of the options of --task, is read from the
    text. No agent is called.
    """
    from folkmoot.deliberation import Settings, review, tally_quality
    from folkmoot.deliberation.report import kind
    from folkmoot.deliberation.three_valued import OPTIONS
    from folkmoot.deliberation.words import listed
    from folkmoot.tables import Reading, fold
    from folkmoot.tables.analyses import read_analyses

    if (lead and not three_valued) or (three_valued and (options or task or record)):
        raise InputError("--lead needs --three-valued, which takes none of --options, --task and --record.")
    settings = Settings(consensus=consensus, language=language)
    choices = OPTIONS if three_valued else split_options(options)
    if task:
        from folkmoot.config import load_config

        of_task = load_config(place.config).tasks().require(task).options
        choices = choices or (list(of_task) if of_task else None)
    found = read_analyses(file, choices, Reading(encoding, sheet, quotes))
    problems = found.analyses.problems
    wanted = [name for name in problems if problem is None or fold(name) == fold(problem)]
    if len(wanted) != 1:
        raise InputError(f"{file} is about {listed([*map(repr, problems)], 10)}. Pick one with --problem.")
    for note in found.notes[:_MOST_SHOWN]:
        remark(note)
    analyses, unreadable = found.analyses.on(wanted[0]), found.unreadable[wanted[0]]
    if three_valued:
        result = tally_quality(analyses, lead=lead).replace(unreadable=tuple(sorted(unreadable)))
        if as_json:
            return print_json(result)
        say(f"Outcome: {result.outcome} ({result.voted:,} of {result.asked:,} voted)", bold=True)
        sides = ", ".join(f"{side} {weight:.3f}" for side, weight in result.sides.items())
        say(f"Method: {result.method}; margin {result.margin:.3f} ({sides})")
        return say(f"Advice from {lead}: {result.advice}") if result.advice else None
    readable = [analysis for analysis in analyses if analysis.author not in unreadable]
    if not readable:
        raise InputError(f"No text in {file} states one of the options. Add a position column.")
    report = review(readable, weights=found.weights[wanted[0]], asked=len(analyses), settings=settings)
    with open_record(record) as output:
        if output:
            output.write(report.markdown().encode())
    if as_json:
        return print_json(report)
    show_summary(report)
    for conflict in report.conflicts[:_MOST_SHOWN]:
        say(f"{kind(conflict)}: {listed(conflict.authors)}", bold=True)
        quote(conflict.description)
    if (more := len(report.conflicts) - _MOST_SHOWN) > 0:
        say(f"And {more:,} more conflicts: see --record or --json.")
    return None
