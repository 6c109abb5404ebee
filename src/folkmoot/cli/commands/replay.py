"""`folkmoot replay`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from folkmoot.cli.command import EncodingOption, JsonOption, QuotesOption, SheetOption, add_command
from folkmoot.cli.config_and_store import Place
from folkmoot.cli.option_limits import MinPrecisionOption, MinRecallOption, read_limits, read_share
from folkmoot.cli.reports import HtmlOption, require_suffix, show_sections, write_page
from folkmoot.cli.terminal import print_json
from folkmoot.errors import ConfigError, InputError

if TYPE_CHECKING:
    from folkmoot.policies.protocol import Policy

_BUDGETS = "0.02,0.05,0.1,0.15"
_RULES = ("unanimous", "weighted")


def register(app: typer.Typer) -> None:
    add_command(app, replay)


async def replay(
    place: Place,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Recorded votes: JSON Lines, CSV or xlsx.")],
    specs: Annotated[
        list[str] | None,
        typer.Option("--policy", metavar="KIND[:KEY=VALUE,...]", help="Such as quorum:n=3. Repeatable."),
    ] = None,
    budgets: Annotated[
        str | None, typer.Option(metavar="SHARES", help=f"Error budgets to try, such as {_BUDGETS}.")
    ] = None,
    min_recall: MinRecallOption = None,
    min_precision: MinPrecisionOption = None,
    seed: Annotated[int, typer.Option(help="Fixes the order of the cases and the spot checks.")] = 0,
    shuffle: Annotated[bool, typer.Option(help="Shuffle the cases, or keep the file's order.")] = True,
    html: HtmlOption = None,
    svg: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write the main plot.")] = None,
    encoding: EncodingOption = None,
    sheet: SheetOption = None,
    quotes: QuotesOption = True,
    as_json: JsonOption = False,
) -> None:
    """Compare policies on recorded votes.

    With no --policy or --budgets: four error budgets, two fixed rules and the config's policy. Each is
    told the truth only for the cases that it sends to review. No agent is called, and nothing is stored.
    --min-recall and --min-precision apply to each error budget but the config's.
    """
    from folkmoot import replay as library
    from folkmoot.config import load_config
    from folkmoot.replay.comparison import PolicyResult, charts, option_tables, table
    from folkmoot.tables import Reading

    require_suffix(html, ".html", ".htm")
    require_suffix(svg, ".svg")
    config = load_config(place.config) if place.has_config else None
    chosen = bool(specs or budgets)
    wanted = [*_budget_specs((budgets or "") if chosen else _BUDGETS), *((specs or ()) if chosen else _RULES)]
    records = library.read_records(file, Reading(encoding, sheet, quotes))
    known = {option for record in records for option in record.options or ()}
    limits = {
        "min_recall": read_limits("--min-recall", min_recall, known),
        "min_precision": read_limits("--min-precision", min_precision, known),
    }
    if any(limits.values()) and not any(spec.startswith("error-budget") for spec in wanted):
        raise InputError("Only an error budget holds --min-recall and --min-precision. Add --budgets 0.05.")
    policies = [_build(spec, limits) for spec in dict.fromkeys(wanted)]
    if config and not chosen:
        policies.append(("config", config.policy()))
    options = {k: v for k, v in config.options().items() if k in ("quorum", "trust")} if config else {}
    results = []
    hidden = as_json or not sys.stderr.isatty()
    with typer.progressbar(policies, label="Replaying", file=sys.stderr, hidden=hidden) as each:
        for label, policy in each:
            score = await library.replay(records, policy=policy, seed=seed, shuffle=shuffle, **options)
            own = {name: getattr(policy, name, {}) for name in limits}
            results.append(PolicyResult(label, getattr(policy, "max_error", None), score, **own))
    sections = [table(results, seed), *option_tables(results)]
    if html:
        from folkmoot.reporting.page import page

        write_page(html, page(f"folkmoot replay of {file.name}", sections, charts(results)))
    if svg:
        write_page(svg, charts(results, standalone=True)[0][1])
    if as_json:
        settings = ("policy", "max_error", *limits)
        print_json([{name: getattr(t, name) for name in settings} | t.score.model_dump() for t in results])
    else:
        show_sections(sections)


def _budget_specs(budgets: str) -> list[str]:
    specs = []
    for budget in filter(None, map(str.strip, budgets.split(","))):
        try:
            share = read_share(budget)
        except ValueError:
            raise InputError(f"--budgets has {budget!r}. Write them like 0.05,0.1 or 5%,10%.") from None
        specs.append(f"error-budget:max_error={share}")
    return specs


def _build(spec: str, limits: dict[str, dict[str, float]]) -> tuple[str, "Policy"]:
    """A label and a policy, built with the checks of the config's [policy] table.

    The label leaves out `max_error`, so that policies which differ only in that make one curve.
    """
    import tomllib

    from folkmoot.config.file import POLICY_KINDS
    from folkmoot.config.sections import read_kind

    kind, _, settings = spec.partition(":")
    form = "Write it like quorum:n=3 or weighted:aligned=0.9,spot_check=0.05."
    try:
        table: dict[str, Any] = tomllib.loads(f"table = {{{settings}}}")["table"]
    except tomllib.TOMLDecodeError:
        raise InputError(f"--policy {spec} is not valid. {form}") from None
    shared = {name: given for name, given in limits.items() if given and kind == "error-budget"}
    if twice := sorted(shared.keys() & table.keys()):
        raise InputError(f"--policy {spec} sets {twice[0]}, and so does an option. Give it once.")
    try:
        policy: Policy = read_kind(spec, POLICY_KINDS, {**shared, **table, "kind": kind}, Path.cwd()).build()
    except ConfigError as error:
        raise InputError(str(error)) from None
    others = [f"{key}={str(value).lower()}" for key, value in table.items() if key != "max_error"]
    return " ".join([kind, *others]), policy
