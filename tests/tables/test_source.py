import json
import zipfile

import openpyxl
import pytest

from folkmoot import Council, FunctionAgent, Rule, Unanimous, Vote
from folkmoot.batch import Run, Source
from folkmoot.cli.items import build_item
from folkmoot.errors import InputError

OPTIONS = ["approve", "deny"]
HUGE = 98765432109876543210


def source(path, content, options=OPTIONS, **more):
    path.write_text(content)
    return Source(path, options, **more)


async def decide(rows, output, rules=()):
    """Approve all that the rules allow. Returns the data that the agent saw."""
    seen = []

    async def approve(item):
        seen.append((item.data, getattr(item, "private", None)))
        return Vote("approve")

    agents = [FunctionAgent("clerk", approve)]
    async with Council(agents, policy=Unanimous(), rules=rules, store=":memory:") as council:
        run = Run(council, "refunds")
        await run.decide(rows)
        rows.write(output, run.results())
    return seen


def statuses(path):
    return [json.loads(line)["status"] for line in path.read_text().splitlines()]


async def test_an_ignored_column_is_hidden_from_agents_but_not_from_rules(tmp_path):
    rows = source(tmp_path / "a.csv", "text,Amount\nA lamp,9000\nA bulb,4\n", ignore=["amount"])
    seen = await decide(rows, tmp_path / "out.jsonl", [Rule.on("data.amount", over=500)])
    assert statuses(tmp_path / "out.jsonl") == ["review", "decided"]
    assert seen == [({}, None)] * 2


async def test_an_ambiguous_amount_goes_to_review(tmp_path):
    rows = source(tmp_path / "a.csv", "text;amount\nA car;12.000\nA bulb;12\n")
    await decide(rows, tmp_path / "out.jsonl", [Rule.on("data.amount", over=500)])
    assert statuses(tmp_path / "out.jsonl") == ["review", "decided"]


async def test_long_integers_are_exact_and_nan_is_missing(tmp_path):
    lines = [{"id": HUGE + n, "text": "A lamp", "order": [-HUGE], "amount": float("nan")} for n in range(2)]
    rows = source(tmp_path / "a.jsonl", "\n".join(map(json.dumps, lines)))
    assert [item.id for item in rows] == [str(HUGE), str(HUGE + 1)]
    seen = await decide(rows, tmp_path / "out.csv")
    assert seen[0][0] == {"order": [-HUGE], "amount": None}
    assert f"\n{HUGE},A lamp,[-{HUGE}],,approve" in (tmp_path / "out.csv").read_text()
    assert build_item("A lamp", None, json.dumps(lines[0])).data["id"] == HUGE


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"text": "a", "amount": 9000, "amount": 4}', "same key twice"),
        ('{"text": "\\ud83d"}', "surrogate"),
        ('{"a":' * 100_000, "nested too deeply"),
        ('{"text": {"0": "A lamp", "1": "A bulb"}}', "whole data frame"),
        ('[{"text": "A lamp"},', "but a list"),
    ],
    ids=["key", "surrogate", "depth", "frame", "list"],
)
def test_json_that_cannot_be_trusted(tmp_path, line, message):
    with pytest.raises(InputError, match=f"line 1 .*{message}"):
        source(tmp_path / "a.jsonl", line).check()


async def test_the_index_of_a_data_frame_is_kept_in_the_output_and_is_not_data(tmp_path):
    rows = source(tmp_path / "a.csv", ",Unnamed: 0,text,type\n0,7,Where is my parcel?,text\n")
    assert await decide(rows, tmp_path / "out.csv") == [({"type": "text"}, None)]
    header, row = (tmp_path / "out.csv").read_text().splitlines()
    assert header.startswith(",Unnamed: 0,text,type,decision")
    assert row.startswith("0,7,Where is my parcel?,text,approve")
    assert [item.data for item in source(tmp_path / "a.csv", ",text\nAnn,Hi\n")] == [{"column 1": "Ann"}]


def test_a_task_for_the_file_or_for_each_row(tmp_path):
    path, content = tmp_path / "a.csv", "text,Task\nHi,Refund\nBye,\nOh,dust\n"
    rows = source(path, content, None, tasks=["refund"])
    assert [(item.task, item.data) for item in rows] == [("refund", {}), (None, {})]
    assert "'dust' is not one of refund" in rows.check()[4]
    first = next(iter(Source(path, task="spam", tasks=["refund", "spam"])))
    assert (first.task, first.data) == ("spam", {"Task": "Refund"})
    assert {item.task for item in Source(path, OPTIONS, tasks=["refund"])} == {None}


