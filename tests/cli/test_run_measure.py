"""`folkmoot run --measure` and `--option-columns`."""

import csv
import json

import pytest

CONFIG = """
agents = [{ name = "hasty", kind = "python", call = "hasty_judge:first" }]
"""
RUN = ("run", "pairs.csv", "--name", "eval", "--output", "out.csv", "--answers", "sheet.csv")
COLUMNS = ("--option-columns", "new,old")


@pytest.fixture(autouse=True)
def pairs(tmp_path):
    (tmp_path / "hasty_judge.py").write_text("def first(item):\n    return item.options[0]\n")
    (tmp_path / "folkmoot.toml").write_text(CONFIG)
    rows = [f"{n};Question {n};{'=New text' if n else ''};Old text" for n in range(8)]
    (tmp_path / "pairs.csv").write_text("\n".join(["ID;Text;New;OLD", *rows]))


def test_a_sheet_shows_both_answers_and_its_answers_give_the_mean(cli, tmp_path):
    options = ("--options", "new,old,tie", "--measure", "New=1, old=0, tie=0.5")
    assert cli(*RUN, *COLUMNS, *options).code == 0
    with (tmp_path / "sheet.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert "votes" not in rows[0]
    assert {(row["option: new"], row["option: old"]) for row in rows} == {
        ("'=New text", "Old text"),
        ("", "Old text"),
    }
    with (tmp_path / "sheet.csv").open("w", newline="") as file:
        sheet = csv.DictWriter(file, list(rows[0]))
        sheet.writeheader()
        sheet.writerows(row | {"answer": "tie" if n < 4 else "new"} for n, row in enumerate(rows))
    summary = json.loads(cli(*RUN, *COLUMNS, *options[:2], "--json").out)
    assert [summary["measured"][name] for name in ("low", "mean", "high")] == pytest.approx([0.75] * 3)
    assert summary["position_bias"][0]["first"] == 1
    assert all(words in cli("show", "eval:1").out for words in ("new:", "=New text", "old:", "Old text"))


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ((*COLUMNS, "--measure", "new,old"), "gives each option one number"),
        ((*COLUMNS, "--measure", "new=1,new=0"), "gives each option one number"),
        ((*COLUMNS, "--measure", "new=1,older=0"), "'old' has no value"),
        ((*COLUMNS, "--measure", "new=1,old=0,tie=0.5"), "no judge or person could choose it"),
        ((*COLUMNS, "--options", "yes,no"), "must include the option columns"),
        (("--option-columns", "new,older"), "has no column 'older'"),
        (("--option-columns", "new,text"), "has another use"),
        (("--option-columns", "new,NEW"), "two or more different"),
        (("--measure", "new=1,old=0"), "Give the options"),
    ],
)
def test_wrong_usage_names_its_cause(cli, arguments, words):
    result = cli(*RUN, *arguments)
    assert result.code == 2
    assert words in " ".join(result.err.split())


def test_only_a_run_that_labels_needs_a_policy_and_rows_that_were_not_drawn_say_so(cli, tmp_path):
    refused = cli(*RUN, *COLUMNS)
    assert refused.code == 1 and "has no policy" in " ".join(refused.err.split())
    rows = [f"{n},Question {n},New,Old" for n in range(40)]
    (tmp_path / "pairs.csv").write_text("\n".join(["id,text,new,old", *rows]))
    measure = (*RUN[:-2], *COLUMNS, "--measure", "new=1,old=0", "--reviews", 5)
    assert cli(*measure, "--dry-run").code == cli(*measure).code == cli("report").code == 0
    with (tmp_path / "out.csv").open(encoding="utf-8-sig") as file:
        reasons = {row["reason"].partition(".")[0] for row in csv.DictReader(file)}
    assert reasons == {"Not drawn for an answer", "Waits for a blind review, which hides its votes"}
