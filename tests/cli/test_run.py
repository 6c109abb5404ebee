import csv
import json
import os
import subprocess
import sys
import time
from collections import Counter
from datetime import datetime
from pathlib import Path

import openpyxl
import pytest

from folkmoot.tables import read_rows
from tests.support.servers import MockServer, http_reply

pytestmark = pytest.mark.usefixtures("config")

ROWS = "id,text,note\n007,fine,=1+1\n8,split,-5\n"


def run(cli, content=None, *more, name="rows.csv", output="out.csv"):
    if content is not None:
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return cli("run", name, "--options", "approve,deny", "--output", output, *more)


def column(name, path="out.csv"):
    return [row.values[name] for row in read_rows(path, [name])]


def test_the_output_has_the_inputs_dialect_and_no_formula(cli):
    messy = '\ufeffExport\r\n\r\nID;Text;Status\r\n007;"fine\nagain";=1+1\r\n;;\r\n8;split;-5\r\n'
    assert run(cli, messy).code == 0
    written = Path("out.csv").read_bytes().decode().split("\r\n")
    assert (
        written[0] == "\ufeffID;Text;Status;decision;folkmoot_status;decided_by;probability;votes;reason;case"
    )
    assert written[1].startswith(
        '007;"fine\nagain";\'=1+1;approve;decided;panel;;2 of 2 voted: first=approve'
    )
    assert written[2].startswith("8;split;-5;;review;")
    assert len(written) == 4


@pytest.mark.parametrize(
    ("price", "said"), [("", "an unknown amount (no price for remote)."), ("call_price = 1", "$2.00.")]
)
def test_calls_without_a_price_are_not_reported_as_free(cli, config, price, said):
    with MockServer(http_reply("approve")) as server:
        agent = f'[[agents]]\nname = "remote"\nkind = "http"\nurl = "{server.url}"\n{price}\n'
        config.write_text(config.read_text().replace('"python"', '"python"\ncall_price = 0') + agent)
        assert f"has cost {said}" in run(cli, ROWS).out


def test_a_config_saved_on_windows(cli, config):
    config.write_bytes(config.read_text().replace("\n", "\r\n").encode("utf-8-sig"))
    assert run(cli, ROWS, "--json").json["decided"] == 1


def test_a_workbook_keeps_its_types_and_its_text_stays_text(cli):
    book = openpyxl.Workbook()
    book.active.append(["id", "text", "on"])
    book.active.append([7, "=cmd|x", when := datetime(2026, 1, 31)])  # noqa: DTZ001
    book.active["A2"].number_format, book.active["B2"].data_type = "000", "s"
    book.save("rows.xlsx")
    assert run(cli, name="rows.xlsx", output="out.xlsx").code == 0
    cells = openpyxl.load_workbook("out.xlsx").active[2]
    assert [cell.value for cell in cells[:4]] == [7, "=cmd|x", when, "approve"]
    assert (cells[0].number_format, cells[1].data_type) == ("000", "s")
    run(cli, name="rows.xlsx")
    assert (column("id"), column("text")) == (["007"], ["'=cmd|x"])


def test_json_lines_keep_their_own_fields_and_options(cli):
    line = '{"Text": "fine", "n": 1.10, "options": ["approve", "other"]'
    Path("a.jsonl").write_text(line + "}\n")
    assert cli("run", "a.jsonl", "--output", "b.jsonl").code == 0
    assert Path("b.jsonl").read_text().startswith(line + ',"decision":"approve","status":"decided"')
    cli("run", "a.jsonl", "--output", "out.csv")
    assert column("options") == ['["approve","other"]']


def test_faulty_rows_are_named_before_any_call(cli):
    result = run(cli, f"id,text\n1,a\n1,b\n2, \n,c\n3,{'x' * 2_000_001}\n")
    assert result.code == 2 and not Path("decisions.db").exists()
    for fault in ("3: Row 2 has the id '1' too", "4: Its text is empty", "5: Its id", "6: Its text is over"):
        assert f"row {fault}" in result.err
    run(cli, None, "--skip-invalid")
    assert column("status") == ["decided", *["skipped"] * 4]


@pytest.mark.parametrize(
    ("content", "more", "message"),
    [
        ("", [], "is empty"),
        ("id,text\n", [], "no rows"),
        ("id,body\n1,a\n", [], "no column 'text', only 'id', 'body'. Name one with --text-column"),
        (ROWS, ["--ignore", "truth"], "no column 'truth'"),
        ("text\ncafé\n".encode("cp1252"), [], "--encoding"),
        (ROWS, ["--answers", "rows.csv"], "different files"),
        (ROWS, ["--max-cost", "inf"], "max_cost must be"),
    ],
)
def test_wrong_usage(cli, content, more, message):
    result = run(cli, content, *more)
    assert (result.code, message in result.err, Path("out.csv").exists()) == (2, True, False)


def test_a_dry_run_stores_nothing_and_a_pilot_is_not_paid_twice(cli):
    assert (
        run(cli, "Key,Body\na,x\nb,y\nc,z\n", "--text-column", "body", "--dry-run", "--json").json["calls"]
        == 6
    )
    assert not Path("decisions.db").exists() and not Path("out.csv").exists()
    run(cli, None, "--text-column", "body", "--limit", 2)
    assert column("key") == ["a", "b"]
    assert run(cli, None, "--text-column", "body", "--dry-run", "--json").json["calls"] == 2


