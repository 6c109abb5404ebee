"""`folkmoot report` and `folkmoot trust`, which is one part of it."""

import typer

from folkmoot.cli.command import CategoryFilter, JsonOption, SinceOption, TaskFilter, UntilOption, add_command
from folkmoot.cli.config_and_store import Place
from folkmoot.cli.reports import HtmlOption, require_suffix, show_sections, write_report
from folkmoot.cli.terminal import print_json, print_table, say


def register(app: typer.Typer) -> None:
    add_command(app, report)
    add_command(app, trust)


async def report(
    place: Place,
    task: TaskFilter = None,
    since: SinceOption = None,
    until: UntilOption = None,
    html: HtmlOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show how the council is doing.

    Whether the error budget was kept, the share decided alone, and each agent's accuracy and cost.
    """
    from datetime import UTC, datetime

    from folkmoot.reporting.words import sections

    require_suffix(html, ".html", ".htm")
    async with place.records() as council:
        made = await council.report(task=task, since=since, until=until)
    if html:
        write_report(html, f"folkmoot report, {datetime.now(UTC):%Y-%m-%d %H:%M} UTC", made)
    if as_json:
        print_json(made)
    else:
        show_sections(sections(made))


async def trust(
    place: Place, task: TaskFilter = None, category: CategoryFilter = None, as_json: JsonOption = False
) -> None:
    """Show each agent's trust, by task and category.

    Trust runs from 0 to 1: how often an agent has lately agreed with people.
    """
    from folkmoot.models import category_key

    async with place.records() as council:
        agents = (await council.report(task=task)).agents
    rows = [
        (agent.agent, agent.version, within.task, within.category, within.trust)
        for agent in agents
        for within in agent.categories
        if within.trust is not None
        and (category is None or category_key(category) == category_key(within.category))
    ]
    rows.sort(key=lambda row: (row[2] or "", row[3] or ""))
    if as_json:
        print_json(
            [dict(zip(("agent", "version", "task", "category", "trust"), row, strict=True)) for row in rows]
        )
    elif rows:
        table = [["AGENT", "VERSION", "TASK", "CATEGORY", "TRUST"]]
        table += [[*(name or "-" for name in row[:4]), f"{row[4]:.3f}"] for row in rows]
        if not any(row[2] for row in rows):
            table = [line[:2] + line[3:] for line in table]
        print_table(table[0], table[1:])
    else:
        say("No votes have been compared with an answer yet. Answer some with `folkmoot review`.")
