import json
from pathlib import Path

import pytest

from folkmoot.tables import read_rows

PANELS = Path(__file__).resolve().parents[3] / "shared/data/votes"


@pytest.fixture
def votes(tmp_path):
    rows = [
        {
            "id": n,
            "options": ["a", "b"],
            "truth": "a",
            "votes": [{"agent": k, "position": p} for k, p in enumerate(s)],
        }
        for n, s in enumerate(["aaa", "aab", "bba", "bbb"])
    ]
    (tmp_path / "votes.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return "votes.jsonl"


def test_the_policies_come_from_the_options(cli, votes):
    results = cli("replay", votes, "--json", "--policy", "unanimous", "--policy", "quorum:n=2").json
    outcomes = [(result["policy"], result["decided_share"], result["wrong_share"]) for result in results]
    assert outcomes == [("unanimous", 0.5, 0.5), ("quorum n=2", 1, 0.5)]


def test_by_default_budgets_are_compared_with_fixed_rules_and_the_config(cli, votes, config, tmp_path):
    results = cli("replay", votes, "--json", "--html", "all.html", "--svg", "plot.svg").json
    assert [result["max_error"] for result in results[:4]] == [0.02, 0.05, 0.1, 0.15]
    assert [result["policy"] for result in results[3:]] == ["error-budget", "unanimous", "weighted", "config"]
    assert (tmp_path / "all.html").read_text().count("<svg") == 2
    assert "error-budget" in (tmp_path / "plot.svg").read_text()
    assert "error-budget 7.5%" in cli("replay", votes, "--budgets", "7.5%").out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--policy", "weighted:alinged=0.9"], "Did you mean 'aligned'"),
        (["--policy", "quorum:3"], "quorum:n=3"),
        (["--budgets", "five"], "0.05,0.1"),
        (["--svg", "votes.jsonl"], "ends in .svg"),
    ],
)
def test_a_wrong_option_is_named(cli, votes, options, message):
    result = cli("replay", votes, *options)
    assert (result.code, message in result.err) == (2, True)


@pytest.mark.skipif(not PANELS.is_dir(), reason="needs ../shared beside the checkout")
@pytest.mark.parametrize(
    "name", ["questions", "hallucinations", "exams", "arithmetic", "mistakes", "instructions"]
)
def test_the_shared_panels(cli, name):
    path = PANELS / f"{name}.jsonl.gz"
    [result] = cli("replay", path, "--policy", "weighted", "--json").json
    assert result["cases"] == sum(1 for _ in read_rows(path))
    assert 0 <= result["wrong"] < result["decided"] < result["cases"]


def test_limits_for_options_reach_the_budgets_and_each_option_is_scored(cli, tmp_path):
    rows = [f"{n},a,{'fraud' if n % 10 == 0 else 'ok'},{'fraud' if n % 5 == 0 else 'ok'}" for n in range(50)]
    (tmp_path / "v.csv").write_text("\n".join(["task,worker,label,truth", *rows]))
    given = ("replay", "v.csv", "--budgets", "20%", "--policy", "unanimous")
    budget, fixed = cli(*given, "--min-recall", "Fraud=95%", "--json").json
    assert [(one["option"], one["recall"], one["precision"]) for one in fixed["options"]] == [
        ("fraud", 0.5, 1.0),
        ("ok", 1.0, 40 / 45),
    ]
    assert budget["min_recall"] == {"fraud": 0.95}
    assert budget["options"][0]["recall"] >= 0.95
    assert "50.0% (19% to 81%)" in cli(*given).out
    assert "not an option" in cli(*given, "--min-precision", "frod=0.9").err
    assert "Write it like" in cli(*given, "--min-recall", "0.9").err