def test_a_dry_run_needs_no_key(cli, config, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    model = 'kind = "openai"\nmodel = "gpt-5-mini"\n'
    config.write_text(
        f'{config.read_text()}[[agents]]\nname = "m"\n{model}[debate]\n[arbiter]\nname = "a"\n{model}'
    )
    shown = run(cli, ROWS, "--dry-run", "--max-cost", 1)
    assert shown.code == 0 and "Debates add up to 6 calls" in shown.out and "needs every price" in shown.out
    assert "OPENAI_API_KEY is not set" in run(cli).err


@pytest.mark.parametrize("sheet", ["answers.csv", "answers.xlsx"])
def test_answers_go_round_through_a_spreadsheet(cli, sheet):
    def fill(*answers):
        rows = [{**row.values, "answer": given} for row, given in zip(read_rows(sheet), answers, strict=True)]
        table = [list(rows[0]), *[list(row.values()) for row in rows]]
        if sheet.endswith(".csv"):
            with open(sheet, "w", newline="") as file:
                return csv.writer(file, delimiter=";").writerows(table)
        book = openpyxl.Workbook()
        for cells in table:
            book.active.append(cells)
        return book.save(sheet)

    run(cli, "id,text\n1,split a\n2,split b\n3,split c\n", "--reviews", 2, "--answers", sheet)
    fill("deny", "maybe")
    refused = run(cli, None, "--reviews", 2, "--answers", sheet)
    assert refused.code == 2 and "Row 3: 'maybe' is not an option" in refused.err
    fill("Deny ", "")
    summary = run(cli, None, "--reviews", 2, "--answers", sheet, "--json").json
    assert (summary["resolved"], summary["queued"], summary["held"]) == (1, 1, 1)
    assert sorted(zip(column("decision"), column("decided_by"), strict=True))[-1] == ("deny", "ops")
    assert column("answer", sheet) == [""]


@pytest.mark.parametrize(("other", "offered"), [("deny", ['"approve,deny"']), ('"&A1&"', [])])
def test_a_workbook_of_answers_offers_the_options_that_a_list_can_hold(cli, other, offered):
    Path("rows.csv").write_text("text\nsplit a\nsplit b\n")
    cli("run", "rows.csv", "--options", f"approve,{other}", "--output", "out.csv", "--answers", "a.xlsx")
    page = openpyxl.load_workbook("a.xlsx").active
    lists = page.data_validations.dataValidation
    assert [(found.formula1, str(found.sqref)) for found in lists] == [(each, "B2:B3") for each in offered]
    assert (page["B3"].number_format, page["D3"].alignment.wrap_text) == ("@", True)


SLOW_PANEL = """
import asyncio, os, zlib
from folkmoot import Vote

def agent(name):
    async def vote(item):
        with open("calls", "a") as calls:
            calls.write(f"{name} {item.text}\\n")
        while name == "second" and int(item.text) >= 100 and os.path.exists("hold"):
            await asyncio.sleep(0.01)
        return Vote("deny" if zlib.crc32((name + item.text).encode()) % 5 == 0 else "approve")
    return vote

first, second = agent("first"), agent("second")
"""


def test_a_killed_run_resumes_to_the_same_output_and_repeats_only_calls_in_flight(tmp_path, config):
    def start(store, output):
        command = ["run", "rows.csv", "--options", "approve,deny", "--store", store, "--output", output]
        return subprocess.Popen(
            [sys.executable, "-m", "folkmoot", *command, "--json"], cwd=tmp_path, stdout=subprocess.PIPE
        )

    (tmp_path / "cli_panel.py").write_text(SLOW_PANEL)
    (tmp_path / "rows.csv").write_text("id,text\n" + "".join(f"{n},{n}\n" for n in range(200)))
    calls = tmp_path / "calls"
    calls.touch()
    (tmp_path / "hold").touch()
    with start("a.db", "resumed.csv") as killed:
        while len(calls.read_text().splitlines()) < 2 * 132 and killed.poll() is None:
            time.sleep(0.02)
        killed.kill()
    assert not (tmp_path / "resumed.csv").exists()
    os.remove(tmp_path / "hold")
    assert json.loads(start("a.db", "resumed.csv").communicate()[0])["pending"] == 0
    repeated = [call for call, count in Counter(calls.read_text().splitlines()).items() if count > 1]
    assert {int(call.split()[1]) for call in repeated} == set(range(100, 132))
    start("b.db", "whole.csv").communicate()
    assert (tmp_path / "resumed.csv").read_bytes() == (tmp_path / "whole.csv").read_bytes()


def test_a_dry_run_says_which_decisions_an_edited_task_would_withdraw(cli, config, tmp_path):
    (tmp_path / "t.csv").write_text("id,text\n1,fine\n2,good\n3,split\n")
    (tmp_path / "guided.py").write_text("def vote(item, task):\n    return 'approve'\n")
    more = '[[agents]]\nname = "guided"\nkind = "python"\ncall = "guided:vote"\n'
    more += '[[tasks]]\nname = "t"\noptions = ["approve", "deny"]\nguidelines = "Be kind."\n'
    config.write_text(config.read_text() + more)
    command = ("run", "t.csv", "--output", "o.csv", "--task", "t")
    assert "has no task and no options" in " ".join(cli(*command[:-2]).err.split())
    assert cli(*command).code == 0 and "withdraw" not in cli(*command, "--dry-run").out
    config.write_text(config.read_text().replace("kind.", "strict."))
    assert "withdraw the decisions of 2 rows" in cli(*command, "--dry-run").out
