"""`folkmoot report` and `folkmoot trust`, which is one part of it."""

import typer

from folkmoot.cli.command import CategoryFilter, JsonOption, add_command
from folkmoot.cli.config_and_store import Place
from folkmoot.cli.reports import HtmlOption, require_suffix, show_sections, write_report
from folkmoot.cli.terminal import print_json, print_table, say


def register(app: typer.Typer) -> None:
    add_command(app, report)
    add_command(app, trust)


async def report(place: Place, html: HtmlOption = None, as_json: JsonOption = False) -> None:
    """Show how the council is doing.

    The share decided alone, the error that spot checks measure, and each agent's accuracy and cost.
    """
    from datetime import UTC, datetime

    from folkmoot.reporting.words import sections

    require_suffix(html, ".html", ".htm")
    async with place.records() as council:
        made = await council.report()
    if html:
        write_report(html, f"folkmoot report, {datetime.now(UTC):%Y-%m-%d %H:%M} UTC", made)
    if as_json:
        print_json(made)
    else:
        show_sections(sections(made))


async def trust(place: Place, category: CategoryFilter = None, as_json: JsonOption = False) -> None:
    """Show each agent's trust, by category.

    Trust runs from 0 to 1: how often an agent has lately agreed with people.
    """
    async with place.records() as council:
        agents = (await council.report()).agents
    rows = [
        (agent.agent, agent.version, within.category, within.trust)
        for agent in agents
        for within in agent.categories
        if within.trust is not None and category in (None, within.category)
    ]
    rows.sort(key=lambda row: row[2] or "")
    if as_json:
        print_json([dict(zip(("agent", "version", "category", "trust"), row, strict=True)) for row in rows])
    elif rows:
        cells = [(agent, version, within or "-", f"{score:.3f}") for agent, version, within, score in rows]
        print_table(("AGENT", "VERSION", "CATEGORY", "TRUST"), cells)
    else:
        say("No votes have been compared with an answer yet. Answer some with `folkmoot review`.")
