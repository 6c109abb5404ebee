"""`folkmoot report --since` and `--until`."""

from datetime import datetime, timedelta, timezone

import pytest


@pytest.fixture
def times(ask):
    """When three cases were submitted. The second went to review."""
    cases = [ask(text, str(n), "--json").json for n, text in enumerate(["fine", "split", "fine"])]
    return [datetime.fromisoformat(case["created_at"]) for case in cases]


def counts(cli, *options):
    report = cli("report", "--json", *options).json
    return report["cases"], report["decided_alone"]


def test_a_period_includes_its_start_and_leaves_out_its_end(cli, times):
    _, second, third = [at.isoformat() for at in times]
    assert counts(cli, "--since", second) == (2, 1)
    assert counts(cli, "--until", second) == (1, 1)
    assert counts(cli, "--since", second, "--until", third) == (1, 0)
    said = " ".join(cli("report", "--since", second).out.split())
    assert f"covers the cases submitted from {second.replace('+00:00', 'Z')}" in said


def test_a_time_is_in_utc_unless_it_names_its_zone(cli, times):
    for at in (times[1].replace(tzinfo=None), times[1].astimezone(timezone(timedelta(hours=-5)))):
        assert counts(cli, "--since", at.isoformat()) == (2, 1)


def test_a_date_stands_for_its_whole_day(cli, times):
    first, last = times[0].date(), times[-1].date()
    assert counts(cli, "--since", first, "--until", last) == (3, 2)
    assert (
        counts(cli, "--until", first - timedelta(1)) == counts(cli, "--since", last + timedelta(1)) == (0, 0)
    )


@pytest.mark.parametrize(
    "options", [("--since", "March"), ("--since", "2026-02-02", "--until", "2026-01-01")]
)
def test_a_period_that_cannot_be_is_refused(cli, times, options):
    refused = cli("report", *options)
    assert (refused.code, refused.out) == (2, "") and "since" in refused.err
