"""What `report`, `replay` and `demo` share: sections in the terminal, and pages in files."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from folkmoot.cli.terminal import print_table, say
from folkmoot.errors import InputError
from folkmoot.outputs import replacing, require_replaceable

if TYPE_CHECKING:
    from folkmoot.reporting.report import Report
    from folkmoot.reporting.words import Section

_PAGE = "a report"

HtmlOption = Annotated[
    Path | None, typer.Option("--html", metavar="FILE", help="Also write one HTML page with plots.")
]


def show_sections(sections: Iterable[Section]) -> None:
    for number, section in enumerate(sections):
        if number:
            say()
        say(section.title, bold=True, colour="cyan")
        for line in section.lines:
            say(line)
        if section.rows:
            print_table(section.headings, section.rows)


def require_suffix(path: Path | None, *suffixes: str) -> None:
    """Check, before the work starts, that a page can be written here."""
    if path and path.suffix.lower() not in suffixes:
        raise InputError(f"{path} was not written. Give a name that ends in {suffixes[0]}.")
    if path:
        require_replaceable(path.expanduser(), _PAGE)


def write_page(path: Path, text: str) -> None:
    with replacing(path.expanduser(), _PAGE) as file:
        file.write(text.encode())


def write_report(path: Path, title: str, report: Report) -> None:
    from folkmoot.reporting.charts import charts
    from folkmoot.reporting.page import page
    from folkmoot.reporting.words import sections

    write_page(path, page(title, sections(report), charts(report)))
