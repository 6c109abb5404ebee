"""The manual is true: its examples run, its links resolve, and its reference is whole."""

import inspect
import re
import shlex
from importlib import import_module
from pkgutil import resolve_name

import pytest

import folkmoot
from folkmoot import BlockingCouncil, Council, Item, Unanimous
from folkmoot.batch import Summary
from folkmoot.config.file import AGENT_KINDS, POLICY_KINDS
from folkmoot.reporting.report import Report
from folkmoot.reporting.words import REASONS
from folkmoot.server.api import cases, events, learning, operations, samples
from folkmoot.testing import ScriptedAgent
from tests.support import manual
from tests.support.manual import PAGES, ROOT, Block, Reader
from tests.support.postgres import Cluster, programs
from tests.support.servers import MockServer, openai_reply, vote_json

DOCS = ROOT / "docs"
PRODUCTION = DOCS / "production.md"


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


def follow(page, reader):
    for block in manual.blocks(page):
        try:
            reader.follow(block)
        except Exception as error:
            error.add_note(f"In the block at {page.relative_to(ROOT)}:{block.line}")
            raise


def words_in_code(page):
    return {
        word for span in manual.inline(page, "code_inline") for word in re.findall(r"[\w-]+", span.content)
    }


@each([page for page in PAGES if manual.blocks(page) and page != PRODUCTION])
def test_the_examples_run(page, tmp_path):
    with (
        MockServer(openai_reply(vote_json("approve"))) as model,
        Reader(tmp_path, {"11434": str(model.server_port)}, {}) as reader,
    ):
        follow(page, reader)


@pytest.mark.postgres
def test_the_production_examples_run(tmp_path):
    with Cluster() as cluster:
        login = {"PGHOST": "127.0.0.1", "PGPORT": str(cluster.port), "PGUSER": "folkmoot"}
        swaps = {"db.example.com": f"127.0.0.1:{cluster.port}"}
        with Reader(tmp_path, swaps, {**login, "PGPASSWORD": cluster.password}) as reader:
            reader.environment["PATH"] += f":{programs()}"
            (reader.folder / "folkmoot.toml").write_text('policy = { kind = "unanimous" }')
            store = reader.folder / "decisions.db"
            with BlockingCouncil([ScriptedAgent("a", "yes")], policy=Unanimous(), store=store) as council:
                council.decide(Item("1", "Ship it?", ["yes", "no"]))
            follow(PRODUCTION, reader)


@pytest.mark.parametrize(
    "blocks",
    [
        [("", "indented, or with no language")],
        [("python", "raise SystemExit(1)")],
        [("sh", "false\ntrue")],
        [("sh", "echo 12"), ("text", "1\n")],
        [("sh", "pip install '.[nothing]'")],
        [("sh", "make nothing")],
        [("sh", "docker compose run --rm service token create shop --nothing")],
        [("toml", "nothing = 1")],
    ],
)
def test_a_wrong_example_fails(blocks, tmp_path):
    with Reader(tmp_path, {}, {}) as reader, pytest.raises((AssertionError, folkmoot.ConfigError)):
        for language, text in blocks:
            reader.follow(Block(1, language, text, None))


@each(PAGES)
def test_commands_and_files_in_the_text_exist(page):
    for span in [token.content for token in manual.inline(page, "code_inline")]:
        if span.startswith("folkmoot "):
            manual.check_command(shlex.split(span)[1:])
        elif span.startswith(("pip install ", "make ", "python benchmarks/")):
            manual.check_call(*shlex.split(span))
        elif re.fullmatch(r"\w[\w/]*/(\w+\.py)?", span):
            assert (ROOT / span).exists() or (ROOT / "src/folkmoot" / span).exists(), span


@each(PAGES)
def test_links_resolve(page):
    for link in manual.inline(page, "link_open", "image"):
        address = link.attrs.get("href") or link.attrs["src"]
        if "://" not in address:
            path, _, anchor = address.partition("#")
            target = page.parent / path if path else page
            assert target.exists(), address
            if anchor:
                titles = re.findall(r"(?m)^#+ (.+)", target.read_text().lower())
                assert anchor in [re.sub(r"[^\w -]", "", t).replace(" ", "-") for t in titles], address


def test_the_readme_lists_every_page():
    linked = {link.attrs["href"] for link in manual.inline(ROOT / "README.md", "link_open")}
    assert {page.relative_to(ROOT).as_posix() for page in PAGES} - linked == {"README.md"}


def test_every_command_has_a_row_with_its_options():
    own, shared = (DOCS / "cli.md").read_text().split("## Shared options")
    everywhere = set(re.findall(r"--[a-z-]+", shared.partition("\n## ")[0]))
    assert manual.options_of(manual.commands()[()]) <= everywhere
    for words, command in manual.commands().items():
        if not hasattr(command, "commands"):
            row = re.search(rf"(?m)^\| `{' '.join(words)}[ `].*", own)
            assert row, words
            listed, real = set(re.findall(r"--[a-z-]+", row[0])), manual.options_of(command)
            # Of a pair such as --shuffle and --no-shuffle, the one that changes something is enough.
            defaults = {option.replace("--no-", "--") for option in real if option.startswith("--no-")}
            assert real - everywhere - defaults <= listed <= real, words


def test_every_public_name_is_in_the_reference():
    names = {*folkmoot.__all__, *inspect.signature(Council).parameters, *REASONS}
    names |= {name for name in dir(Council) if not name.startswith("_")}
    for package in ("agents", "batch", "deliberation", "replay", "testing"):
        names |= set(import_module(f"folkmoot.{package}").__all__)
    for value in (folkmoot.Item, folkmoot.Vote, folkmoot.Case, folkmoot.Ballot, folkmoot.Verdict):
        names |= {name for name, field in value.model_fields.items() if not field.exclude}
    assert names - words_in_code(DOCS / "python.md") == set()


def test_every_kind_is_in_the_configuration():
    assert {*AGENT_KINDS, *POLICY_KINDS} - words_in_code(DOCS / "configuration.md") == set()


def test_every_key_of_a_policy_is_in_its_row():
    page = (DOCS / "configuration.md").read_text().partition("## Tables")[2]
    for kind, policy in POLICY_KINDS.items():
        row = re.search(rf"(?m)^\| \[?`{kind}`.*", page)[0]
        assert set(re.findall(r"`(\w+)`", row)) - {kind} == set(
            inspect.signature(resolve_name(policy)).parameters
        )


def test_every_route_is_in_the_reference():
    listed = {span.content for span in manual.inline(DOCS / "http.md", "code_inline")}
    routes = [route for api in (cases, events, learning, operations, samples) for route in api.router.routes]
    assert {f"{method} {route.path}" for route in routes for method in route.methods} - listed == set()


@pytest.mark.parametrize(("result", "page"), [(Report, "report.md"), (Summary, "howto-file.md")])
def test_every_field_of_a_result_is_explained(result, page):
    assert set(result.model_fields) - words_in_code(DOCS / page) == set()
