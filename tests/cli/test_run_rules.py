"""Rules on the rows of a file."""

import csv
import subprocess
import sys

import pytest

PANEL = 'policy = {kind = "unanimous"}\nagents = [{name = "a", kind = "python", call = "panel:vote"}]\n'
RULE = 'rules = [{field = "data.amount", over = 500}]\n'


@pytest.fixture
def run(tmp_path):
    (tmp_path / "panel.py").write_text('def vote(item):\n    return "no" if "9000" in repr(item) else "yes"')

    def start(rows, *options, rule=RULE):
        (tmp_path / "folkmoot.toml").write_text(PANEL + rule)
        (tmp_path / "in.csv").write_text(rows)
        command = [sys.executable, "-m", "folkmoot", "run", "in.csv", "--options", "yes,no", *options]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, stdin=subprocess.DEVNULL)

    return start


def test_rules_hold_ignored_and_ambiguous_amounts_even_after_the_rule_is_removed(run, tmp_path):
    rows = "id;text;amount\n1;Lost;9000\n2;Late;12.000\n3;Torn;20,50\n"
    for rule in (RULE, ""):
        run(rows, "--ignore", "amount", "--output", "out.csv", rule=rule)
        results = list(csv.DictReader((tmp_path / "out.csv").read_text().splitlines(), delimiter=";"))
        assert [row["status"] for row in results] == ["review", "review", "decided"]
        assert "a=yes" in results[0]["votes"]
        assert "ambiguous" in results[1]["reason"]


@pytest.mark.parametrize("options", [["--dry-run"], ["--output", "out.csv"]])
def test_a_run_says_that_a_rules_field_is_missing(run, options):
    assert "data.amount is missing" in run("text,Amount (USD)\nLost,900\n", *options).stderr
