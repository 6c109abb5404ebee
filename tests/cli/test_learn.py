from pathlib import Path

import pytest

from folkmoot.cli.commands import learn

PANEL = """
def good(item):
    assert "verdict" not in repr(item)
    return "spam" if "prize" in item.text else "ok"

def lax(item):
    return "ok"
"""
CONFIG = """
seed = 1
policy = { kind = "error-budget", max_error = 0.1, learn_text = false }
agents = [
  { name = "a", kind = "python", call = "learn_panel:good", call_price = 0.01 },
  { name = "b", kind = "python", call = "learn_panel:good", call_price = 0 },
  { name = "c", kind = "python", call = "learn_panel:lax", call_price = 0 },
]
"""
LEARN = ("learn", "old.csv", "--label-column", "verdict", "--options", "ok,spam")


def write(count, header="text,verdict", extra=""):
    rows = [f"prize {n},Spam" if n % 2 else f"order {n},ok" for n in range(count)]
    Path("old.csv").write_text("\n".join([header, *rows, extra]))


@pytest.fixture(autouse=True)
def project(cli):
    Path("learn_panel.py").write_text(PANEL)
    Path("folkmoot.toml").write_text(CONFIG)


def test_a_dry_run_stores_nothing_and_a_capped_start_resumes_on_a_sorted_file(cli):
    write(40, extra="no label,")
    assert cli(*LEARN, "--dry-run", "--json").json["cost"] == pytest.approx(0.4)
    assert not Path("decisions.db").exists()
    capped = cli(*LEARN, "--max-cost", "0.1", "--json")
    assert (capped.code, capped.json["learned"]) == (1, 10)
    header, *rows = Path("old.csv").read_text().splitlines()
    Path("old.csv").write_text("\n".join([header, *sorted(rows)]))
    rest = cli(*LEARN, "--json")
    assert (rest.code, rest.json["learned"], rest.json["known"]) == (0, 30, 10)
    assert cli("list", "--status", "all", "--json").json == []
    assert cli("audit", "verify").code == 0


def test_it_stops_when_more_rows_do_not_help_and_says_what_can_be_automated(cli, monkeypatch):
    monkeypatch.setattr(learn, "_STEPS", (100, 150, 200, 250))
    write(300)
    first = cli(*LEARN, "--json").json
    assert first["learned"] < 250
    assert {row["max_error"]: row["share"] for row in first["forecast"]}[0.1] > 0.8
    again = cli(*LEARN)
    assert "Learned from 0 of 300" in again.out
    assert "Error budget" in again.out


def limit_rare_spam(every):
    Path("folkmoot.toml").write_text(CONFIG.replace("learn_text", "min_recall = { spam = 0.8 }, learn_text"))
    rows = [f"order {n},ok" if n % every else f"prize {n},spam" for n in range(300)]
    Path("old.csv").write_text("\n".join(["text,verdict", *rows]))


def test_it_goes_on_while_a_limit_for_a_rare_option_lacks_examples(cli, monkeypatch):
    monkeypatch.setattr(learn, "_STEPS", (20, 30, 300))
    monkeypatch.setattr(learn, "_ERRORS_FOR_A_PROOF", 0)
    limit_rare_spam(every=10)
    result = cli(*LEARN, "--json")
    assert result.json["learned"] == 300 and "examples to prove" not in result.err
    assert {row["max_error"]: row["share"] for row in result.json["forecast"]}[0.1] > 0.5


def test_it_says_when_the_file_has_too_few_examples_for_a_limit(cli):
    limit_rare_spam(every=60)
    assert "'spam' takes 11 examples to prove, and the file has 5." in cli(*LEARN, "--limit", "20").err


def test_a_wrong_label_or_a_copy_of_the_labels_stops_it_before_any_call(cli):
    write(30, extra="odd one,ham")
    wrong = cli(*LEARN)
    assert wrong.code == 2
    assert "'odd one' has the label 'ham'" in wrong.err
    rows = [f"case {n},{label},{label}" for n, label in enumerate(["ok", "spam"] * 15)]
    Path("old.csv").write_text("\n".join(["text,verdict,final", *rows]))
    assert "--ignore 'final'" in cli(*LEARN).err
    assert not Path("decisions.db").exists()


def test_qualify_shows_old_beside_new_and_rejudge_clears_what_history_covers(cli):
    for n in range(12):
        cli("ask", f"order {n}", "--options", "ok,spam", "--id", n)
    nothing = cli("rejudge").out
    assert "none of them" in nothing and "Spot checks" in nothing
    write(200)
    cli(*LEARN)
    assert "folkmoot rejudge" in cli("list").out
    planned = cli("rejudge", "--dry-run", "--json").json
    assert planned["decided"] > 0
    assert cli("rejudge", "--json").json == planned
    assert "folkmoot rejudge" not in cli("list").out
    assert "nothing to compare" in cli("qualify").out
    Path("next.toml").write_text(CONFIG.replace('lax"', 'good", version = "2"'))
    assert cli("qualify", "--config", "next.toml", "--dry-run", "--json").json["calls"] == 200
    shown = cli("qualify", "--config", "next.toml").out
    assert "100 became right, and 0 became wrong" in shown
    assert "Calls made now: 0" in cli("qualify", "--config", "next.toml").out