def test_no_sheet_of_rows_is_passed_over(tmp_path):
    book = openpyxl.Workbook()
    for row in (["id", "category", "meaning"], [1, "refund", "Money back"]):
        book.active.append(row)
    book.create_sheet("January").append(["text"])
    book["January"].append(["A lamp"])
    book.save(tmp_path / "a.xlsx")
    assert [item.text for item in Source(tmp_path / "a.xlsx", OPTIONS)] == ["A lamp"]
    book.create_sheet("February").append(["id", "text"])
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(InputError, match=r"'January', 'February'.*--sheet"):
        Source(tmp_path / "a.xlsx", OPTIONS).check()


def workbook(path, stored, calculated):
    """A workbook whose cell B3 has a formula, with `stored` as the XML of its type and value."""
    book = openpyxl.Workbook()
    for row in (["text", "amount"], ["A bulb", 0], ["A lamp", "=9000*1"]):
        book.active.append(row)
    book.active["C2"].number_format = "0.00"
    book.create_sheet("Sums").append(["Total", "=1+1"])
    book.calculation.fullCalcOnLoad = not calculated
    book.save(path)
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name).decode() for name in archive.namelist()}
    before, after = parts["xl/worksheets/sheet1.xml"].split('<c r="B3"')
    parts["xl/worksheets/sheet1.xml"] = f'{before}<c r="B3"{stored}{after[after.index("</c>") :]}'
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return Source(path, OPTIONS)


@pytest.mark.parametrize("stored", ["><f>9000*1</f><v/>", "><f>9000*1</f>", "><f>9000*1</f><v>0</v>"])
def test_a_formula_that_was_never_worked_out_is_refused(tmp_path, stored):
    with pytest.raises(InputError, match="cell B3 has a formula with no stored value"):
        workbook(tmp_path / "a.xlsx", stored, calculated=False).check()


@pytest.mark.parametrize(
    ("stored", "amount"), [("><f>9000*0</f><v>0</v>", "0"), (' t="str"><f>""</f><v></v>', "")]
)
def test_a_formula_gives_its_stored_value(tmp_path, stored, amount):
    rows = workbook(tmp_path / "a.xlsx", stored, calculated=True)
    assert [item.data["amount"] for item in rows] == ["0", amount]


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        (["mimetype", "content.xml"], r"OpenDocument file \(.ods\)"),
        (["xl/workbook.bin"], "xlsb"),
        (["rows.csv"], "zip archive with no Excel workbook"),
    ],
)
def test_other_zipped_formats_are_named(tmp_path, parts, message):
    with zipfile.ZipFile(tmp_path / "rows", "w") as archive:
        for part in parts:
            archive.writestr(part, "")
    with pytest.raises(InputError, match=message):
        Source(tmp_path / "rows").check()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "```csv\ntext\nLate.\n```\n"),
        ("a.csv", "Here it is:\n\n```\ntext,amount\nLate.,3\nLost.,4\n```\nAnything else?\n"),
        ("a.jsonl", '{"text": "Late."}\n~~~\n'),
    ],
)
def test_a_code_fence_is_named(tmp_path, name, content):
    with pytest.raises(InputError, match="Markdown code fence"):
        source(tmp_path / name, content).check()


@pytest.mark.parametrize(
    ("header", "row", "is_total"),
    [
        ("text,category,amount", "Total,,123", True),
        ("text,category,amount", 'Grand total:,2,"1.234,50 EUR"', True),
        ("id,text,amount", "SUBTOTAL,,123", True),
        ("id,text,amount", "Total,2,123", True),
        ("id,text,amount", "7,Total,123", False),
        ("id,text,amount", "total,The whole amount.,123", False),
        ("text,category,amount", "Total,,", False),
        ("text,category,amount", '"```\nprint(1)\n```",,1', False),
    ],
)
def test_a_line_of_totals_is_a_faulty_row(tmp_path, header, row, is_total):
    faults = source(tmp_path / "a.csv", f"{header}\nLate.,Lost.,123\n{row}\n").check()
    assert ["line of totals" in fault for fault in faults.values()] == [True] * is_total
