"""`folkmoot sample`, `outcome` and `agreement`."""

import shlex
from pathlib import Path


def test_from_the_draw_to_a_verified_certificate(cli, ask):
    assert "no store" in cli("sample", "list").err
    for id in ("a", "-b c"):
        ask("Plain.", id)
    id = cli("sample", "draw", "--size", 5, "--max-error", 0.6, "--json").json["id"]
    assert "approve" not in cli("show", "a").out.replace("Options: approve", "")
    assert cli("show", "a", "--json").json["decision"] == "approve"
    assert [case["status"] for case in cli("list", "--json").json] == ["review"] * 2
    cli("resolve", "a", "approve")
    cli("resolve", "--", "-b c", "deny")
    shown = cli("sample", "show", id).out
    assert "The 60% error budget was kept." in shown
    assert cli(*shlex.split(shown.splitlines()[-1])[1:]).out == "Case -b c resolved: deny\n"
    assert id in cli("sample", "list").out

    cli("sample", "certificate", id)
    cli("audit", "export", "-o", "log.jsonl")
    page = Path(f"certificate-{id}.html")
    for source in ([], ["log.jsonl"]):
        assert "matches it" in cli("audit", "verify", *source, "--certificate", page).out
    page.write_text(page.read_text().replace("60% error", "1% error"))
    edited = cli("audit", "verify", "log.jsonl", "--certificate", page)
    assert (edited.code, "was edited" in edited.out) == (1, True)
    assert cli("audit", "verify", "--certificate", "log.jsonl").code == 2


def test_an_unproven_sample_says_what_size_would_settle_it(cli, ask):
    for id in "abc":
        ask("Plain.", id)
    drawn = cli("sample", "draw", "--size", 1, "--max-error", 0.05, "--json").json
    assert "would probably settle it" not in cli("sample", "show", drawn["id"]).out
    cli("resolve", drawn["case_ids"][0], "approve")
    assert "sample of 3 would probably settle it" in cli("sample", "show", drawn["id"]).out


def test_outcomes_and_agreement(cli, ask, config):
    config.write_text("second_reviews = 1\n" + config.read_text())
    ask("A split case.", "1")
    assert cli("resolve", "1", "deny").out == "Case 1 resolved: deny\n"
    cli("resolve", "1", "approve", "--reviewer", "ben")
    assert "agreed on 0 of the 1" in cli("agreement").out
    assert cli("outcome", "1", "Approve", "--source", "bank").code == 0
    assert "Later outcome: approve (bank" in cli("show", "1").out
